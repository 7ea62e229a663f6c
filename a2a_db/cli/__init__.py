"""The command line. A command imports the library only when it runs, so that `--help` is instant."""

from a2a_db import process
from a2a_db.cli import check, cleanup, codemod, convert, demo, history, originals, owners, schema, status
from a2a_db.cli.root import root

for command in (
    schema.expand,
    convert.migrate,
    convert.contract,
    convert.rollback,
    schema.downgrade,
    cleanup.cleanup,
    status.status,
    check.check,
    history.history,
    codemod.codemod,
    schema.current,
    owners.owners,
    originals.originals,
    schema.upgrade,
    demo.demo,
):
    root.add_command(command)


def main() -> None:
    process.collect_rarely()
    root(prog_name="a2a-db")
