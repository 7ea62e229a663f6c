"""`a2a-db codemod` on files."""

import json
import sys

import pytest
from click.testing import CliRunner

from a2a_db.cli import root
from a2a_db.codemod import pins
from tests.support.commands import CHECKOUT, run

OLD = "from a2a.types import Role\nrole = Role.user\n"
NEW = "from a2a.types import Role\nrole = Role.ROLE_USER\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def codemod(*arguments):
    return CliRunner().invoke(root, ["codemod", *arguments], catch_exceptions=False)


def test_without_write_it_prints_a_patch_and_changes_nothing(project):
    (project / "agent.py").write_text(OLD.rstrip())
    result = codemod("agent.py")

    assert (result.exit_code, (project / "agent.py").read_text()) == (0, OLD.rstrip())
    assert "--write" in result.stderr
    run("git", "apply", "-p0", input=result.stdout, cwd=project).check()
    assert (project / "agent.py").read_text() == NEW.rstrip()


@pytest.mark.parametrize(
    ("start", "encoding", "newline"),
    [("# é\n", "utf-8", "\r\n"), ("# é\n", "utf-8-sig", "\n"), ("# coding: latin-1\n# é\n", "latin-1", "\n")],
)
def test_encoding_line_ends_and_mode_stay(project, start, encoding, newline):
    file = project / "agent.py"
    file.write_text(start + OLD, encoding, newline=newline)
    file.chmod(0o751)

    assert codemod(".", "--write").exit_code == 0
    assert file.read_bytes() == (start + NEW).replace("\n", newline).encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o751
    assert list(project.iterdir()) == [file]


def test_it_never_runs_the_code_and_leaves_what_is_not_the_projects(project):
    others = [project / name / "other.py" for name in ("lib/.git", "lib/env", "lib/site-packages", "outside")]
    for file in others:
        file.parent.mkdir(parents=True)
        file.write_text(OLD)
    (project / "lib" / "env" / "pyvenv.cfg").touch()
    (project / "lib" / "link.py").symlink_to(others[-1])
    (project / "lib" / "agent.py").write_text(f"open('ran', 'w')\n{OLD}")

    result = json.loads(codemod("lib", "lib/agent.py", "--write", "--json").stdout)

    assert [change["file"] for change in result["changes"]] == ["lib/agent.py"]
    assert [file.read_text() for file in others] == [OLD] * 4
    assert not (project / "ran").exists()


def test_a_file_that_cannot_be_read_is_reported_and_the_rest_are_converted(project):
    broken = {"syntax.py": f"{OLD}def (:\n".encode(), "bytes.py": OLD.encode() + b"'\xff'", "other.py": b"def (:"}
    for name, content in broken.items():
        (project / name).write_bytes(content)
    for number in range(50):
        (project / f"agent{number}.py").write_text(OLD)

    result = run(sys.executable, "-m", "a2a_db", "codemod", ".", "--write", "--json", cwd=project)

    assert result.code == 4
    assert [(place["file"], place["line"], place["code"]) for place in result.json["places"]] == [
        ("bytes.py", 1, "unreadable-files"),
        ("syntax.py", 3, "unreadable-files"),
    ]
    assert {name: (project / name).read_bytes() for name in broken} == broken
    assert {file.read_text() for file in project.glob("agent*.py")} == {NEW}


def test_a_place_has_the_line_of_the_file_as_it_is_left(project):
    imports = "from a2a.utils import new_task\nfrom a2a.types import TaskStatus\nfrom a2a.types import TextPart\n"
    (project / "agent.py").write_text(f"{imports}TaskStatus(state='working').mine = new_task(x)\n")

    assert "agent.py:4: " in codemod(".").stderr
    result = codemod(".", "--write")
    assert result.exit_code == 4
    assert "agent.py:3: " in result.stdout
    assert "See docs/codemod.md#assigning-to-fields" in result.stdout
    assert ".mine" in (project / "agent.py").read_text().split("\n")[2]


def test_wrong_usage(project, monkeypatch):
    assert "no file or folder nowhere" in codemod("nowhere").stderr
    monkeypatch.setitem(sys.modules, "libcst", None)
    result = codemod(".")
    assert result.exit_code == 2
    assert "pip install '.[codemod]'" in result.stderr


def test_code_for_1x_is_left_alone():
    result = json.loads(codemod(str(CHECKOUT / "docs" / "examples" / "agent_v1.py"), "--json").stdout)
    assert (result["changes"], result["places"]) == ([], [])


def test_an_application_that_stays_fastapis_names_the_extra(project):
    source = "from a2a.server.apps import A2AFastAPIApplication\napp = A2AFastAPIApplication(card, handler).build()\n"
    (project / "agent.py").write_text(source)
    assert "a2a-sdk[fastapi]" in codemod(".", "--write").stdout


@pytest.mark.parametrize(
    ("line", "reported"),
    [
        ("a2a-sdk==0.3.26", True),
        ('  "a2a_sdk[http-server, sql] >=0.3.0, <0.4",', True),
        ("a2a-sdk~=0.3.2 ; python_version > '3.9'", True),
        ("a2a-sdk<1.4", True),
        ('a2a-sdk = "^0.3.5"', True),
        ('a2a-sdk = { extras = ["sql"], version = "0.3.5" }', True),
        ("RUN pip install a2a-sdk==0.3.* uvicorn", True),
        ("strands-agents[a2a]>=1.0", True),
        ("google-adk[a2a]==1.18.0", True),
        ("a2a-sdk>=0.3.0", False),
        ("a2a-sdk", False),
        ("a2a-sdk==1.5.2", False),
        ("a2a-sdk>=1.6,<2", False),
        ('a2a-sdk = "^1.0"', False),
        ("# a2a-sdk==0.3.26", False),
        ("my-a2a-sdk==0.1", False),
        ("strands-agents>=1.0", False),
        ("google-adk==1.18.0", False),
    ],
)
def test_pins(line, reported):
    assert [place.line for place in pins.check(f"httpx\n{line}\n", "requirements.txt")] == [2] * reported


def test_a_locked_release_is_reported():
    assert len(list(pins.check('[[package]]\nname = "a2a-sdk"\nversion = "0.3.26"\n', "uv.lock"))) == 1
