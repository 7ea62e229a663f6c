"""The package as people install it, outside the checkout."""

import os
import re
import shutil
import sys
import zipfile

import pytest

from a2a_db.declarations import head
from tests.support import samples
from tests.support.commands import CHECKOUT, run
from tests.support.servers.binaries import find

FOLDERS = {"a2a_db": "a2a_db", "conversions": "a2a_db/conversions", "alembic/migrations": "a2a_db/migrations"}
OURS = "Move a live A2A database"
AGENT = """
import asyncio, sys
from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabaseTaskStore
from a2a_db.conversions import core_to_compat_task_model, task_model_to_core
from sqlalchemy.ext.asyncio import create_async_engine

async def main(url, task_id):
    engine = create_async_engine(url)
    store = DatabaseTaskStore(
        engine, core_to_model_conversion=core_to_compat_task_model, model_to_core_conversion=task_model_to_core
    )
    task = await store.get(task_id, ServerCallContext())
    task.id = "copy"
    await store.save(task, ServerCallContext())
    await engine.dispose()

asyncio.run(main(*sys.argv[1:]))
"""
PINGING = """
import asyncio, sys
from a2a_db import api
from sqlalchemy.ext.asyncio import create_async_engine

async def main(url):
    engine = create_async_engine(url, pool_pre_ping=True)
    for _ in range(2):
        await (await engine.connect()).close()
    await api.expand(api.Target(engine))
    await engine.dispose()

asyncio.run(main(sys.argv[1]))
"""


def uv(*args, **options):
    # The test run's own environment must not be taken for the clone's.
    env = {"VIRTUAL_ENV": "", "UV_PROJECT_ENVIRONMENT": ".venv", "UV_PYTHON": sys.executable}
    return run(os.environ.get("UV") or find("uv", "uv"), *args, env=env, **options).check()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("a2a_db", "conversions", "alembic"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run(find("git", "git"), *command, cwd=folder).check()
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


def test_every_source_file_is_in_the_wheel(repository, wheel):
    expected = {
        f"{package}/{file.relative_to(repository / folder)}"
        for folder, package in FOLDERS.items()
        for file in (repository / folder).rglob("*.py")
    }
    data = {"a2a_db/py.typed", "a2a_db/codemod/sdk.json"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected | data


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_from_an_install(database, old, repository, wheel, tmp_path, source):
    [task_id] = samples.fill(database, 1, old=old)
    url = wheel.as_uri() if source == "wheel" else f"git+{repository.as_uri()}"
    scripts = tmp_path / ".venv" / "bin"

    def installed(program, *args, cwd=tmp_path):
        return run(scripts / program, *args, cwd=cwd, env={"DATABASE_URL": database.url}).check().stdout

    uv("venv", "--no-project", cwd=tmp_path)
    uv("pip", "install", "--python", scripts / "python", f"a2a-db @ {url}", cwd=tmp_path)
    assert not list(tmp_path.glob(".venv/lib/*/site-packages/a2a"))
    assert "Next:" in installed("python", "-m", "a2a_db", cwd=repository)
    assert "Next:" in installed("a2a-db")

    uv("pip", "install", "--python", scripts / "python", f"a2a-db[sdk] @ {url}", cwd=tmp_path)
    assert installed("a2adb", "current", "--check") == f"{head()} (head)\n"
    assert OURS in installed("python", "-m", "a2a_db", "--help")
    installed("python", "-c", AGENT, database.url, task_id)
    installed("python", "-c", "import a2a_db.conversions", cwd=repository)
    original, copy = old.store(database.url).get_many([task_id, "copy"])
    assert copy["history"] == original["history"]


@pytest.mark.engines("mariadb")
def test_an_agents_pool_can_ping_with_the_oldest_sqlalchemy_that_we_allow(database, wheel, tmp_path):
    [oldest] = re.findall(r"sqlalchemy\[asyncio\]>=([\d.]+)", (CHECKOUT / "pyproject.toml").read_text())
    python = tmp_path / ".venv" / "bin" / "python"
    uv("venv", "--no-project", cwd=tmp_path)
    uv("pip", "install", "--python", python, wheel, f"sqlalchemy=={oldest}", cwd=tmp_path)

    run(python, "-c", PINGING, database.url, cwd=tmp_path).check()


def test_uv_run_in_a_clone_is_ours(repository, tmp_path):
    run(find("git", "git"), "clone", repository, tmp_path).check()
    assert OURS in uv("run", "a2a-db", "--help", cwd=tmp_path).stdout


def modules_after(code):
    listing = "import sys; print(*sys.modules, file=sys.stderr)"
    return set(run(sys.executable, "-c", f"{code}\n{listing}").check().stderr.split())


def test_help_loads_no_database_library():
    loaded = modules_after(
        "from a2a_db.cli import root\n"
        "for command in [[], *([name] for name in root.commands)]: root([*command, '--help'], standalone_mode=False)"
    )
    assert "click" in loaded
    assert not loaded & {"sqlalchemy", "alembic", "asyncpg", "aiomysql", "aiosqlite", "sqlite3"}


def test_the_operators_side_never_imports_the_sdk():
    files = (file.relative_to(CHECKOUT).with_suffix("") for file in (CHECKOUT / "a2a_db").rglob("*.py"))
    modules = {".".join(file.parts).removesuffix(".__init__") for file in files} - {"a2a_db.__main__"}
    loaded = modules_after(f"import {', '.join(modules)}")
    assert modules <= loaded
    assert not loaded & {"a2a", "a2a_db.conversions", "conversions"}
