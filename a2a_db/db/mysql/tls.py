"""MySQL: the TLS options of the mysql client and of SQLAlchemy, which aiomysql does not take."""

import ssl
from typing import Any

from sqlalchemy import event
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.errors import A2ADBError, UsageError

_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_SYNONYMS = {
    "false": "disabled",
    "disable": "disabled",
    "prefer": "preferred",
    "true": "required",
    "require": "required",
    "verify_full": "verify_identity",
}


def take_options(options: dict[str, str]) -> tuple[ssl.SSLContext | None, bool]:
    """Remove the TLS options. Return the context for them, and whether TLS is a must."""
    given = {name: options.pop(name) for name in list(options) if name.startswith("ssl")}
    authority, certificate, key = (given.pop(name, None) for name in ("ssl_ca", "ssl_cert", "ssl_key"))
    modes = [given.pop(name) for name in ("ssl_mode", "sslmode", "ssl") if name in given]
    by_name = given.pop("ssl_check_hostname", given.pop("ssl_verify_identity", "true")).lower() == "true"
    verify = given.pop("ssl_verify_cert", "").lower() == "true" or authority
    implied = ("verify_identity" if by_name else "verify_ca") if verify else "required" if certificate else "disabled"
    mode = modes[0].lower().replace("-", "_") if modes else implied
    mode = _SYNONYMS.get(mode, mode)
    if given or mode not in _MODES:
        raise UsageError(f"The URL's TLS options are ssl-ca, ssl-cert, ssl-key and ssl-mode ({', '.join(_MODES)}).")
    if mode == "disabled":
        return None, False
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        raise UsageError(f"A TLS file named in the database URL cannot be loaded: {error}.") from None
    # The certificates that the server generates for itself do not pass Python 3.13's strict profile.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "verify_identity"
    if not (mode.startswith("verify") or verify):
        context.verify_mode = ssl.CERT_NONE
    return context, mode != "preferred"


def insist(engine: AsyncEngine) -> None:
    """aiomysql carries on in plain text when the server offers no TLS."""

    @event.listens_for(engine.sync_engine, "connect", insert=True)
    def require_cipher(connection: Any, _: Any) -> None:
        cursor = connection.cursor()
        cursor.execute("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        if not cursor.fetchone()[1]:
            raise A2ADBError("the URL requires TLS, and the server does not offer it")
