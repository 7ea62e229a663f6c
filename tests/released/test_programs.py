"""What the first release's docs promised to programs: commands, options, names, JSON keys and codes."""

import ast
import re

import pytest

from tests.released import release
from tests.released.scene import BROKEN, GATE, Scene
from tests.support.commands import CHECKOUT, Result

JOURNEY = [
    ("status",),
    ("current",),
    ("check",),
    ("migrate", "--dry-run"),
    ("migrate",),
    ("owners",),
    ("owners", "assign", "--from-metadata", "user"),
    ("downgrade",),
    ("check", "contract", "--quiet-period", "0"),
    ("contract", "--quiet-period", "0"),
    ("contract", "--quarantine", *GATE),
    ("status",),
    ("originals", "list"),
    ("originals", "show", BROKEN),
    ("originals", "purge", "--all"),
    ("rollback", *GATE),
    ("migrate",),
    ("originals", "restore", "yesterday"),
    ("originals", "purge", "--orphans"),
    ("rollback", "--quarantine", *GATE),
    ("downgrade", "--force"),
    ("current", "--check"),
    ("upgrade", "head"),
]


def test_every_command_keeps_its_options(released, today):
    then, now = released.options(), today.options()

    assert then.keys() == set(re.findall(r"(?m)^## (.*)", release.page("commands.md")))
    assert {name: {word: now[name].get(word) for word in options} for name, options in then.items()} == then


def test_every_python_call_keeps_its_meaning(released, today):
    now = today.signatures()
    for name, then in released.signatures().items():
        if "bases" in then:
            assert set(then["bases"]) <= set(now[name]["bases"]), name
        else:
            assert now[name]["positional"][: len(then["positional"])] == then["positional"], name
            assert set(then["all"]) <= set(now[name]["all"]), name
            assert set(now[name]["required"]) <= set(then["required"]), name


@pytest.mark.engines("sqlite")
async def test_the_example_of_the_python_api_runs(database, old, capsys):
    old.store(database.url).initialize()
    [example] = re.findall(r"(?s)```python\n(.*?)```", release.page("python-api.md"))

    await eval(compile(example, "python-api.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {"engine": database.engine()})

    assert capsys.readouterr().out == "0\n"


def test_every_code_of_a_finding_or_a_row_remains():
    source = "".join(path.read_text() for path in (CHECKOUT / "a2a_db").rglob("*.py"))
    released_source = release.git("grep", "-h", "", release.COMMIT, "--", "a2a_db")
    findings = set(re.findall(r'Finding\(\s*[^"(]*?,\s*("[^" ]+")', released_source))
    findings |= set(re.findall(r'(?m)^[A-Z0-9_]+ = ("[a-z0-9.]+-[a-z0-9.-]+")', released_source))
    kinds = set(re.findall(r'= ("[a-z0-9-]+")', release.git("show", f"{release.COMMIT}:a2a_db/formats/notes.py")))

    assert {'"0.3-writer"', '"loose-owner"'} <= findings and '"big-integer"' in kinds
    assert [code for code in findings | kinds if code not in source] == []


def shape(value, path=""):
    """The path and type of everything in a JSON value, and the code of each finding."""
    if isinstance(value, dict):
        return {part for key, item in value.items() for part in shape(item, f"{path}/{key}")}
    if isinstance(value, list):
        return {f"{path}: list"}.union(*(shape(item, f"{path}[]") for item in value))
    return {f"{path}: {value if path.endswith(('/code', '/phase')) else type(value).__name__}"}


@pytest.mark.engines("sqlite")
def test_a_script_gets_the_same_exit_codes_and_keys(server, old, stock, released, today):
    def journey(program):
        with server.database() as database:
            Scene(database, old, stock, released, today).expand()
            results = [Result(*program.command("--database-url", database.url, "--json", *w)) for w in JOURNEY]
        return [{f"exit {result.code}", *shape(result.json)} for result in results]

    steps = zip(JOURNEY, journey(released), journey(today), strict=True)

    lost = [(words, then - now) for words, then, now in steps if then - now]
    # CHANGELOG.md has the upgrade step: only `check` reads the push configs.
    assert lost == [(("status",), {"/findings[]/code: webhook-payloads"})]
