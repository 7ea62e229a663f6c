"""After a checkpoint, PostgreSQL logs the whole of each page that changes.

Task ids are random, so a run changes the pages of their indexes again and again, and pays for each at every checkpoint.
"""

import math
from dataclasses import dataclass, replace

from a2a_db.db.postgresql.catalog import FAMILY
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_PAGE = 8192
# The free space in a page is not logged.
_FILLED = 0.85
# In a roomy cycle, the rows log this many times as much as the images of all those pages.
_ROOM = 5

_FACTS = f"""{FAMILY}
SELECT coalesce(sum(pg_relation_size(i.indexrelid)), 0) AS index_bytes,
    count(*) / greatest(count(DISTINCT i.indrelid), 1) AS indexes,
    current_setting('full_page_writes') = 'on' AS logs_pages,
    pg_size_bytes(current_setting('max_wal_size')) AS max_wal_size,
    current_setting('checkpoint_completion_target') AS completion_target,
    (SELECT setting FROM pg_settings WHERE name = 'checkpoint_timeout') AS timeout
FROM family JOIN pg_index i ON i.indrelid = family.oid
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[0]) WHERE a.attname = 'id'
"""


@dataclass(frozen=True)
class Checkpoints:
    """How often they come, and the indexes on the task id."""

    index_bytes: int
    indexes: int
    max_wal_size: int
    completion_target: float
    timeout: float

    def _images(self, rows: float) -> float:
        """The bytes of the index pages that so many rows change."""
        pages = max(self.index_bytes / _PAGE, 1)
        return -math.expm1(-rows * self.indexes / pages) * self.index_bytes * _FILLED

    def image_bytes(self, rows: int, log_bytes: int, seconds: float) -> int:
        """What those pages add to a run that logs `log_bytes` without them."""
        # The server starts a checkpoint early enough to end it before the log reaches max_wal_size.
        distance = self.max_wal_size / (1 + self.completion_target)
        per_cycle = rows * min(self.timeout / seconds, 1)
        while per_cycle > 1 and per_cycle * log_bytes / rows + self._images(per_cycle) > distance:
            per_cycle *= 0.98
        return int(self._images(per_cycle) * rows / per_cycle) if rows else 0

    def roomy(self, log_bytes: int, seconds: float) -> "Checkpoints":
        """With settings, in whole gigabytes and minutes, under which those pages add little."""
        images = self.index_bytes * _FILLED
        gigabytes = math.ceil((_ROOM + 1) * images * (1 + self.completion_target) / 2**30)
        minutes = math.ceil(min(_ROOM * images / max(log_bytes, 1), 1) * seconds / 60)
        return replace(
            self,
            max_wal_size=max(self.max_wal_size, gigabytes * 2**30),
            timeout=max(self.timeout, min(minutes, 24 * 60) * 60),
        )


async def checkpoints(session: Session, table: TableInfo) -> Checkpoints:
    [row] = await session.rows(_FACTS, table=session.backend.qualified(table))
    index_bytes = int(row.index_bytes) if row.logs_pages else 0
    return Checkpoints(index_bytes, row.indexes, row.max_wal_size, float(row.completion_target), float(row.timeout))
