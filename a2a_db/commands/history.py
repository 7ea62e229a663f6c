"""`a2a-db history`"""

from dataclasses import dataclass

from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.phases.advice import advise
from a2a_db.records.history import Entry, newest
from a2a_db.schema import inspection


@dataclass
class History:
    database: str
    # Oldest first.
    runs: list[Entry]
    next_step: str


async def history(target: Target, *, limit: int = 50) -> History:
    """The newest runs of the commands that write."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        runs = await newest(database, layout.records, limit)
        return History(database.address, runs[::-1], await advise(database, layout))
