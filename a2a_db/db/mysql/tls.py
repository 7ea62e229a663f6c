"""MySQL: the TLS options of the mysql and mariadb clients, PyMySQL, JDBC, Prisma, and the Go and Node drivers."""

import re
import ssl
from enum import IntEnum

from a2a_db.errors import UsageError


class Mode(IntEnum):
    DISABLED = 0
    PREFERRED = 1
    REQUIRED = 2
    VERIFY_CA = 3
    VERIFY_IDENTITY = 4


_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_NAMED = {
    **{mode.name.lower().replace("_", ""): mode for mode in Mode},
    **dict.fromkeys((*_NO, "disable"), Mode.DISABLED),
    **dict.fromkeys((*_YES, "require", "trust", "skipverify"), Mode.REQUIRED),
    "prefer": Mode.PREFERRED,
    "verifyfull": Mode.VERIFY_IDENTITY,
}


def _switch(on: Mode | None, off: Mode | None = None) -> dict[str, Mode | None]:
    return {**dict.fromkeys(_YES, on), **dict.fromkeys(_NO, off)}


# The least that each value of each option asks for.
_ASKS: dict[str, dict[str, Mode | None]] = {
    "sslmode": {**_NAMED},
    "ssl": {**_NAMED, "rejectunauthorizedtrue": Mode.VERIFY_IDENTITY, "rejectunauthorizedfalse": Mode.REQUIRED},
    "tls": {**_NAMED, **_switch(Mode.VERIFY_IDENTITY, Mode.DISABLED)},
    "sslaccept": {"strict": Mode.VERIFY_IDENTITY, "acceptinvalidcerts": Mode.REQUIRED},
    "usessl": _switch(Mode.REQUIRED, Mode.DISABLED),
    "requiressl": _switch(Mode.REQUIRED),
    "skipssl": _switch(Mode.DISABLED),
    "ssldisabled": _switch(Mode.DISABLED),
    "sslverifycert": {**_switch(Mode.VERIFY_CA), "required": Mode.VERIFY_CA, "optional": Mode.VERIFY_CA, "none": None},
    "verifyservercertificate": _switch(Mode.VERIFY_CA),
    "sslverifyidentity": _switch(Mode.VERIFY_IDENTITY),
    "sslverifyservercert": _switch(Mode.VERIFY_IDENTITY),
    "sslcheckhostname": _switch(Mode.VERIFY_IDENTITY, Mode.REQUIRED),
    "trustservercertificate": _switch(None, Mode.VERIFY_CA),
}
_AUTHORITIES = ("sslca", "sslrootcert", "serversslcert")
_VERSIONS = ("tlsversion", "tlsversions", "enabledtlsprotocols")
_DETAILS = (*_AUTHORITIES, *_VERSIONS, "sslcapath", "sslcert", "sslkey", "sslkeypassword", "sslcipher", "sslcrl")
_ABOUT_TLS = re.compile("ssl|tls|certificate|truststore|keystore")
_HELP = f"ssl-ca, ssl-cert, ssl-key and ssl-mode ({', '.join(mode.name for mode in Mode)})"


def settle(options: dict[str, str]) -> tuple[ssl.SSLContext | None, bool]:
    """The context for the strongest mode that any option asks for, and whether TLS is a must."""
    given = {name: value for name, value in options.items() if _ABOUT_TLS.search(name)}
    if given.keys() - {*_ASKS, *_DETAILS}:
        raise UsageError(f"The database URL has a TLS option that cannot be honoured. Use {_HELP}.")
    if "sslaccept" in given and "sslcert" in given and "sslkey" not in given:
        # To Prisma, sslcert is the authority's certificate.
        given["sslca"] = given.pop("sslcert")
    mode = _mode(given)
    if mode is Mode.DISABLED:
        return None, False
    try:
        return _context(given, mode), mode >= Mode.REQUIRED
    except OSError as error:
        raise UsageError(f"A TLS file or cipher named in the database URL cannot be loaded: {error}.") from None


def _mode(given: dict[str, str]) -> Mode:
    try:
        asks = {name: _ASKS[name][re.sub(r"[\W_]", "", given[name].lower())] for name in given.keys() & _ASKS.keys()}
    except KeyError:
        raise UsageError(f"A TLS option in the database URL has a value that is not known. Use {_HELP}.") from None
    asked = [mode for mode in asks.values() if mode is not None]
    if asked and max(asked) is Mode.DISABLED:
        return Mode.DISABLED
    if given.keys() & {*_AUTHORITIES, "sslcapath", "sslcrl"}:
        # The name is checked too, unless an option says how far to verify.
        by_name = not given.keys() & {"sslmode", "ssl", "sslverifyidentity", "sslcheckhostname", "sslaccept"}
        asked.append(Mode.VERIFY_IDENTITY if by_name else Mode.VERIFY_CA)
    elif given.keys() & _DETAILS:
        asked.append(Mode.REQUIRED)
    return max(asked, default=Mode.PREFERRED)


def _context(given: dict[str, str], mode: Mode) -> ssl.SSLContext:
    # Not the default context: certificates that a server generates for itself fail Python 3.13's strict profile.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode is Mode.VERIFY_IDENTITY
    authority = next((given[name] for name in _AUTHORITIES if given.get(name, "system") != "system"), None)
    if mode < Mode.VERIFY_CA:
        context.verify_mode = ssl.CERT_NONE
    elif authority or "sslcapath" in given:
        context.load_verify_locations(authority, given.get("sslcapath"))
    else:
        context.load_default_certs()
    if "sslcrl" in given:
        context.load_verify_locations(given["sslcrl"])
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
    if "sslcert" in given:
        context.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslkeypassword", ""))
    if "sslcipher" in given:
        context.set_ciphers(given["sslcipher"])
    versions = "".join(given.get(name, "") for name in _VERSIONS)
    if "1.3" in versions and "1.2" not in versions:
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    return context
