"""The lines of reported places, before the rewrite and after it."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

import libcst as cst

from a2a_db.codemod.analysis.nodes import rebuild, walk
from a2a_db.codemod.analysis.tree import Tree

_MARK = "a2a_db_place_{}_"


def line_numbers(tree: Tree, nodes: Sequence[cst.CSTNode]) -> dict[cst.CSTNode, int]:
    """Marks a word of each node, and finds the marks in the text. LibCST's own positions cost ten times as much."""
    words = {node: _first_word(tree, node) for node in nodes}
    marks = {word: _MARK.format(tree.start[word]) for word in words.values()}
    above = {parent for word in marks for _, parent in tree.climb(word)}

    def marked(node: Any) -> Any:
        if node not in marks:
            return rebuild(node, marked) if node in above else node
        at = len(node.prefix + node.quote) if type(node) is cst.SimpleString else 0
        return node.with_changes(value=node.value[:at] + marks[node] + node.value[at:])

    text = marked(tree.module).code
    found = {mark[0]: text.count("\n", 0, mark.start()) + 1 for mark in re.finditer(_MARK.format(r"\d+"), text)}
    return {node: found[marks[word]] for node, word in words.items()}


def _first_word(tree: Tree, node: cst.CSTNode) -> cst.CSTNode:
    """A name or a string that is in the text: what is inside a quoted annotation is not."""
    node = next((parent for _, parent in tree.climb(node) if parent in tree.quoted), node)
    inside = (word for word in walk(node) if type(word) in (cst.Name, cst.SimpleString))
    return next(inside, None) or _first_word(tree, tree.parent[node])


def moved_lines(before: str, after: str) -> dict[int, int]:
    """For each line of the original, the line of the result that is most like it."""
    old, new = before.split("\n"), after.split("\n")
    lines = {}
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for at in range(start, end):
            candidates = new[new_start:new_end] if tag == "replace" else []
            closest = difflib.get_close_matches(old[at], candidates, n=1, cutoff=0)
            offset = candidates.index(closest[0]) if closest else (at - start) * (tag == "equal")
            lines[at + 1] = new_start + offset + 1
    return lines
