"""One module's source in, its source for 1.x out."""

import ast
import re
import warnings
from dataclasses import dataclass

import libcst as cst

from a2a_db.codemod.lines import line_numbers
from a2a_db.codemod.results import Place, Topic
from a2a_db.codemod.rewrite import Rewrite
from a2a_db.codemod.rules import PLANNERS, RULES

_IGNORE = re.compile(r"#.*\ba2a-db: *ignore\b")
_IMPORTS_SDK = re.compile(r"\b(from|import)\b[^\n#]*\b(a2a|adk)\b")


@dataclass(frozen=True)
class Converted:
    source: str
    # With the lines of the original source.
    places: list[Place]


def convert(source: str, file: str) -> Converted:
    """Rewrites a module. One that cannot be rewritten comes back as it was, with a place that says why."""
    try:
        if not _IMPORTS_SDK.search(source) and _is_valid(source):
            return Converted(source, [])
        module = cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        return _left(source, file, getattr(error, "raw_line", 1), "This file does not parse")
    try:
        rewrite = Rewrite(module, RULES, file)
        for planner in PLANNERS:
            planner(rewrite)
        result = rewrite.result().code
        if result != source and not _is_valid(result):
            cst.parse_module(result)
    except RecursionError:
        return _left(source, file, 1, "This file nests too deeply")
    except Exception as error:
        # One odd file must not stop the rest of a project, and must not be written half-converted.
        return _left(source, file, 1, f"The codemod failed on this file ({type(error).__name__})")
    return Converted(result, _places(rewrite, source, file))


def _is_valid(source: str) -> bool:
    """A quick test by Python's own parser. LibCST also knows the syntax of later releases."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _left(source: str, file: str, line: int, why: str) -> Converted:
    return Converted(source, [Place.at(file, line, Topic.UNREADABLE, f"{why}, and was left as it is.")])


def _places(rewrite: Rewrite, source: str, file: str) -> list[Place]:
    if not rewrite.reports:
        return []
    lines, numbers = source.split("\n"), line_numbers(rewrite.tree, [node for node, _, _ in rewrite.reports])
    places = {Place.at(file, numbers[node], topic, reason) for node, topic, reason in rewrite.reports}
    return sorted(place for place in places if not _IGNORE.search("".join(lines[place.line - 1 : place.line])))
