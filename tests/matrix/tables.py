"""What people have done to the SDK's tables."""

from tests.matrix.variation import ALL, MARIADB, MYSQL, MYSQLS, POSTGRESQL, SQLITE, Variation

COLUMNS = "id, context_id, kind, status, artifacts, history, metadata"
STAMP = "ALTER TABLE tasks ADD COLUMN touched TIMESTAMP NULL DEFAULT '2020-01-02 03:04:05'"
STAMPS = "SELECT id, touched FROM tasks ORDER BY id"
PLPGSQL = "CREATE FUNCTION mine() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {} END $$"
BEFORE_UPDATE = "CREATE TRIGGER mine BEFORE UPDATE ON tasks FOR EACH ROW"


def table(name, engines, *statements, **more):
    return Variation(name, engines, statements, **more)


def retyped(type_name):
    columns = ("status", "artifacts", "history", "metadata")
    return "ALTER TABLE tasks " + ", ".join(
        f"ALTER {c} TYPE {type_name} USING CAST({c} AS {type_name})" for c in columns
    )


def remade(*statements):
    """The rows move to the table that the statements make."""
    copy = f"INSERT INTO tasks ({COLUMNS}) SELECT {COLUMNS} FROM former"
    return "ALTER TABLE tasks RENAME TO former", *statements, copy, "DROP TABLE former"


TABLES = [
    table("a column of the user's", ALL, STAMP, kept=STAMPS),
    table("a column with an odd name", (*POSTGRESQL, *SQLITE), 'ALTER TABLE tasks ADD COLUMN "My: 100%" TEXT'),
    table("a column with an odd name", MYSQLS, "ALTER TABLE tasks ADD COLUMN `My: 100%` TEXT"),
    table("a view", ALL, "CREATE VIEW contexts AS SELECT id, context_id FROM tasks"),
    table(
        "a table that refers to tasks",
        ALL,
        "CREATE TABLE notes (task VARCHAR(36), FOREIGN KEY (task) REFERENCES tasks (id) ON DELETE CASCADE)",
        "INSERT INTO notes SELECT id FROM tasks",
        kept="SELECT task FROM notes ORDER BY task",
    ),
    table("jsonb content", POSTGRESQL, retyped("jsonb")),
    table("text content", POSTGRESQL, retyped("text"), suits_the_sdk=False),
    table("uuid ids", POSTGRESQL, "ALTER TABLE tasks ALTER id TYPE uuid USING CAST(id AS uuid)", refusal="uuid"),
    table("text ids", POSTGRESQL, "ALTER TABLE tasks ALTER id TYPE text"),
    table("an ICU collation", POSTGRESQL, 'ALTER TABLE tasks ALTER id TYPE varchar(36) COLLATE "und-x-icu"'),
    table("an unlogged table", POSTGRESQL, "ALTER TABLE tasks SET UNLOGGED"),
    table("a full replica identity", POSTGRESQL, "ALTER TABLE tasks REPLICA IDENTITY FULL"),
    table("a half-empty heap", POSTGRESQL, "ALTER TABLE tasks SET (fillfactor = 40)", "VACUUM FULL tasks"),
    table("an identity column", POSTGRESQL, "ALTER TABLE tasks ADD n bigint GENERATED ALWAYS AS IDENTITY"),
    table(
        "hash partitions",
        POSTGRESQL,
        *remade(
            "CREATE TABLE tasks (LIKE former, PRIMARY KEY (id)) PARTITION BY HASH (id)",
            *(f"CREATE TABLE part{n} PARTITION OF tasks FOR VALUES WITH (MODULUS 3, REMAINDER {n})" for n in range(3)),
        ),
    ),
    table(
        "a trigger that stamps rows",
        POSTGRESQL,
        *(STAMP, PLPGSQL.format("NEW.touched = now(); RETURN NEW;"), f"{BEFORE_UPDATE} EXECUTE FUNCTION mine()"),
        refusal="sets touched",
        kept=STAMPS,
    ),
    table(
        "a trigger that suppresses updates",
        POSTGRESQL,
        *(PLPGSQL.format("RETURN NULL;"), f"{BEFORE_UPDATE} EXECUTE FUNCTION mine()"),
        refusal="suppress",
    ),
    table(
        "a trigger against redundant updates",
        POSTGRESQL,
        f"{BEFORE_UPDATE} EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    ),
    table("a rule", POSTGRESQL, "CREATE RULE told AS ON UPDATE TO tasks DO ALSO NOTIFY tasks", refusal="rule told"),
    table("ON UPDATE CURRENT_TIMESTAMP", MYSQLS, f"{STAMP} ON UPDATE CURRENT_TIMESTAMP", kept=STAMPS),
    table(
        "a trigger that stamps rows",
        MYSQLS,
        *(STAMP, f"{BEFORE_UPDATE} SET NEW.touched = NOW()"),
        refusal="trigger",
        kept=STAMPS,
    ),
    table(
        "an AUTO_INCREMENT column", MYSQLS, "ALTER TABLE tasks ADD n BIGINT AUTO_INCREMENT UNIQUE", refusal="AUTO_INC"
    ),
    table("an invisible column", MYSQLS, "ALTER TABLE tasks ADD hidden INT DEFAULT 7 INVISIBLE"),
    table("MyISAM", MYSQLS, "ALTER TABLE tasks ENGINE = MyISAM", refusal="InnoDB"),
    table("compressed rows", MYSQLS, "ALTER TABLE tasks ROW_FORMAT = COMPRESSED"),
    table("compact rows", MYSQLS, "ALTER TABLE tasks ROW_FORMAT = COMPACT"),
    table("latin1 ids", MYSQLS, "ALTER TABLE tasks MODIFY id VARCHAR(36) CHARACTER SET latin1"),
    table("binary ids", MYSQLS, "ALTER TABLE tasks MODIFY id VARBINARY(36)", refusal="varbinary"),
    table("key partitions", MYSQLS, "ALTER TABLE tasks PARTITION BY KEY (id) PARTITIONS 3"),
    table("a full-text index", MYSQLS, "ALTER TABLE tasks ADD FULLTEXT (context_id)", refusal="(?i)full.?text"),
    table(
        "an indexed virtual column",
        MYSQLS,
        "ALTER TABLE tasks ADD channel VARCHAR(40) AS (json_unquote(json_extract(metadata, '$.channel'))) VIRTUAL",
        "CREATE INDEX by_channel ON tasks (channel)",
        refusal="(?i)virtual",
    ),
    table("longtext content", MYSQL, "ALTER TABLE tasks MODIFY history LONGTEXT", refusal="longtext"),
    table("system versioning", MARIADB, "ALTER TABLE tasks ADD SYSTEM VERSIONING", refusal="(?i)versioning"),
    table(
        "no rowids",
        SQLITE,
        *remade(
            "CREATE TABLE tasks (id VARCHAR(36) PRIMARY KEY, context_id VARCHAR(36), kind VARCHAR(16),"
            " status JSON, artifacts JSON, history JSON, metadata JSON) WITHOUT ROWID"
        ),
    ),
    table("a generated column", SQLITE, "ALTER TABLE tasks ADD state AS (json_extract(status, '$.state'))"),
    table(
        "a trigger that stamps rows",
        SQLITE,
        STAMP,
        "CREATE TRIGGER mine AFTER UPDATE ON tasks BEGIN UPDATE tasks SET touched = datetime() WHERE id = NEW.id; END",
        refusal="sets touched",
        kept=STAMPS,
    ),
]
