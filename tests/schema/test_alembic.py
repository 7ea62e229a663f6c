"""Alembic itself: on our environment in a clone, and on a project's own."""

import shutil
import sys

import pytest

from a2a_db import api
from a2a_db.declarations import head
from tests.faults import rows
from tests.schema.helpers import FIRST, SECOND, assert_complete, describe, stamps, target, without_stamp
from tests.support import samples
from tests.support.commands import CHECKOUT, run

NEXT_REVISION = """
from sqlalchemy import Column, Integer, String

from a2a_db.names import Kind

revision = "0123456789ab"
down_revision = "{head}"


def upgrade(op):
    op.add_column(Kind.TASKS, Column("tenant", String(40)))
    op.create_index("ix_{{}}_tenant", Kind.TASKS, ["tenant"])
    op.create_table("task_leases", Column("task_id", String(36), primary_key=True), Column("term", Integer))
"""


def alembic(folder, database, *words):
    # As the script does, and unlike `python -m`, this keeps the clone's folder of the same name off the path.
    start = "import sys; sys.path.pop(0); from alembic.config import main; main()"
    return run(sys.executable, "-c", start, *words, cwd=folder, env={"DATABASE_URL": database.url})


@pytest.mark.engines("postgresql", "sqlite")
async def test_alembic_in_a_clone(database, ids):
    plain = await describe(database)
    script = alembic(CHECKOUT, database, "upgrade", f"base:{FIRST}", "--sql").check().stdout
    assert await describe(database) == plain
    database.run_script(script)
    assert alembic(CHECKOUT, database, "current").check().stdout == f"{FIRST}\n"

    alembic(CHECKOUT, database, "-x", "legacy-owner=alice", "upgrade", "head").check()
    await assert_complete(target(database))
    alembic(CHECKOUT, database, "downgrade", "-1").check()
    assert stamps(database) == [SECOND]

    database.sql("UPDATE tasks SET owner = 'alice'")
    refused = alembic(CHECKOUT, database, "downgrade", "base")
    assert refused.code == 3 and "owners of 3 rows" in refused.stderr
    alembic(CHECKOUT, database, "-x", "force", "downgrade", "base").check()
    assert await without_stamp(database) == plain


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_next_revision_is_one_file(database, old, tmp_path):
    for name in ("a2a_db", "alembic"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)
    samples.fill(database, 1, old=old)
    old.store(database.url).save(samples.task("unfit", metadata=rows.beyond_1x(database.engine_name)))
    await api.expand(target(database))
    expanded = await describe(database)
    (tmp_path / "alembic/migrations/versions/0123456789ab_tenants.py").write_text(NEXT_REVISION.format(head=head()))

    def a2a_db(*words):
        return run(sys.executable, "-m", "a2a_db", *words, cwd=tmp_path, env={"DATABASE_URL": database.url})

    assert "lacks column tasks.tenant, table task_leases" in a2a_db("current", "--check").stderr
    a2a_db().check()
    later = await describe(database)
    assert stamps(database) == ["0123456789ab"] and "task_leases" in later
    assert later["tasks"]["indexes"]["ix_tasks_tenant"] == ["tenant"]

    database.sql("UPDATE tasks SET tenant = 'acme'")
    a2a_db("contract", "--yes", "--quiet-period", 0, "--quarantine")
    assert database.sql("SELECT tenant FROM tasks") == [("acme",)]
    a2a_db("rollback", "--yes", "--quiet-period", 0).check()
    assert database.sql("SELECT tenant FROM tasks") == [("acme",)] * 2

    a2a_db("downgrade", "-1", "--force").check()
    earlier = await describe(database)
    assert earlier.keys() == expanded.keys() and earlier["tasks"] == expanded["tasks"]


@pytest.mark.parametrize(("template", "engine"), [("async", "postgresql"), ("generic", "sqlite")])
async def test_a_project_with_its_own_alembic(servers, engine, template, old, tmp_path):
    with servers[engine].database() as database:
        samples.fill(database, 3, old=old)
        plain = await describe(database)
        alembic(tmp_path, database, "init", "--template", template, "changes").check()
        settings, environment = tmp_path / "alembic.ini", tmp_path / "changes/env.py"
        url = database.url.replace("+aiosqlite", "")
        settings.write_text(settings.read_text().replace("driver://user:pass@localhost/dbname", url))
        environment.write_text(
            environment.read_text()
            .replace("target_metadata = None", "import sqlalchemy\ntarget_metadata = sqlalchemy.MetaData()")
            .replace(
                "from alembic import context", "from alembic import context\nfrom a2a_db.migrations import project"
            )
            .replace("connection=connection,", "connection=connection, include_object=project.include_object,")
        )
        (tmp_path / "changes/versions/expand.py").write_text(
            "from alembic import op\nfrom a2a_db.migrations import project\n"
            "revision, down_revision = 'expand', None\n"
            "def upgrade():\n    op.execute('CREATE TABLE notes (id INTEGER)')\n"
            "    op.execute('UPDATE tasks SET kind = kind')\n    project.expand()\n"
            "def downgrade():\n    project.downgrade()\n    op.drop_table('notes')\n"
        )

        alembic(tmp_path, database, "upgrade", "head").check()
        await assert_complete(target(database))
        proposed = alembic(tmp_path, database, "check").output
        assert proposed.count("Detected removed") == 1 and "Detected removed table 'notes'" in proposed
        alembic(tmp_path, database, "downgrade", "base").check()
        assert (await without_stamp(database)).keys() - plain.keys() == {"alembic_version"}

        database.sql("DROP TABLE alembic_version")
        database.run_script(alembic(tmp_path, database, "upgrade", "head", "--sql").check().stdout)
        await assert_complete(target(database))
