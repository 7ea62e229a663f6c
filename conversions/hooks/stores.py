"""What the SDK's two database stores are both given."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from sqlalchemy.exc import IntegrityError, StatementError

from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.mapping import models
from a2a_db.conversions.rules import callers, pairing, stock
from a2a_db.conversions.rules.callers import Origin, Resolver
from a2a_db.conversions.rules.phase import Duties, PhaseLostError
from a2a_db.conversions.rules.state import SENDER, StoreState, settings_of, state_of
from a2a_db.db.registry import backend_for
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError
from a2a_db.formats import V03, V10
from a2a_db.names import Kind

T = TypeVar("T")


def wrap(kind: type[Any], of: Kind) -> Wrapping:
    sdk = Wrapping(kind)

    def set_resolver(store: Any, resolver: Any) -> None:
        store.__dict__["owner_resolver"] = callers.unwrapped(resolver)
        if of is Kind.TASKS:
            pairing.introduce(store)

    kind.owner_resolver = property(lambda store: Resolver(store, store.__dict__["owner_resolver"]), set_resolver)

    @sdk
    async def _ensure_initialized(self: Any) -> None:
        if not self._initialized:
            # What the application saves in its own `initialize` is not the caller's.
            token = callers.saving.set(None)
            try:
                await sdk._ensure_initialized(self)
            finally:
                callers.saving.reset(token)
            if of is Kind.TASKS:
                pairing.introduce(self)
        duties = Duties(settings_of(self).follows_phase, getattr(self, SENDER, False))
        if any(duties) and (state := state_of(self)).phase.is_due:
            if self.core_to_model_conversion and state.phase.pinned is None:
                state.phase.pinned = V03
            await state.phase.keep_up(state.run, duties)

    return sdk


class Call:
    """Surrounds each call of a store. A database error that leaves it quotes no content."""

    __slots__ = ("_store",)

    def __init__(self, store: Any) -> None:
        self._store = store
        # A subclass hides our property if it has a method of that name.
        if type(store.owner_resolver) is not Resolver:
            store.__dict__["owner_resolver"] = Resolver(store, store.owner_resolver)

    def __enter__(self) -> StoreState:
        return state_of(self._store)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not isinstance(error, StatementError):
            return
        backend = backend_for(self._store.engine.dialect)
        trouble = backend.trouble(error)
        # The parameters are the task, and the server's full message may quote it.
        error.hide_parameters = True
        error.args, error.__cause__ = (backend.error_text(error.orig or error),), None
        error.__suppress_context__ = True
        if trouble is Trouble.NOT_EXPANDED and settings_of(self._store).follows_phase:
            name = state_of(self._store).table.name
            raise A2ADBError(
                f"The table {name} is not ready for a2a-sdk 1.x. Run `a2a-db` on this database first."
            ) from error


async def merge(origin: Origin, save: Callable[[], Awaitable[T]]) -> T:
    """Run one of the SDK's own saves."""
    token = callers.saving.set(origin)
    try:
        try:
            return await save()
        except PhaseLostError:
            pass
        except IntegrityError:
            # Another instance may have inserted the row since we looked. Only a stock store can try again unseen.
            if not stock.is_stock(origin.store, state_of(origin.store)):
                raise
        return await save()
    finally:
        callers.saving.reset(token)


def unbound(function: Any) -> Any:
    """The function inside a `functools.partial` that binds only keywords."""
    return function.func if type(function) is partial and not function.args else function


def label_for(store: Any, state: StoreState, writer: Any) -> str | None:
    """The format in which our mapping writes for a store, or None if it has a writer other than our `writer`."""
    if store.core_to_model_conversion:
        return V03 if unbound(store.core_to_model_conversion) is writer else None
    return state.phase.label() if settings_of(store).follows_phase else V10


def claimed_row(row: Any, origin: Origin, state: StoreState) -> Any:
    """The row that a writer made, on the store's model and with its owner claimed."""
    # Before SDK 1.4.1, a conversion function's row would go to the default table.
    row = models.moved(row, state.mapper)
    if (owner := row.__dict__.get("owner")) is not None:
        row.__dict__["owner"] = callers.claim(owner, origin)
    state.phase.pinned = (row.protocol_version or V03) if origin.store.core_to_model_conversion else None
    return row
