"""Keeping the values of the columns that users have added to the SDK's tables."""

from a2a_db.db import bulk
from a2a_db.db.attachments import Attachments
from a2a_db.db.backend import Backend
from a2a_db.db.database import Database
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import Protection, Writer
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.schema import definitions
from a2a_db.schema.layout import Layout


def own_columns(backend: Backend, kind: Kind, table: TableInfo, attached: Attachments) -> list[str]:
    """The user's columns that hold values of their own, as generated ones do not."""
    sdks = definitions.definition(backend, kind, None, kind.value).c
    return [name for name in table.columns if name not in sdks and name not in attached.generated_columns]


async def open_writer(database: Database, layout: Layout, options: BatchOptions) -> Writer:
    protections = {}
    for kind, table in () if options.dry_run else layout.tables.items():
        attached = await bulk.attachments_of(database, table)
        own = own_columns(database.backend, kind, table, attached)
        # An update of events is by task, so the number of rows that it should meet is not known.
        verified = kind is not Kind.EVENTS and (bool(attached.triggers) or attached.triggers_hidden)
        # Most roles cannot see MySQL's triggers, and most tables have none, and no column for one to set.
        protections[table.name] = Protection(own, verified, options.allow_triggers, not (own or attached.triggers))
    return await bulk.open_writer(database, protections)
