"""Temporary files, which keep memory flat however many rows there are."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import msgspec

from a2a_db.batch.rows import Key
from a2a_db.errors import A2ADBError

_IN_MEMORY = 4 * 2**20


@contextmanager
def writing(failure: type[Exception] = OSError) -> Iterator[None]:
    """Surrounds a write to a temporary file, whose failure would otherwise pass for a lost connection."""
    try:
        yield
    except failure as error:
        cause = getattr(error, "strerror", None) or error
        raise A2ADBError(
            f"Cannot write to the temporary folder{f' {tempfile.tempdir}' if tempfile.tempdir else ''}: {cause}. "
            "Make room there, or name another with TMPDIR, and run again."
        ) from None


@contextmanager
def file() -> Iterator[IO[bytes]]:
    spooled = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    try:
        yield spooled
    finally:
        # Closing tries a write that has failed once more.
        with suppress(OSError):
            spooled.close()


def folder() -> tempfile.TemporaryDirectory[str]:
    with writing():
        return tempfile.TemporaryDirectory(prefix="a2a-db-")


class KeyList:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def extend(self, keys: Iterable[Sequence[str]]) -> None:
        remaining = iter(keys)
        while some := [tuple(key) for key in itertools.islice(remaining, 1000)]:
            self._sizes.append(append(self._file, msgspec.msgpack.encode(some)))

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._sizes.clear()

    def __iter__(self) -> Iterator[Key]:
        self._file.seek(0)
        for size in self._sizes:
            yield from msgspec.msgpack.decode(self._file.read(size), type=list[Key])


def append(file: IO[bytes], data: bytes) -> int:
    """Write `data` at the end of the file, and return its length."""
    with writing():
        file.seek(0, 2)
        file.write(data)
        file.flush()
    return len(data)
