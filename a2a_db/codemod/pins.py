"""Requirements that keep a project on a2a-sdk 0.3. These are only reported."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from a2a_db.codemod.results import Place, Topic

_FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Dockerfile*",
    "*requirements*.txt",
    "*requirements*.in",
)
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
# The first release of each package that is known to run on a2a-sdk 1.4.1, or None if there is none yet.
_FIRST = {"a2a-sdk": Version("1.4.1"), "google-adk": Version("2.17.0"), "strands-agents": None}
_NAME = "(a2a[-_]sdk|google[-_]adk|strands[-_]agents)"
_REQUIREMENT = re.compile(
    rf"""(?<![\w-]){_NAME}(?![\w-])\s*(\[[^\]]*\])?\s*(?:=\s*(?:\{{.*?version\s*=\s*)?["'])?"""
    r"((?:[<>=!~^]*\s*\d[\w.*]*\s*,?\s*)*)",
    re.IGNORECASE,
)
_LOCKED = re.compile(rf'^name = "{_NAME}"\s+version = "([^"]+)"', re.MULTILINE)


def is_requirements(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _FILES + _LOCKS)


def check(source: str, file: str) -> Iterator[Place]:
    if file.endswith(_LOCKS):
        for found in _LOCKED.finditer(source):
            if found[1] == "a2a-sdk" and _excludes(f"=={found[2]}", _FIRST[found[1]]):
                reason = f"a2a-sdk is locked at {found[2]}. Lock it again at 1.4.1 or later."
                yield Place.at(file, source.count("\n", 0, found.start()) + 1, Topic.PIN, reason)
        return
    for number, line in enumerate(source.split("\n"), 1):
        for found in _REQUIREMENT.finditer(line.partition("#")[0]):
            name, extras, versions = found[1].lower().replace("_", "-"), found[2] or "", found[3].strip(" ,")
            first = _FIRST[name]
            # A framework asks for the SDK only through its extra.
            if "a2a" not in name + extras:
                continue
            if first is None:
                yield Place.at(file, number, Topic.PIN, f"{name} requires a2a-sdk 0.3.")
            elif _excludes(versions, first):
                yield Place.at(file, number, Topic.PIN, f"{name} is held at {versions}. Use {first} or later.")


def _excludes(versions: str, first: Version | None) -> bool:
    """Whether a requirement allows neither that release nor a later one."""
    # Poetry's ^1.2 allows 1.x, ^0.3 and ~0.3 allow 0.3.x, and a bare version allows only itself.
    versions = re.sub(r"^\^(0\.\d+|\d+).*|^~(\d+\.\d+).*", lambda found: f"=={found[1] or found[2]}.*", versions)
    try:
        allowed = SpecifierSet(f"=={versions}" if versions[:1].isdigit() else versions)
    except InvalidSpecifier:
        return False
    named = [Version(each.version.removesuffix(".*")) for each in allowed if each.operator != "==="]
    return first is not None and not any(v >= first and v in allowed for v in (first, Version("999"), *named))
