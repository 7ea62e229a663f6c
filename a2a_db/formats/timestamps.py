"""Status timestamps. 0.3 accepted any string; 1.0 wants RFC 3339."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from a2a_db.formats.notes import Note

EPOCH = datetime(1970, 1, 1)

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.(\d{1,9}))?(?:Z|([+-]\d\d:\d\d))", re.ASCII)
_ISO_LIKE = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)"
    r"(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?Z?)?",
    re.ASCII | re.IGNORECASE,
)
# Nine or ten digits span 1973 to 2286. Other lengths could be a date such as 20250702.
_EPOCH_SECONDS = re.compile(r"(\d{9,10})(?:\.(\d+))?", re.ASCII)


def to_rfc_3339(value: object, zone: tzinfo) -> tuple[str | None, Note | None]:
    """Return the timestamp that 1.0 should hold, and the repair that it took.

    A valid one keeps its spelling, so that converting back gives the very same text.
    """
    if not value:
        return None, None
    text = str(value)
    try:
        split(text)
        return text, None
    except (ValueError, OverflowError):
        pass
    try:
        return _respell(text.strip(), zone)
    except (ValueError, OverflowError):
        return None, Note.TIMESTAMP_UNKNOWN


# A row's timestamp is checked, and then used.
@lru_cache(maxsize=1)
def split(text: str) -> tuple[datetime, int]:
    """Return an RFC 3339 timestamp as naive UTC in whole seconds, and nanoseconds."""
    match = _RFC_3339.fullmatch(text)
    if match is None:
        raise ValueError("not an RFC 3339 timestamp")
    fraction, offset = match.groups()
    moment = datetime.fromisoformat(text[:19])
    if offset and offset != "+00:00":
        moment -= _offset(offset)
    return moment, _nanoseconds(fraction)


def join(moment: datetime, nanoseconds: int) -> str:
    """Spell a naive UTC time as protobuf does: with 0, 3, 6 or 9 fractional digits."""
    fraction = f".{nanoseconds:09d}" if nanoseconds else ""
    while fraction.endswith("000"):
        fraction = fraction[:-3]
    return f"{moment.isoformat()}{fraction}Z"


def last_updated(text: str | None) -> datetime | None:
    """The value of the `last_updated` column for an RFC 3339 timestamp."""
    if text is None:
        return None
    moment, nanoseconds = split(text)
    return moment + timedelta(0, 0, nanoseconds // 1000)


def same_time(stored: datetime | None, exact: datetime | None) -> bool:
    """Whether `last_updated` holds a time. A column that the SDK made on MySQL keeps whole seconds."""
    if stored is None or exact is None:
        return stored is exact
    stored = stored.replace(tzinfo=None)
    return stored == exact or (not stored.microsecond and abs((stored - exact).total_seconds()) < 1)


def _respell(text: str, zone: tzinfo) -> tuple[str, Note]:
    if match := _EPOCH_SECONDS.fullmatch(text):
        moment = EPOCH + timedelta(seconds=int(match[1]))
        return join(moment, _nanoseconds(match[2])), Note.TIMESTAMP_RESPELLED
    match = _ISO_LIKE.fullmatch(text)
    if match is None:
        raise ValueError("not a timestamp")
    *fields, fraction, offset = match.groups()
    year, month, day, hour, minute, second = (int(field or 0) for field in fields)
    local = datetime(year, month, day, hour, minute, second, 0, timezone(_offset(offset)) if offset else zone)
    moment = local.astimezone(timezone.utc).replace(tzinfo=None)
    return join(moment, _nanoseconds(fraction)), Note.TIMESTAMP_RESPELLED if offset else Note.NO_ZONE


def _offset(text: str) -> timedelta:
    if text[0] not in "+-":
        return timedelta()
    digits = text[1:].rstrip("Zz").replace(":", "")
    hours, minutes = int(digits[:2]), int(digits[2:] or 0)
    if hours > 23 or minutes > 59:
        raise ValueError("not a UTC offset")
    return timedelta(hours=hours, minutes=minutes) * (-1 if text[0] == "-" else 1)


def _nanoseconds(fraction: str | None) -> int:
    return int(fraction[:9].ljust(9, "0")) if fraction else 0
