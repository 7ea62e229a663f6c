"""The mapping between 0.3 and 1.0 rows, on plain JSON."""

from typing import Any, Final

V03: Final = "0.3"
V10: Final = "1.0"

Json = dict[str, Any]
