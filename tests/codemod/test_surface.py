"""The codemod against all that the two real SDKs offer."""

import ast
import json
import re

from a2a_db.codemod import sdk
from tests.codemod.derive import RECORD, derive
from tests.codemod.running import converted, on
from tests.support.commands import CHECKOUT
from tests.support.sdk import STOCK

PUBLIC = [(module, name) for module, names in sdk.OLD.names.items() for name in names.split()]


def unreported(sources):
    results = {name: converted(source) for name, source in sources.items()}
    assert not any(place.code == "unreadable-files" for result in results.values() for place in result.places)
    return {name: result.source for name, result in results.items() if not result.places}


def failures(sources):
    return {name: outcome["failure"] for name, outcome in on(STOCK, sources).items() if "failure" in outcome}


def test_the_record_is_that_of_the_real_releases():
    assert json.loads(RECORD.read_text()) == derive(), "run: python -m tests.codemod.derive"


def test_every_public_name_is_unchanged_rewritten_or_reported():
    sources = {}
    for module, name in PUBLIC:
        sources[f"from {module} import {name}"] = f"from {module} import {name}\nvalue = {name}\n"
        sources[f"{module}.{name}"] = f"import {module}\nvalue = {module}.{name}\n"
    for enum, members in sdk.OLD.enums.items():
        sources |= {f"{enum}.{each}": f"from a2a.types import {enum}\nvalue = {enum}.{each}\n" for each in members}
    kept = unreported(sources)

    assert len(PUBLIC) > 300
    assert len(kept) > 300
    assert failures(kept) == {}


def test_every_field_is_read_as_before_rewritten_or_reported():
    sources = {
        f"{model}.{field}": f"from a2a.types import {model}\ndef read(value: {model}):\n    value.{field}\n"
        for model, fields in sdk.OLD.models.items()
        if sdk.is_message(model)
        for field in fields
    }
    kept = unreported(sources)
    for name, source in kept.items():
        # Its first interface is where a card now keeps its address.
        filled = "supported_interfaces=[{}]" * name.startswith("AgentCard.")
        kept[name] = f"{source}read(read.__annotations__['value']({filled}))\n".replace(".data)", ".data.struct_value)")

    assert len(kept) > 100
    assert failures(kept) == {}


def test_every_method_that_is_gone_or_needs_more_is_reported():
    homes = {name: module for module, name in PUBLIC}
    for owner in sdk.OLD.classes.keys() & sdk.NEW.classes.keys():
        for method, signature in sdk.OLD.classes[owner].items():
            if "->" in signature and method != "__init__":
                given = sdk.signature(signature).required
                call = f"value.{method}({', '.join(f'{name}=x' for name in sorted(given))})"
                result = converted(f"from {homes[owner]} import {owner}\nvalue: {owner}\n{call}\n")
                new = sdk.NEW.classes[owner].get(method)
                fits = new and sdk.signature(new).required <= given <= sdk.signature(new).names
                assert fits or result.places, f"{owner}.{method}"


def test_every_name_of_the_sdk_that_a_rule_writes_exists():
    written = {
        node.value
        for path in (CHECKOUT / "a2a_db" / "codemod" / "rules").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and re.fullmatch(r"a2a(\.\w+){2,}", str(node.value))
    } | set(sdk.RENAMED.values())

    assert len(written) > 15
    assert failures({path: "from {} import {}".format(*path.rsplit(".", 1)) for path in written}) == {}
