"""PostgreSQL: what a URL asks for, as libpq's keywords. The URL comes first, then the service, then the environment."""

import configparser
import os
import ssl
from pathlib import Path

from sqlalchemy import URL

from a2a_db.db import urls
from a2a_db.errors import UsageError

# asyncpg reads the other variables itself. These it overlooks, or they bear on a decision here.
_VARIABLES = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "options": "PGOPTIONS",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
    "sslmode": "PGSSLMODE",
    "requiressl": "PGREQUIRESSL",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcrldir": "PGSSLCRLDIR",
    "channel_binding": "PGCHANNELBINDING",
    "gssencmode": "PGGSSENCMODE",
    "require_auth": "PGREQUIREAUTH",
    "requirepeer": "PGREQUIREPEER",
}
_SYNONYMS = {
    "database": "dbname",
    "ApplicationName": "application_name",
    "connectTimeout": "connect_timeout",
    "loginTimeout": "connect_timeout",
    "channelBinding": "channel_binding",
    "gssEncMode": "gssencmode",
    "requireAuth": "require_auth",
    "sslNegotiation": "sslnegotiation",
}
_TLS_KEYWORDS = (
    *("sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcrl", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
)
# These tune other clients and their pools. asyncpg would send them to the server as settings.
_NOT_OURS = (
    *("keepalives", "tcp_user_timeout", "load_balance_hosts", "fallback_application_name", "client_encoding"),
    *("gssencmode", "gssdelegation", "sslcompression", "sslsni", "sslcertmode", "uselibpqcompat"),
    *("pgbouncer", "connection_limit", "pool_", "socket_timeout", "max_connection_", "max_idle_", "supa", "workaround"),
    *("prepared_statement_", "statement_cache_size", "schema"),
)
_PROTECTIONS_THE_DRIVER_LACKS = ("require_auth", "requirepeer", "sslcrldir")
_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_MODE_SYNONYMS = {"true": "require", "1": "require", "no-verify": "require", "false": "disable", "0": "disable"}
_SERVER_TYPES = {"primary": "primary", "master": "primary", "secondary": "standby", "slave": "standby"}


def keywords(url: URL) -> dict[str, str]:
    given = _of_url(url)
    service = given.pop("service", None) or os.environ.get("PGSERVICE")
    environment = {name: value for name, variable in _VARIABLES.items() if (value := os.environ.get(variable))}
    found = {**environment, **(_of_service(service) if service else {}), **given}
    if address := found.pop("hostaddr", None):
        found["host"] = address
    if server_type := _SERVER_TYPES.get(found.get("targetServerType", "")):
        found["target_session_attrs"] = server_type
    if "," in found.get("currentSchema", ""):
        found["search_path"] = found["currentSchema"]
    _settle_tls(found)
    if unmet := [name for name in found if _cannot_honour(name, found[name])]:
        raise UsageError(
            f"The driver cannot honour {unmet[0]}, and will not connect with less than is asked for. "
            "Leave it out, and use sslmode=verify-full with sslrootcert, sslcert and sslkey."
        )
    # JDBC's names have capitals, and none of libpq's has.
    return {name: value for name, value in found.items() if name.islower() and not name.startswith(_NOT_OURS)}


def _of_url(url: URL) -> dict[str, str]:
    parts = {"host": url.host, "port": url.port, "user": url.username, "password": url.password, "dbname": url.database}
    found = {name: str(value) for name, value in parts.items() if value}
    for name, values in url.normalized_query.items():
        # SQLAlchemy repeats `host` for several servers, where libpq has commas.
        found[_SYNONYMS.get(name, name)] = ",".join(values) if name == "host" else values[-1]
    if asked := [_mode(found.pop(name)) for name in ("sslmode", "ssl-mode", "sslMode", "ssl") if name in found]:
        # To JDBC, a bare ssl=true means a verified server.
        verified = urls.is_jdbc(url) and asked == ["require"] and "ssl" in url.query
        found["sslmode"] = "verify-full" if verified else max(asked, key=_MODES.index)
        if verified and "sslfactory" not in found:
            found.setdefault("sslrootcert", "system")
    return found


def _of_service(name: str) -> dict[str, str]:
    """asyncpg reads neither PGSERVICE nor all of a service's keywords, and passes over a service that is missing."""
    files = [Path(os.environ.get("PGSERVICEFILE") or "~/.pg_service.conf").expanduser()]
    files.append(Path(os.environ.get("PGSYSCONFDIR") or "/etc/postgresql-common") / "pg_service.conf")
    for file in files:
        services = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
        try:
            services.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeError):
            raise UsageError(
                f"The service file {file} cannot be parsed. It takes [NAME] and KEY=VALUE lines."
            ) from None
        if services.has_section(name):
            return {key: value for key, value in services[name].items() if value}
    raise UsageError(f"The service {name!r} is defined in neither {files[0]} nor {files[1]}.")


def _mode(text: str) -> str:
    mode = text.lower().replace("_", "-")
    if (mode := _MODE_SYNONYMS.get(mode, mode)) not in _MODES:
        raise UsageError(f"sslmode must be one of {', '.join(_MODES)}.")
    return mode


def _settle_tls(found: dict[str, str]) -> None:
    """Leave the strongest mode that any option asks for."""
    asked = [_mode(found["sslmode"])] if "sslmode" in found else []
    if found.pop("requiressl", None) == "1":
        asked.append("require")
    if "sslcert" in found and "sslkey" not in found and "sslaccept" in found:
        # To Prisma, sslcert is the authority's certificate.
        found["sslrootcert"] = found.pop("sslcert")
    accepts, binding = found.pop("sslaccept", None), found.pop("channel_binding", None)
    if accepts == "accept_invalid_certs":
        asked.append("require")
    # The driver has no channel binding. Verifying the server keeps out the same man in the middle.
    elif accepts is not None or binding == "require":
        found.setdefault("sslrootcert", "system")
        asked.append("verify-full")
    factory = found.pop("sslfactory", "")
    if factory.endswith(".NonValidatingFactory"):
        asked = ["require"]
    elif factory:
        found.setdefault("sslrootcert", "system")
    if found.get("sslrootcert") == "system":
        # As in libpq: anyone can have a certificate from a public authority, so the name must match too.
        asked.append("verify-full")
        found["sslrootcert"] = _system_authorities()
    if asked:
        found["sslmode"] = max(asked, key=_MODES.index)


def _system_authorities() -> str:
    if not (file := ssl.get_default_verify_paths().cafile):
        raise UsageError("This system has no file of trusted authorities. Name one with sslrootcert or SSL_CERT_FILE.")
    return file


def _cannot_honour(name: str, value: str) -> bool:
    unknown_tls = name.lower().startswith("ssl") and name not in _TLS_KEYWORDS and not name.startswith(_NOT_OURS)
    return unknown_tls or name in _PROTECTIONS_THE_DRIVER_LACKS or (name, value) == ("gssencmode", "require")
