"""Database URLs as people write them. No part of one is ever echoed, except its address."""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from a2a_db.errors import UsageError

_START = r"([\w+]+://)(?:([^:/]*?(?::.*?)??)@)??"
_HOST = r"(?:\[[^]@/]*\]|[^@/?:]*)(?::\d*)?"
_QUERY = r"(?:\?[\w-]+=.*)?"
# The login ends at the first "@" that is followed by a host and a database or, failing that, by a host alone.
_FORMS = [re.compile(f"{_START}({_HOST}{path}{_QUERY})", re.DOTALL) for path in ("/[^@?]*", "")]


def parse(text: str) -> URL:
    text = text.strip()
    # SQLAlchemy would take the rest of a password with a raw "@" for the host, and so print it.
    if match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        text = match[1] + "@".join(part.replace("@", "%40") for part in match.groups()[1:] if part is not None)
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise UsageError(
            "The database URL cannot be parsed. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with special characters percent-encoded, or as sqlite:///FILE."
        )
    return url.set(drivername=url.drivername.lower())


def query(url: URL) -> dict[str, str]:
    """The query of a URL, with the last value of each name."""
    return {name: values[-1] for name, values in url.normalized_query.items()}
