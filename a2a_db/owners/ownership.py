"""Who may see a row. The agent's stores and the commands both ask here."""

from typing import Any
from unicodedata import category

from sqlalchemy import ColumnElement, String, and_, func, literal_column, or_

from a2a_db.db.backend import Backend
from a2a_db.errors import UsageError
from a2a_db.names import MAX_OWNER_LENGTH, PLACEHOLDER_OWNER

_PLACEHOLDER = literal_column(f"'{PLACEHOLDER_OWNER}'", String)


def stored_name(caller: str) -> str:
    """The `owner` value for a caller. One whose name is the placeholder must not pass for nobody."""
    return caller + "+" if caller.rstrip("+") == PLACEHOLDER_OWNER else caller


def caller_of(owner: str) -> str:
    """The inverse of `stored_name`."""
    return owner.removesuffix("+") if owner.rstrip("+") == PLACEHOLDER_OWNER else owner


def can_be_owner(name: str) -> bool:
    return len(name) <= MAX_OWNER_LENGTH and not any(category(char) in ("Cc", "Cs") for char in name)


def check_option(option: str, name: str) -> None:
    if not can_be_owner(name):
        raise UsageError(f"{option} takes a name of at most {MAX_OWNER_LENGTH} characters, with no control characters.")


def is_unowned(owner: str | None) -> bool:
    return owner is None or owner == PLACEHOLDER_OWNER


def may_reach(owner: str | None, name: str) -> bool:
    """`reachable_by`, for a row that is already in hand."""
    return owner == name or is_unowned(owner)


def unowned(backend: Backend, owner: ColumnElement[Any]) -> ColumnElement[bool]:
    return or_(owner.is_(None), backend.same_text(owner, _PLACEHOLDER))


def nobody(backend: Backend) -> ColumnElement[Any]:
    """What `exact_owner` is for an unowned row."""
    return backend.exact(_PLACEHOLDER)


def exact_owner(backend: Backend, owner: ColumnElement[Any]) -> ColumnElement[Any]:
    """An owner that is never NULL, and compares exactly."""
    return backend.exact(func.coalesce(owner, _PLACEHOLDER))


def reachable_by(backend: Backend, owner: ColumnElement[Any], name: ColumnElement[Any]) -> ColumnElement[bool]:
    """Rows that a caller may read, change or delete by id: their own, and unowned ones, as on 0.3."""
    return or_(backend.same_text(owner, name), unowned(backend, owner))


def owned_by(backend: Backend, owner: ColumnElement[Any], name: ColumnElement[Any]) -> ColumnElement[bool]:
    """Rows that a caller may list. The plain comparison is there for the index."""
    return and_(owner == name, backend.same_text(owner, name))
