from a2a_db.phases import writers
from tests.matrix import cases, journey


def test_a_sample_of_the_matrix(server, engine_name, old, stock, monkeypatch):
    monkeypatch.setattr(writers, "SWITCH_TIME", 0)
    for case in cases.mixtures(engine_name, 2, seed=1):
        print(cases.title(case))
        assert journey.travel(case, server, old, stock) is None
