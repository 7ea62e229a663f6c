"""Fernet keys for push configs. One table may hold both plain JSON and tokens."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from a2a_db.errors import UsageError
from a2a_db.formats.notes import Note

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

Key = str | bytes

# A Fernet token starts with its version byte and the high, zero bytes of its time.
TOKEN_PREFIX = b"gAAAA"


def is_token(data: bytes) -> bool:
    return data.startswith(TOKEN_PREFIX)


@lru_cache(maxsize=64)
def cipher(key: Key) -> Fernet:
    from cryptography.fernet import Fernet

    try:
        return Fernet(key)
    except ValueError:
        raise UsageError(
            "An encryption key is not a Fernet key (44 characters of URL-safe base64). "
            "Give the value that the agent passes as encryption_key."
        ) from None


def unseal(data: bytes, keys: Iterable[Key]) -> tuple[bytes, Fernet | None]:
    """Return the JSON in a config's column, and the cipher that it was encrypted with, if any."""
    if not is_token(data):
        return data, None
    from cryptography.fernet import InvalidToken

    for key in keys:
        try:
            return cipher(key).decrypt(data), cipher(key)
        except InvalidToken:
            continue
    raise Note.UNDECRYPTABLE.error()
