"""MySQL: what a URL asks for. The URL comes first, then an option file that it names, then the environment."""

import configparser
import os
import re
from pathlib import Path

from pymysql.optionfile import Parser
from sqlalchemy import URL

from a2a_db.errors import UsageError

_VARIABLES = {"host": "MYSQL_HOST", "port": "MYSQL_TCP_PORT", "password": "MYSQL_PWD"}
_SYNONYMS = {
    "username": "user",
    "passwd": "password",
    "db": "database",
    "unixsocket": "socket",
    "socketpath": "socket",
    "localsocket": "socket",
    "defaultauth": "authplugin",
}


def options(url: URL) -> dict[str, str]:
    """Names are in lower case and have no dashes or underscores, in which the clients differ."""
    parts = {"host": url.host, "port": url.port, "user": url.username, "password": url.password, "db": url.database}
    given = {_plain(name): str(value) for name, value in parts.items() if value}
    for name, values in url.normalized_query.items():
        # JDBC counts milliseconds.
        in_seconds = name == "connectTimeout" and values[-1].isdecimal()
        given[_plain(name)] = str(-(-int(values[-1]) // 1000)) if in_seconds else values[-1]
    if file := given.pop("readdefaultfile", None):
        filed = _of_file(Path(file).expanduser(), given.pop("readdefaultgroup", "client"))
        if given.get("host", "localhost") != "localhost":
            filed.pop("socket", None)
        given = {**filed, **given}
    found = {name: value for name, variable in _VARIABLES.items() if (value := os.environ.get(variable))} | given
    if found.get("host", "localhost") == "localhost" and (socket := os.environ.get("MYSQL_UNIX_PORT")):
        found.setdefault("socket", socket)
    if found.get("host", "").startswith("/"):
        found["socket"] = re.sub(r":\d+$", "", found.pop("host"))
    if "socket" in found:
        # MySQL's own URIs put a path in brackets.
        found["socket"] = found["socket"].removeprefix("(").removesuffix(")")
    return found


def _plain(name: str) -> str:
    name = re.sub("[-_]", "", name.lower())
    return _SYNONYMS.get(name, name)


def _of_file(path: Path, group: str) -> dict[str, str]:
    """aiomysql reads such a file too, but passes over its TLS options."""
    file = Parser(strict=False, comment_prefixes=("#", ";", "!"))
    try:
        file.read_string(path.read_text(encoding="utf-8"))
        items = file.items(group)
    except (OSError, UnicodeError, configparser.Error):
        raise UsageError(f"The option file {path} cannot be read, or has no group [{group}].") from None
    # A name that stands alone switches something on.
    return {_plain(name): "true" if value is None else file.get(group, name) for name, value in items}
