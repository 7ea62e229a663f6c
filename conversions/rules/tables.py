"""Asking whether a table can be read, without a statement that fails.

A failure would show in the server's log, and on PostgreSQL it would end the transaction of the save that asked.
"""

from sqlalchemy import Connection, Table, inspect, text

_READABLE_COLUMNS = text(
    "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(:name) AND attnum > 0 AND NOT attisdropped"
    " AND has_column_privilege(attrelid, attnum, 'SELECT')"
)


def can_read(connection: Connection, table: Table, *columns: str) -> bool:
    schema = connection.schema_for_object(table)
    if connection.dialect.name == "postgresql":
        quote = connection.dialect.identifier_preparer.quote
        name = ".".join(quote(part) for part in (schema, table.name) if part)
        found = list(connection.scalars(_READABLE_COLUMNS, {"name": name}))
    # On MySQL, `has_table` is such a statement.
    elif table.name in (inspector := inspect(connection)).get_table_names(schema):
        found = [column["name"] for column in inspector.get_columns(table.name, schema)]
    else:
        return False
    return set(found).issuperset(columns)
