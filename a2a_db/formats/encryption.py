"""Fernet keys for push configs. One table may hold both plain JSON and tokens."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from a2a_db.errors import UsageError
from a2a_db.formats.notes import Note

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

Key = str | bytes


class Cipher(Protocol):
    """A Fernet, or whatever an application has put in its place."""

    def encrypt(self, data: bytes, /) -> bytes: ...

    def decrypt(self, token: bytes, /) -> bytes: ...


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


def unseal(data: bytes, keys: Iterable[Key]) -> tuple[bytes, Cipher | None]:
    """Return the JSON in a config's column, and the cipher that it was encrypted with, if any."""
    return unseal_with(data, map(cipher, keys)) if is_token(data) else (data, None)


def unseal_with(data: bytes, ciphers: Iterable[Cipher]) -> tuple[bytes, Cipher | None]:
    for candidate in ciphers:
        try:
            return candidate.decrypt(data), candidate
        except _invalid_token():
            continue
    if is_token(data):
        raise Note.UNDECRYPTABLE.error()
    return data, None


def _invalid_token() -> type[Exception]:
    """Most commands never meet a key, and should not wait for this import."""
    from cryptography.fernet import InvalidToken

    return InvalidToken
