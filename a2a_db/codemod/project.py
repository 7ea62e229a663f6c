"""Finding a project's files, converting them on every core, and writing them back."""

import dataclasses
import difflib
import errno
import io
import os
import shutil
import tempfile
import tokenize
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from a2a_db.codemod import pins
from a2a_db.codemod.lines import moved_lines
from a2a_db.codemod.results import Change, Codemod, Place, Topic
from a2a_db.codemod.source import convert
from a2a_db.errors import UsageError

_NOT_SOURCE = frozenset({"node_modules", "site-packages", "__pycache__"})
# Below this, starting other processes costs more than it saves.
_FILES_FOR_A_POOL = 40


def codemod(paths: Sequence[str | os.PathLike[str]], *, write: bool = False) -> Codemod:
    """Rewrites the Python files under `paths` for a2a-sdk 1.x. Without `write`, it only says what would change."""
    if missing := [str(path) for path in paths if not os.path.exists(path)]:
        raise UsageError(f"There is no file or folder {missing[0]}.")
    places: list[Place] = []
    # By real path, so that a file which is reached twice is converted once.
    files = {os.path.realpath(file): file for path in reversed(paths) for file in _files(Path(path), places)}
    pending = sorted(file for file in files.values() if _may_matter(file))
    if len(pending) < _FILES_FOR_A_POOL:
        outcomes = [_process(file, write=write) for file in pending]
    else:
        with ProcessPoolExecutor() as pool:
            outcomes = list(pool.map(partial(_process, write=write), pending, chunksize=8))
    changes = [change for change, _ in outcomes if change]
    places = sorted([*places, *(place for _, found in outcomes for place in found)])
    return Codemod(
        written=write,
        files=sum(file.suffix == ".py" for file in files.values()),
        changes=changes,
        places=places,
        next_step=_next_step(unwritten=bool(changes) and not write, places=bool(places)),
    )


def _next_step(*, unwritten: bool, places: bool) -> str:
    if unwritten:
        return "Run it again with --write."
    if places:
        return "Change the listed places by hand, or mark one that is right with `# a2a-db: ignore`. Then run it again."
    return "Test the agent on a2a-sdk 1.4.1 or later, start one instance, and run `a2a-db check deploy --agent URL`."


def _files(path: Path, places: list[Place]) -> Iterator[Path]:
    """The files under a folder, but for hidden folders, environments, and links that lead out of it."""
    if not path.is_dir():
        if not pins.is_requirements(path.name) and path.suffix not in (".py", ""):
            raise UsageError(f"{path} is neither a Python file nor a list of requirements.")
        yield path
        return

    def unreadable(error: OSError) -> None:
        places.append(Place.at(error.filename, 1, Topic.UNREADABLE, f"This folder cannot be read: {error.strerror}."))

    for folder, folders, names in os.walk(path, onerror=unreadable):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and name not in _NOT_SOURCE and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        for file in (Path(folder, name) for name in names if name.endswith(".py") or pins.is_requirements(name)):
            if file.is_file() and not file.is_symlink():
                yield file


def _may_matter(file: Path) -> bool:
    try:
        return pins.is_requirements(file.name) or b"a2a" in file.read_bytes()
    except OSError:
        return True


def _process(file: Path, *, write: bool) -> tuple[Change | None, list[Place]]:
    name = str(file)
    try:
        content = file.read_bytes()
        if pins.is_requirements(file.name):
            return None, list(pins.check(content.decode(errors="replace"), name))
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        original = content.decode(encoding)
        newline = "\r\n" if original.count("\r\n") == original.count("\n") > 0 else "\n"
        converted = convert(source := original.replace(newline, "\n"), name)
        if converted.source == source:
            return None, converted.places
        result = converted.source.replace("\n", newline)
        if write:
            _replace(file.resolve(), result.encode(encoding))
    except (OSError, SyntaxError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "its encoding is wrong"
        return None, [Place.at(name, 1, Topic.UNREADABLE, f"This file was left as it is: {why}.")]
    lines = moved_lines(source, converted.source) if write and converted.places else {}
    places = [dataclasses.replace(place, line=lines.get(place.line, place.line)) for place in converted.places]
    return Change(name, _diff(name, original, result)), places


def _diff(name: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(list(io.StringIO(before)), list(io.StringIO(after)), name, name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _replace(file: Path, content: bytes) -> None:
    """Whole or not at all, even if the disk fills or the process is killed."""
    if not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    descriptor, temporary = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
        shutil.copymode(file, temporary)
        # Run as root, as in a container, it must not take the file from its owner. Windows has no such call.
        with suppress(PermissionError, AttributeError):
            os.chown(temporary, file.stat().st_uid, file.stat().st_gid)
        os.replace(temporary, file)
    finally:
        Path(temporary).unlink(missing_ok=True)
