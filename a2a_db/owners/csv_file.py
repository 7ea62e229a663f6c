"""Reading a CSV file of owners, as spreadsheets and database clients export it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from a2a_db.errors import A2ADBError

# A line's id is a task's, a context's or, where the file does not say, either.
TASK, CONTEXT, EITHER = "task", "context", "either"

_ID_HEADINGS = {
    **dict.fromkeys(("taskid", "task", "tasks"), TASK),
    **dict.fromkeys(("contextid", "context"), CONTEXT),
    "id": EITHER,
}
_OWNER_HEADINGS = ("owner", "ownername", "ownerid", "newowner", "username", "user", "userid")
# The rule under psql's header, and its last line.
_DECORATION = re.compile(r"-+(\+-+)+|\(\d+ rows?\)")
_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_LONGEST_LINE = 2**16
# How database clients export a missing value.
_MISSING = ("NULL", "\\N", "#N/A")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    kind: str
    id: str
    owner: str


@dataclass(frozen=True)
class _Columns:
    separator: str
    first_line: int
    ids: list[tuple[str, int]]
    owner: int
    width: int


def read(path: Path) -> Iterator[Line | tuple[int, str]]:
    """Yield each line, or its number and what is wrong with it."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = _bounded(iter(lambda: file.readline(_LONGEST_LINE + 1), ""))
            top = list(islice(lines, _LINES_BEFORE_HEADER))
            columns = _find_columns(top)
            rest = chain(top[columns.first_line :], lines)
            reader = csv.reader(rest, delimiter=columns.separator, skipinitialspace=True)
            number = columns.first_line + 1
            for cells in reader:
                if line := _line(number, cells, columns):
                    yield line
                number = columns.first_line + reader.line_num + 1
    except UnicodeDecodeError:
        raise A2ADBError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (OSError, csv.Error) as error:
        raise A2ADBError(f"{path} cannot be read: {error}. Nothing was changed.") from None


def can_hold(text: str) -> bool:
    """Whether `read` gives this id or owner back as it was written."""
    return bool(text) and text == text.strip() and text.isprintable() and text not in _MISSING


def _bounded(lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_LINE:
            raise csv.Error(f"line {number} is longer than {_LONGEST_LINE} characters")
        yield line


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_columns(top: list[str]) -> _Columns:
    for number, line in enumerate(top, 1):
        for separator in _SEPARATORS:
            headings = [_heading(cell) for cell in _cells(line, separator)]
            ids = [(kind, headings.index(name)) for name, kind in _ID_HEADINGS.items() if name in headings]
            owners = [name for name in _OWNER_HEADINGS if name in headings]
            if ids and owners:
                owner = owners[0]
                if len(owners) > 1 and (owner != "owner" or "newowner" in owners):
                    raise csv.Error(f"line {number} leaves open which column is the owner; name just one `owner`")
                if any(headings.count(name) > 1 for name in (owner, *_ID_HEADINGS)):
                    raise csv.Error(f"the header in line {number} names a column twice")
                # Beside a task id, a plain `id` is only the row's number in some other table.
                ids.sort(key=lambda found: (TASK, EITHER, CONTEXT).index(found[0]))
                ids = [found for found in ids if found[0] != EITHER or ids[0][0] != TASK]
                return _Columns(separator, number, ids, headings.index(owner), len(headings))
    filled = [line for line in top if line.strip(f"{_SEPARATORS} \r\n")]
    fitting = [s for s in _SEPARATORS if filled and all(len(_cells(line, s)) == 2 for line in filled)]
    if len(fitting) != 1:
        raise csv.Error("it needs a header that names task_id or context_id, and owner")
    return _Columns(fitting[0], 0, [(EITHER, 0)], 1, 2)


def _line(number: int, cells: list[str], columns: _Columns) -> Line | tuple[int, str] | None:
    if len(cells) > columns.owner and "\n" in cells[columns.owner]:
        return number, "has a line break in its owner; is a quote left open?"
    cells = [cell.replace("\N{NO-BREAK SPACE}", " ").strip() for cell in cells]
    if not any(cells) or (len(cells) == 1 and _DECORATION.fullmatch(cells[0])):
        return None
    if any(cells[columns.width :]):
        return number, "has more cells than the header; quote an owner that contains the separator"
    cells = ["" if cell in _MISSING else cell for cell in cells] + [""] * (columns.width - len(cells))
    owner = cells[columns.owner]
    for kind, index in columns.ids:
        if cells[index]:
            if _heading(cells[index]) in _ID_HEADINGS and _heading(owner) in _OWNER_HEADINGS:
                # Files that were joined repeat their header.
                return None
            return Line(number, kind, cells[index], owner) if owner else (number, "has no owner")
    return number, "has no id"
