"""Database URLs as people write them. No part of one is ever echoed, except its address."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from a2a_db.errors import UsageError

Server = tuple[str | None, int | None]

_START = r"(?P<scheme>[\w+]+)://(?:(?P<login>[^:/]*?(?::.*?)??)@)??"
_HOST = r"(?:\[[^]@/]*\]|[^@/?:,]*)(?::\d*)?"
_QUERY = r"(?:\?[\w.-]+=.*)?"
# The login ends at the first "@" that is followed by hosts and a database or, failing that, by hosts alone.
_FORMS = [
    re.compile(f"{_START}(?P<hosts>{_HOST}(?:,{_HOST})*)(?P<rest>{path}{_QUERY})", re.DOTALL)
    for path in ("/[^@?]*", "")
]
# One setting of libpq's other form, "host=db user=me password='a b'".
_KEYWORD = re.compile(r"(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)+))(?:\s+|$)", re.DOTALL)


def parse(text: str) -> URL:
    """Several hosts, or a socket, come back under `host` in the query."""
    text = text.strip()
    if text and not _KEYWORD.sub("", text):
        found = _KEYWORD.findall(text)
        return URL.create("postgresql", query={name: re.sub(r"\\(.)", r"\1", a or b) for name, a, b in found if a or b})
    jdbc = text.lower().startswith("jdbc:")
    text, hosts = text[len("jdbc:") * jdbc :], ""
    if match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        # SQLAlchemy would take the rest of a password with a raw "@" for the host, and so print it.
        login = "" if match["login"] is None else f"{match['login'].replace('@', '%40')}@"
        hosts = match["hosts"] if re.search("[,%]", match["hosts"]) else ""
        text = f"{match['scheme']}://{login}{'' if hosts else match['hosts']}{match['rest'].replace('@', '%40')}"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise UsageError(
            "The database URL cannot be parsed. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with special characters percent-encoded, or as sqlite:///FILE."
        )
    if hosts and "host" not in url.query:
        url = url.update_query_dict({"host": unquote(hosts)})
    return url.set(drivername=f"{url.get_backend_name().lower()}+jdbc" if jdbc else url.drivername.lower())


def is_jdbc(url: URL) -> bool:
    return url.drivername.endswith("+jdbc")


def schema(url: URL) -> str | None:
    """The one schema that a PostgreSQL URL names in the way of Prisma or JDBC."""
    names = (*url.normalized_query.get("schema", ()), *url.normalized_query.get("currentSchema", ()))
    return names[-1] if names and url.drivername.startswith("postgres") and "," not in names[-1] else None


def servers(hosts: str, ports: str) -> list[Server]:
    """Pair lists with commas. One port serves all hosts, and a host may have its own after a colon."""
    host_list, port_list = hosts.split(","), ports.split(",")
    if len(port_list) not in (1, len(host_list)):
        raise UsageError("The database URL must have one port, or one for each host.")
    found: list[Server] = []
    for host, port in zip(host_list, port_list * len(host_list), strict=False):
        if match := re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::(\d*))?", host):
            host, port = match[1] or match[2], match[3] or port
        found.append((host or None, whole_number("The port", port, most=65535) if port else None))
    return found


def whole_number(name: str, text: str, *, most: int = 10**6) -> int:
    if not text.isdecimal() or len(text) > 7 or int(text) > most:
        raise UsageError(f"{name} in the database URL must be a whole number up to {most}.")
    return int(text)


def for_show(driver: str, places: Sequence[Server], database: str | None) -> URL:
    """The URL of an engine that connects by itself. It says where, and holds no login."""
    names = (f"{host or 'localhost'}{f':{port}' if port else ''}" for host, port in places)
    return URL.create(driver, host=",".join(names), database=database)
