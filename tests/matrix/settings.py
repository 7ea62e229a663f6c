"""Settings of servers and databases."""

from contextlib import contextmanager

from tests.matrix.variation import MARIADB, MYSQL, MYSQLS, POSTGRESQL, SQLITE, Variation
from tests.support.servers.postgresql import NewPostgreSQL


def postgresql(name, value, **more):
    @contextmanager
    def around(database, url):
        database.server.sql(f"ALTER DATABASE {database} SET {name} = {value}")
        try:
            yield url
        finally:
            database.server.sql(f"ALTER DATABASE {database} RESET {name}")

    return Variation(f"{name}={value}", POSTGRESQL, around=around, **more)


def mysql(name, value, engines=MYSQLS, **more):
    @contextmanager
    def around(database, url):
        # This session began before the change, and so is not affected by it.
        with database.server.session() as session:
            session.sql(f"SET @before = @@GLOBAL.{name}")
            session.sql(f"SET GLOBAL {name} = {value}")
            try:
                yield url
            finally:
                session.sql(f"SET GLOBAL {name} = @before")

    return Variation(f"{name}={value}", engines, around=around, **more)


def at_start(engines, name, value, **more):
    return Variation(f"--{name}={value}", engines, server_settings={name: value}, **more)


SETTINGS = [
    postgresql("statement_timeout", "'500ms'"),
    postgresql("lock_timeout", "'1ms'"),
    postgresql("idle_in_transaction_session_timeout", "'200ms'"),
    postgresql("idle_session_timeout", "'300ms'"),
    postgresql("default_transaction_isolation", "'serializable'"),
    postgresql("default_transaction_isolation", "'repeatable read'"),
    postgresql("default_transaction_read_only", "on", refusal="read-only"),
    postgresql("standard_conforming_strings", "off"),
    postgresql("timezone", "'Asia/Kathmandu'"),
    postgresql("datestyle", "'German, DMY'"),
    postgresql("bytea_output", "escape"),
    postgresql("client_encoding", "latin1"),
    postgresql("search_path", "nowhere, public"),
    postgresql("enable_tidscan", "off"),
    postgresql("enable_indexscan", "off"),
    postgresql("plan_cache_mode", "force_generic_plan"),
    postgresql("quote_all_identifiers", "on"),
    postgresql("array_nulls", "off"),
    postgresql("transform_null_equals", "on"),
    postgresql("synchronous_commit", "off"),
    postgresql("work_mem", "'64kB'"),
    postgresql("session_replication_role", "replica"),
    postgresql("transaction_timeout", "'2s'", server_class=NewPostgreSQL),
    at_start(POSTGRESQL, "wal_level", "logical"),
    mysql("autocommit", 0),
    mysql("sql_mode", "''"),
    mysql("sql_mode", "'NO_BACKSLASH_ESCAPES'"),
    mysql("sql_mode", "'ANSI_QUOTES'"),
    mysql("sql_mode", "'ANSI'"),
    mysql("sql_mode", "'TRADITIONAL,ONLY_FULL_GROUP_BY,HIGH_NOT_PRECEDENCE'"),
    mysql("sql_mode", "'EMPTY_STRING_IS_NULL'", MARIADB),
    mysql("sql_mode", "'ORACLE'", MARIADB),
    mysql("sql_safe_updates", 1),
    mysql("sql_select_limit", 5),
    mysql("max_join_size", 10),
    mysql("completion_type", "'CHAIN'"),
    mysql("time_zone", "'+05:45'"),
    mysql("group_concat_max_len", 4),
    mysql("max_allowed_packet", 2**20),
    mysql("wait_timeout", 1),
    mysql("optimizer_switch", "'derived_merge=off,index_condition_pushdown=off'"),
    mysql("default_storage_engine", "'MyISAM'"),
    mysql("character_set_server", "'latin1'"),
    mysql("explicit_defaults_for_timestamp", 0),
    mysql("auto_increment_increment", 3),
    mysql("binlog_format", "'STATEMENT'", refusal="binlog_format"),
    mysql("binlog_format", "'MIXED'"),
    mysql("binlog_row_image", "'MINIMAL'"),
    mysql("transaction_isolation", "'SERIALIZABLE'", MYSQL),
    mysql("tx_isolation", "'SERIALIZABLE'", MARIADB),
    mysql("max_execution_time", 300, MYSQL),
    mysql("max_statement_time", 0.3, MARIADB),
    mysql("sql_require_primary_key", 1, MYSQL),
    mysql("sql_generate_invisible_primary_key", 1, MYSQL),
    mysql("enforce_gtid_consistency", "'ON'", MYSQL),
    mysql("super_read_only", 1, MYSQL, refusal="read.only", server_settings={"skip-log-bin": "ON"}),
    mysql("innodb_snapshot_isolation", 1, MARIADB),
    at_start(MARIADB, "lower-case-table-names", 1),
    at_start(MYSQL, "performance-schema", "OFF"),
    Variation("journal_mode=wal", SQLITE, ("PRAGMA journal_mode = wal",)),
    Variation("auto_vacuum=full", SQLITE, ("PRAGMA auto_vacuum = full", "VACUUM")),
    Variation("page_size=512", SQLITE, ("PRAGMA page_size = 512", "VACUUM")),
]
