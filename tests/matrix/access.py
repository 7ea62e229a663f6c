"""Roles and poolers."""

from contextlib import contextmanager

from tests.matrix.variation import MYSQLS, POSTGRESQL, Variation

TABLES = "tasks, push_notification_configs"
DOCUMENTED = "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, LOCK TABLES"
OWN_TABLES = ("ALTER TABLE tasks OWNER TO {user}", "ALTER TABLE push_notification_configs OWNER TO {user}")
ON_SCHEMA = "GRANT USAGE, CREATE ON SCHEMA public TO {user}"


def role(name, engines, *grants, **more):
    urls = {}

    @contextmanager
    def around(database, url):
        if database.name not in urls:
            urls[database.name] = database.server.create_user(database, *grants).url
        yield urls[database.name]

    return Variation(f"a role {name}", engines, around=around, **more)


def pgbouncer(**settings):
    def around(database, url):
        return database.server.pgbouncer(database, **settings)

    return Variation(" ".join(["PgBouncer", *(f"{k}={v}" for k, v in settings.items())]), POSTGRESQL, around=around)


ACCESS = [
    role("that owns the tables", POSTGRESQL, *OWN_TABLES, ON_SCHEMA),
    role("with three connections", POSTGRESQL, *OWN_TABLES, ON_SCHEMA, "ALTER ROLE {user} CONNECTION LIMIT 3"),
    role(
        "with no temporary tables", POSTGRESQL, *OWN_TABLES, ON_SCHEMA, "REVOKE TEMP ON DATABASE {database} FROM PUBLIC"
    ),
    role("that cannot create tables", POSTGRESQL, *OWN_TABLES, refusal="GRANT USAGE, CREATE"),
    role("that only reads and writes", POSTGRESQL, f"GRANT ALL ON {TABLES} TO {{user}}", ON_SCHEMA, refusal="GRANT"),
    role(
        "under forced row-level security",
        POSTGRESQL,
        *(*OWN_TABLES, ON_SCHEMA, "ALTER TABLE tasks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"),
        refusal="BYPASSRLS",
    ),
    pgbouncer(),
    pgbouncer(pool_mode="session"),
    pgbouncer(default_pool_size=3, server_reset_query_always=1),
    role("with the documented grants", MYSQLS, f"GRANT {DOCUMENTED} ON {{database}}.* TO {{user}}"),
    role("with all on the database", MYSQLS, "GRANT ALL ON {database}.* TO {user}"),
    role(
        "that cannot alter", MYSQLS, "GRANT SELECT, INSERT, UPDATE, DELETE ON {database}.* TO {user}", refusal="GRANT"
    ),
    role(
        "with three connections",
        MYSQLS,
        *(f"GRANT {DOCUMENTED} ON {{database}}.* TO {{user}}", "ALTER USER {user} WITH MAX_USER_CONNECTIONS 3"),
    ),
]
