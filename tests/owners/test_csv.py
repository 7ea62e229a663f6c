import pytest

from a2a_db import api
from a2a_db.owners import csv_file
from tests.support import samples

sqlite_only = pytest.mark.engines("sqlite")

AS_PEOPLE_SAVE_IT = {
    "clean": "task_id,owner\nt0,alice\nt1,Zoë\n",
    "excel": "\ufeffTask ID;Owner\r\nt0;alice\r\nt1;Zoë\r\n;\r\n",
    "separator hint": "sep=;\ntask_id;owner\nt0;alice\nt1;Zoë",
    "tabs": "TASK_ID\tOWNER\nt0\talice\nt1\tZoë\n",
    "title and gaps": "Owners, as of July\n\ntaskId,owner\n\nt0,alice\n,\nt1,Zoë\n",
    "spaces and quotes": '"task_id", "owner"\n t0 , "alice"\n"t1",Zoë \n',
    "other columns": "id,owner,comment,task_id\n1,alice,fine,t0\n2,Zoë,,t1\n",
    "joined files": "task_id,owner\nt0,alice\n\ufefftask_id,owner\nt1,Zoë\n",
    "no header": "t0,alice\nt1,Zoë\n",
    "psql": " task_id | owner\n---------+-------\n t0      | alice\n t1      | Zoë\n(2 rows)\n",
    "old mac": "task_id,owner\rt0,alice\rt1,Zoë\r",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "owners.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_every_form_reads_as_the_clean_one(saved, form):
    lines = list(csv_file.read(saved(AS_PEOPLE_SAVE_IT[form])))
    assert [(line.id, line.owner) for line in lines] == [("t0", "alice"), ("t1", "Zoë")]


async def test_assigns_by_task_and_by_context_and_counts_unknown_ids(target, agent, owners, saved):
    task = samples.task(9)
    agent.save(task)
    text = (
        f"task_id,context_id,owner\nt0,,alice\nt0,,alice\n,c1,bob\nT5,,carol\n,nowhere,dan\n{task['id'].upper()},,eve\n"
    )

    result = await api.assign_owners(target, from_csv=saved(text))

    assert owners() == {"t0": "alice", "t2": "bob", "t3": "bob", task["id"]: "eve"}
    assert owners("push_notification_configs") == {"t0": "alice", "t2": "bob", "t3": "bob"}
    assert result.unknown_ids == 2


@sqlite_only
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task_id,owner\nt5,x\nt0,alice\nt0,Alice\n", "lines 3 and 4 give different owners to the same id"),
        ("task_id,context_id,owner\nt0,,alice\n,c0,bob\n", "lines 2 and 3 give different owners to a task and"),
        ("Title\ntask_id,owner\nt0,alice\nt1,\nt2,NULL\n", "line 4 has no owner; line 5 has no owner"),
        (f"task_id,owner\nt0,alice\nt1,{'x' * 256}\n", "line 3 has an owner over 255 characters"),
        ("task_id,owner\nt0,alice\nt1,Doe, Jane\n", "line 3 has more cells than the header"),
        ("task_id,owner\nt0,alice\n,bob\n", "line 3 has no id"),
        ('task_id,owner\nt0,alice\nt1,"bob\n', "line 3"),
        ("task_id,owner,Owner\nt0,a,b\n", "names a column twice"),
        ("task_id,user,username\nt0,7,alice\n", "which column is the owner"),
        ("a,b,c\nt0,alice,x\n", "needs a header"),
        ("alice,t0\nbob,t1\n", "None of the 2 ids"),
        ("task_id,owner\n", "lists no owners"),
        (f"task_id,owner\nt0,alice\n{'x' * 70_000}", "line 3 is longer than"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_bad_file_is_refused_before_any_write(target, agent, owners, saved, text, message):
    with pytest.raises(api.A2ADBError, match=message):
        await api.assign_owners(target, from_csv=saved(text))
    assert owners() == {}


def test_a_no_break_space_is_a_space(saved):
    [line] = csv_file.read(saved("task_id,owner\nt0,Jane\N{NO-BREAK SPACE}Doe\n"))
    assert line.owner == "Jane Doe"


@sqlite_only
async def test_the_command_names_a_wrong_encoding(database, agent, saved):
    result = database.cli("owners", "assign", "--from-csv", saved("task_id,owner\nt0,Zoë\n", "cp1252"))
    assert result.code == 1
    assert "CSV UTF-8" in result.stderr
