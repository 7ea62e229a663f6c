"""Having the server sum up many rows in one value, so that they need not be sent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from a2a_db.db.backend import Expression

# ASCII's separators, which JSON text never holds: between the parts of a row's entry, and between entries.
UNIT, RECORD = 31, 30


class Digests(ABC):
    @abstractmethod
    def entry(self, key: Sequence[Expression], values: Sequence[Expression]) -> Expression:
        """The parts of the key, each followed by UNIT, and then a text that changes when one of `values` does."""

    @abstractmethod
    def joined(self, entry: Expression) -> Expression:
        """An aggregate: the entries as UTF-8 bytes, with RECORD between them."""
