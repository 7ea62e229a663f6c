"""A CSV file of owners, checked and staged in a temporary SQLite file so that its size does not matter."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import select

from a2a_db.batch import scans, scratch
from a2a_db.db.database import Database
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import A2ADBError
from a2a_db.formats.notes import Note
from a2a_db.owners import csv_file, ownership
from a2a_db.owners.assign import OwnerSource
from a2a_db.owners.csv_file import CONTEXT, TASK

_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_SHOWN = 10
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
CREATE TABLE lines (number INTEGER PRIMARY KEY, kind TEXT, id TEXT, owner TEXT);
CREATE TABLE tasks (id TEXT, task_key TEXT, context_key TEXT);
"""
_MATCH = f"""
CREATE TABLE matches AS
SELECT t.id AS task_id, l.number, l.owner FROM tasks t JOIN lines l ON l.id = t.task_key AND l.kind <> '{CONTEXT}'
UNION ALL
SELECT t.id, l.number, l.owner FROM tasks t JOIN lines l ON l.id = t.context_key AND l.kind <> '{TASK}';
CREATE INDEX matches_by_task ON matches (task_id, owner);
"""


@dataclass
class FromList(OwnerSource):
    content_digest: str
    staged: Path = field(repr=False)
    unknown_ids: int = field(repr=False)

    def owners(self, tasks: Sequence[tuple[str, Any]]) -> list[str | Note]:
        with closing(sqlite3.connect(self.staged)) as stage:
            ids = json.dumps([task_id for task_id, _ in tasks])
            found = dict(
                stage.execute(
                    "SELECT task_id, owner FROM matches WHERE task_id IN (SELECT value FROM json_each(?))",
                    [ids],
                )
            )
        return [found.get(task_id, Note.NO_OWNER_FOUND) for task_id, _ in tasks]


async def stage(database: Database, table: TableInfo, path: Path, folder: Path) -> FromList:
    """Check the whole file, against itself and against the tasks, before anything is written."""
    digest, staged = hashlib.sha256(), folder / "owners.db"
    faults: list[str] = []

    def valid_lines() -> Iterator[tuple[int, str, str, str]]:
        for line in csv_file.read(path):
            if not isinstance(line, csv_file.Line):
                faults.append(f"line {line[0]} {line[1]}")
            elif not ownership.can_be_owner(line.owner):
                faults.append(f"line {line.number} has an owner over 255 characters, or with a control character")
            else:
                digest.update(f"{line.kind}\0{line.id}\0{line.owner}\0".encode())
                yield line.number, line.kind, _key(line.id), ownership.stored_name(line.owner)
            if len(faults) > _SHOWN:
                return

    with scratch.writing(sqlite3.OperationalError), closing(sqlite3.connect(staged)) as stage:
        stage.executescript(_SCHEMA)
        stage.executemany("INSERT INTO lines VALUES (?, ?, ?, ?)", valid_lines())
        stage.execute("CREATE INDEX lines_by_id ON lines (id, kind, owner)")
        _refuse(path, faults or _conflicts(stage, "lines", "id, kind", "the same id"))
        # A repeated line would multiply the matches.
        stage.execute("DELETE FROM lines WHERE number NOT IN (SELECT min(number) FROM lines GROUP BY id, kind)")
        c = table.sql.c
        async for rows in scans.pages(database, table, select(c.id, c.context_id)):
            stage.executemany(
                "INSERT INTO tasks VALUES (?, ?, ?)",
                ((id_, _key(id_), _key(context)) for id_, context in rows),
            )
        stage.executescript(_MATCH)
        _refuse(path, _conflicts(stage, "matches", "task_id", "a task and its context"))
        [(listed, matched)] = stage.execute("SELECT (SELECT count(*) FROM lines), count(DISTINCT number) FROM matches")
    if not matched:
        found = f"None of the {listed:,} ids in {path} is in {table.name}" if listed else f"{path} lists no owners"
        raise A2ADBError(f"{found}. It needs the columns task_id or context_id, and owner. Nothing was changed.")
    return FromList(digest.hexdigest(), staged, listed - matched)


def _key(identifier: str) -> str:
    """Exports often put UUIDs in capitals. Any other id is taken exactly."""
    return identifier.lower() if _UUID.fullmatch(identifier) else identifier


def _conflicts(stage: sqlite3.Connection, table: str, group: str, subject: str) -> list[str]:
    clashing = f"SELECT {group} FROM {table} GROUP BY {group} HAVING min(owner) <> max(owner) LIMIT {_SHOWN + 1}"
    same = f"({group}) = ({', '.join('?' * len(group.split()))})"
    first_lines = f"SELECT min(number) FROM {table} WHERE {same} GROUP BY owner ORDER BY 1 LIMIT 2"
    pairs = {
        tuple(number for (number,) in stage.execute(first_lines, key)) for key in stage.execute(clashing).fetchall()
    }
    return [f"lines {first} and {second} give different owners to {subject}" for first, second in sorted(pairs)]


def _refuse(path: Path, faults: list[str]) -> None:
    if faults:
        more = "; and more" if len(faults) > _SHOWN else ""
        raise A2ADBError(f"In {path}, {'; '.join(faults[:_SHOWN])}{more}. Mend the file. Nothing was changed.")
