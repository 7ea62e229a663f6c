"""The SDK's chain of revisions, through Alembic."""

import io
from functools import cache
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from a2a_db.errors import UsageError
from a2a_db.schema.definitions import Additions

BASE = "base"


def _config() -> Config:
    # The URL never goes in here: Alembic would take its percent signs for interpolation.
    config = Config(output_buffer=io.StringIO())
    config.set_main_option("script_location", str(files("a2a_db.migrations")).replace("%", "%%"))
    return config


@cache
def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(_config())


@cache
def chain() -> list[str]:
    """`base`, then every revision, oldest first."""
    return [BASE, *reversed([script.revision for script in _scripts().walk_revisions()])]


def newest(stamps: list[str]) -> str:
    """The latest of the known revisions among `stamps`."""
    return max((stamp for stamp in stamps if stamp in chain()), key=chain().index, default=BASE)


def unknown(stamps: list[str]) -> list[str]:
    return [stamp for stamp in stamps if stamp not in chain()]


def resolve(name: str, current: str = BASE) -> str:
    """Resolve `head`, `base`, an id or its start, or a step such as `-1`, `+1` or `head-1`."""
    start, sign, steps = name.partition("-" if "-" in name else "+")
    try:
        script = _scripts().get_revision(start or current)
        position = chain().index(script.revision if script else BASE) + (int(sign + steps) if sign else 0)
    except (CommandError, ValueError, AssertionError):
        position = -1
    if not name or not 0 <= position < len(chain()):
        raise UsageError(f"There is no revision {name!r} from {current}. The revisions are {', '.join(chain())}.")
    return chain()[position]


def between(start: str, end: str) -> Additions:
    """What the revisions from `start` to `end` add or, going down, take away."""
    config, additions = _config(), Additions()
    config.attributes["additions"] = additions
    if start != end:
        upwards = chain().index(start) < chain().index(end)
        (command.upgrade if upwards else command.downgrade)(config, f"{start}:{end}", sql=True)
    return additions
