"""`status --check` and `status --prometheus`."""

import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from a2a_db import api
from a2a_db.cli.metrics import METRICS
from tests.journey.steps import contract, expanded, findings
from tests.support.commands import CHECKOUT

pytestmark = pytest.mark.engines("sqlite")


def scrape(database, *args):
    families = text_string_to_metric_families(database.cli("status", "--prometheus", *args).check().stdout)
    return {(s.name, *(s.labels[key] for key in METRICS[s.name[7:]][1])): s.value for f in families for s in f.samples}


async def test_the_metrics_and_the_exit_code_follow_the_database(database, target, old):
    await expanded(database, old, 3)
    database.sql("INSERT INTO a2a_db_instances VALUES ('i', 'tasks', 'web:7', '1.4.1', '0.3', 1, datetime('now'))")
    before = scrape(database)
    assert before["a2a_db_phase", "expanded"] == before["a2a_db_instances", "1.4.1", "0.3"] == 1
    assert before["a2a_db_rows", "tasks", "0.3"] == before["a2a_db_rows_by_ownership", "tasks", "unowned"] == 3
    assert database.cli("status", "--check").code == 0

    database.sql("DELETE FROM a2a_db_instances")
    await contract(target)
    database.sql("DROP INDEX idx_tasks_owner_last_updated")
    after = scrape(database, "--all")
    assert (after["a2a_db_phase", "expanded"], after["a2a_db_rows", "tasks", "1.0"]) == (0, 3)
    assert after["a2a_db_finding", "warning", "index-missing"] == after["a2a_db_findings", "warning"] == 1
    warned = database.cli("status", "--all", "--check")
    assert (warned.code, "lists are slow" in warned.stdout) == (3, True)

    await api.expand(target)
    assert database.cli("status", "--check", "--json").code == 0


def test_the_page_lists_every_metric_and_its_alerts_use_real_ones():
    page = (CHECKOUT / "docs" / "operations.md").read_text()
    [group] = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])["groups"]

    assert [name for name in METRICS if f"`a2a_db_{name}`" not in page] == []
    assert len(group["rules"]) == 3
    for rule in group["rules"]:
        for name, selector in re.findall(r"a2a_db_(\w+)(\{.*?\})?", rule["expr"]):
            assert set(re.findall(r"(\w+)=", selector)) <= set(METRICS[name][1])


async def test_a_step_that_nobody_is_finishing_is_a_warning(database, target, old, batches):
    await expanded(database, old, 3)
    meanwhile = []

    async def look_and_fail(ids):
        meanwhile.append(findings(await api.status(target)))
        raise MemoryError

    batches.meanwhile = look_and_fail
    with pytest.raises(MemoryError):
        await contract(target)

    assert "step-abandoned" not in meanwhile[0]
    assert findings(await api.status(target))["step-abandoned"].remedy == "Run `a2a-db contract`."
    assert database.cli("status", "--check").code == 3
    database.cli("contract", "--yes", "--quiet-period", 0).check()
    assert database.cli("status", "--check").code == 0
