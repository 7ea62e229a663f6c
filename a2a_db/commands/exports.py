"""`a2a-db originals export` and `a2a-db owners export`"""

import csv
import errno
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from sqlalchemy import select, true

from a2a_db.batch import scans
from a2a_db.checks.leaving import purge_line
from a2a_db.counting import counted
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.names import CONTENT, Kind
from a2a_db.originals import restore
from a2a_db.owners import csv_file, ownership
from a2a_db.records.originals import REST, Original
from a2a_db.schema import inspection

_SHOWN = 1000
_OF_FILES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.EISDIR, errno.ENAMETOOLONG)


@dataclass
class Export:
    file: str
    count: int = 0
    # The number of tasks whose id or owner the file cannot hold, and the first of their ids.
    left_out: int = 0
    left_out_ids: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    next_step: str = ""

    @property
    def exit_code(self) -> int:
        return 4 if self.left_out else 0


async def export_originals(target: Target, path: Path | str) -> Export:
    """Write every saved original to a new file, as one line of JSON each. Encrypted push configs stay so."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        result = Export(str(path), next_step=f"When the file is safe, run {await purge_line(database, layout)}.")
        with _new_file(Path(path)) as file:
            async for original in restore.each(database, layout, true()):
                file.write(json.dumps(_as_json(original)) + "\n")
                result.count += 1
    return result


def _as_json(original: Original) -> dict[str, object]:
    # A byte that is not UTF-8 becomes a lone surrogate, which JSON can spell, and which turns back into that byte.
    texts = (None if value is None else value.decode(errors="surrogateescape") for value in original.content)
    return {
        "task_id": original.key[0],
        "config_id": original.key[1] if original.kind is Kind.PUSH else None,
        "saved_by": original.saved_by,
        "reason": original.reason,
        "format": original.format,
        "quarantined": original.replaced_by is None,
        "content": dict(zip(CONTENT[original.kind], texts, strict=True)),
        "other_columns": dict(zip(REST[original.kind], original.rest, strict=True)),
    }


async def export_owners(target: Target, path: Path | str) -> Export:
    """Write the owner of each task that has a named one to a new CSV file, as `owners assign` reads it."""
    advice = "None: keep the file. `a2a-db owners assign --from-csv FILE` gives the tasks these owners again."
    result, anonymous = Export(str(path), next_step=advice), 0
    async with connect(target) as database:
        tasks = (await inspection.load(database, expanded=True)).tables[Kind.TASKS]
        owned = select(*tasks.sql.c["id", "owner"]).where(~ownership.unowned(database.backend, tasks.sql.c.owner))
        with _new_file(Path(path)) as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["task_id", "owner"])
            async for page in scans.pages(database, tasks, owned):
                for task_id, owner in page:
                    if not owner:
                        anonymous += 1
                    elif csv_file.can_hold(task_id) and csv_file.can_hold(owner):
                        writer.writerow([task_id, ownership.caller_of(owner)])
                        result.count += 1
                    else:
                        result.left_out += 1
                        result.left_out_ids += [task_id][: _SHOWN - len(result.left_out_ids)]
    if anonymous:
        tasks_belong = counted(anonymous, "task belongs", "tasks belong")
        result.notices.append(f"{tasks_belong} to the anonymous caller, who has no name to write.")
    return result


@contextmanager
def _new_file(path: Path) -> Iterator[TextIO]:
    """It is for this user's eyes only, and gets its name only once it is whole."""
    if str(path) == "-":
        raise UsageError("An export goes to a file, never to standard output. Name a new file.")
    if os.path.lexists(path):
        raise A2ADBError(f"{path} exists. Name a new file.")
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".a2a-db-", dir=path.parent)
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except OSError as error:
        # A lost connection is an OSError too, and is the database's to explain.
        if error.errno not in _OF_FILES:
            raise
        raise _unwritable(path, error) from None
    finally:
        Path(draft).unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> A2ADBError:
    return A2ADBError(f"{path} cannot be written: {error.strerror}.")
