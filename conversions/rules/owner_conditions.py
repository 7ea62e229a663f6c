"""Who reaches which rows. Where a statement compares an owner with a claim, that one condition is replaced.

- A look-up or delete by id also finds an unowned task. A list never does.
- A push config follows its task: once that is owned, only the owner's configs are read or called.
"""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any

from a2a.server import models
from sqlalchemy import (
    BinaryExpression,
    BindParameter,
    Boolean,
    ColumnElement,
    Select,
    Subquery,
    case,
    event,
    false,
    or_,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import ORMExecuteState, Session
from sqlalchemy.sql import operators
from sqlalchemy.sql.visitors import InternalTraversal

from a2a_db.conversions.rules.callers import THE_AGENT, Claim
from a2a_db.conversions.rules.pairing import Pairing, TaskTables, task_owner
from a2a_db.conversions.rules.state import settings_of, state_of
from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.names import Kind
from a2a_db.owners import ownership

Condition = ColumnElement[bool]

# Set during a list, to the rows that could not be read. A look-up by id is then for a page token, and stays narrow.
listing = ContextVar[list[str] | None]("a2a_db.listing", default=None)

_VERSIONS = getattr(models, "TaskVersionMixin", ())


def config_condition(
    backend: Backend, tasks: TaskTables, set_by: Any, label: Any, task_id: Any, name: Any = None
) -> Condition:
    """The configs of a task that the caller `name` may read or delete, or with no name, that are sent its updates."""
    # 0.3 inserts a config with no label, and its owner is then only the column's default.
    from_v03 = label.is_(None)
    if not tasks.tables:
        if name is None:
            return true()
        return or_(ownership.reachable_by(backend, set_by, name), *[from_v03] * tasks.shared)
    nobody, setter = ownership.nobody(backend), ownership.exact_owner(backend, set_by)
    owner = task_owner(backend, tasks.tables, task_id, nobody)
    if name is None:
        return or_(from_v03, setter == nobody, owner.in_([setter, nobody]))
    own = setter.in_([backend.exact(name), nobody])
    return case((nobody, own), (backend.exact(name), own | from_v03), value=owner, else_=false()) == true()


@event.listens_for(Session, "do_orm_execute", insert=True)
def _replace_owner_conditions(execution: ORMExecuteState) -> None:
    mapper = execution.bind_mapper
    if mapper is not None and "owner" in mapper.columns:
        statement = _rewritten(execution.statement, execution)
        if statement is not execution.statement:
            execution.statement = statement
            if not execution.is_select and not execution.session.identity_map:
                # The ORM cannot work our condition out in Python, and would ask the server which rows it means.
                execution.update_execution_options(synchronize_session=False)


def _rewritten(statement: Any, execution: ORMExecuteState) -> Any:
    """A copy with the owner conditions replaced, or the statement itself if it holds no claim."""
    terms = list(_terms(getattr(statement, "_where_criteria", ())))
    compared = {term.left.name: term for term in terms if _is_equality(term)}
    claimed = next((term for term in compared.values() if type(term.right.value) is Claim), None)
    if claimed is not None:
        condition = _condition(claimed, compared, execution)
        if condition is not claimed:
            statement = statement._generate()
            statement._where_criteria = tuple(condition if term is claimed else term for term in terms)
        return statement
    # A count of what another statement finds.
    match getattr(statement, "_from_obj", ()):
        case (Subquery(element=Select() as inner) as source,) if not terms and _only_counts(statement):
            if (rewritten := _rewritten(inner, execution)) is not inner:
                statement = statement._generate()
                statement._from_obj = (rewritten.subquery(source.name),)
    return statement


def _only_counts(statement: Select[Any]) -> bool:
    return not any(column._from_objects for column in statement.selected_columns)


def _condition(term: Any, compared: dict[str, Any], execution: ORMExecuteState) -> Any:
    column, name, (store, context, _) = term.left, term.right, term.right.value.origin
    state = state_of(store)
    mapper: Any = execution.bind_mapper
    if not (mapper.base_mapper is state.mapper.base_mapper or issubclass(mapper.class_, _VERSIONS)):
        return term
    key = compared.get("id" if "id" in column.table.c and "task_id" not in column.table.c else "task_id")
    if column.name != "owner" and not (term is key and context is THE_AGENT):
        return term
    if key is None or listing.get() is not None:
        return _Deferred(ownership.owned_by, (column, name))

    if not settings_of(store).enforce_owners or (context is THE_AGENT and state.kind is Kind.TASKS):
        condition: Condition = true()
    elif state.kind is Kind.TASKS:
        condition = _Deferred(ownership.reachable_by, (column, name))
    else:
        pairing = state.part(Pairing)
        if not pairing.is_current:
            pairing.update(state.connection(execution.session), store)
        c, caller = column.table.c, () if context is THE_AGENT else (name,)
        condition = _Deferred(config_condition, (c.owner, c.protocol_version, key.right, *caller), pairing.tasks)
    return term & condition if term is key else condition


class _Deferred(ColumnElement[bool]):
    """`build(backend, *constants, *operands)`, built only when its statement is compiled, which SQLAlchemy caches."""

    type = Boolean()
    _is_implicitly_boolean = True
    _traverse_internals = [  # noqa: RUF012
        ("build", InternalTraversal.dp_plain_obj),
        ("operands", InternalTraversal.dp_clauseelement_tuple),
        ("constants", InternalTraversal.dp_plain_obj),
    ]

    def __init__(self, build: Callable[..., Condition], operands: tuple[Any, ...], *constants: Hashable) -> None:
        self.build, self.operands, self.constants = build, operands, constants

    def self_group(self, against: Any = None) -> Any:
        return self


@compiles(_Deferred)
def _compile(element: _Deferred, compiler: Any, **options: Any) -> str:
    condition = element.build(backend_for(compiler.dialect), *element.constants, *element.operands)
    return f"({compiler.process(condition, **options)})"


def _terms(clauses: Any) -> Iterator[Any]:
    """The conditions that must all hold."""
    for clause in clauses:
        if getattr(clause, "operator", None) is operators.and_:
            yield from _terms(clause.clauses)
        else:
            yield clause


def _is_equality(term: Any) -> bool:
    """Whether a term is `column = value`."""
    return (
        isinstance(term, BinaryExpression)
        and term.operator is operators.eq
        and isinstance(term.right, BindParameter)
        and getattr(term.left, "table", None) is not None
    )
