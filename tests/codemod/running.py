"""Snippets run as they are on 0.3, and converted on 1.x."""

import json
import textwrap
from pathlib import Path

from a2a_db.codemod.source import convert
from tests.codemod.derive import whole_sdk
from tests.support.commands import run
from tests.support.sdk import OLD, STOCK


def converted(source):
    return convert(textwrap.dedent(source).lstrip("\n"), "agent.py")


def on(version, sources):
    return run(whole_sdk(version), Path(__file__).with_name("runner.py"), input=json.dumps(sources)).check().json


def on_both(sources):
    """For each snippet, its outcome before and after."""
    before = on(OLD, sources)
    after = on(STOCK, {name: converted(source).source for name, source in sources.items()})
    return {name: (before[name], after[name]) for name in sources}


def cases(path):
    """The snippets of a file in which each starts with a line `## name`. What precedes the first goes before each."""
    start, *rest = Path(__file__).with_name(path).read_text().split("\n## ")
    return {name: f"{start}\n{body}" for name, _, body in (case.partition("\n") for case in rest)}
