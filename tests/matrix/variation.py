"""One way in which a server, a role or a table differs from the stock one."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

POSTGRESQL, MYSQL, MARIADB, SQLITE = ("postgresql",), ("mysql",), ("mariadb",), ("sqlite",)
MYSQLS = (*MYSQL, *MARIADB)
ALL = (*POSTGRESQL, *MYSQLS, *SQLITE)


@dataclass(frozen=True)
class Variation:
    name: str
    engines: tuple
    # Statements to run once, on the tables that 0.3 has filled.
    prepare: tuple = ()
    # A context manager around each command. It takes the database and its URL, and may give another URL.
    around: Callable = lambda database, url: nullcontext(url)
    # A pattern for the cause, if a command may refuse.
    refusal: str | None = None
    # A query whose answer the journey must leave as it is.
    kept: str | None = None
    # Whether the SDK's stock model can read such a table.
    suits_the_sdk: bool = True
    # For a server of its own: its settings, and its class if that is not the engine's usual one.
    server_settings: dict = field(default_factory=dict)
    server_class: type | None = None

    @property
    def needs_own_server(self):
        return bool(self.server_settings or self.server_class)
