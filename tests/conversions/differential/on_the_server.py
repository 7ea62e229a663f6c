"""What an application has added to the table."""


async def a_column_that_counts_rows(bench):
    if bench.dialect not in ("mysql", "mariadb"):
        return
    await bench.sql("ALTER TABLE tasks ADD COLUMN number INT AUTO_INCREMENT UNIQUE")
    await bench.converse(bench.tasks())
    bench.note(await bench.sql("SELECT number FROM tasks"))
    await bench.sql("ALTER TABLE tasks DROP COLUMN number")


async def a_column_that_only_the_application_can_fill(bench):
    if bench.dialect == "sqlite":
        return
    store = bench.tasks()
    await store.save(bench.task(), bench.alice)
    await bench.sql(
        "ALTER TABLE tasks ADD COLUMN tenant VARCHAR(9) NOT NULL DEFAULT 'red'",
        "ALTER TABLE tasks ALTER tenant DROP DEFAULT",
    )
    await bench.converse(store)
    await bench.sql("ALTER TABLE tasks DROP COLUMN tenant")


async def a_trigger_that_counts_new_tasks(bench):
    count = "INSERT INTO counted VALUES (NEW.id)"
    trigger = "CREATE TRIGGER counting BEFORE INSERT ON tasks FOR EACH ROW"
    create = {
        "postgresql": (
            f"CREATE OR REPLACE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {count}; RETURN NEW; END'",
            f"{trigger} EXECUTE FUNCTION note()",
        ),
        "sqlite": (f"{trigger} BEGIN {count}; END",),
    }.get(bench.dialect, (f"{trigger} {count}",))
    await bench.sql("CREATE TABLE counted (id VARCHAR(36))", *create)
    await bench.converse(bench.tasks())
    bench.note(await bench.sql("SELECT id FROM counted ORDER BY id"))
    await bench.sql("DROP TRIGGER counting" + " ON tasks" * (bench.dialect == "postgresql"), "DROP TABLE counted")


async def a_second_unique_key(bench):
    await bench.sql("CREATE UNIQUE INDEX one_a_context ON tasks (context_id)")
    await bench.converse(bench.tasks())
    await bench.sql("DROP INDEX one_a_context" + " ON tasks" * (bench.dialect in ("mysql", "mariadb")))


async def a_row_that_someone_deletes_between_two_saves(bench):
    store = bench.tasks()
    await bench.converse(store)
    await bench.sql("DELETE FROM tasks")
    await bench.converse(store)
