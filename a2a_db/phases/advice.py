"""The order of the journey."""

from a2a_db.names import Phase

STEPS = ("expand", "migrate", "contract", "rollback", "downgrade")

_NEXT = {
    None: ("expand", "Take a backup, then run `a2a-db` to expand the schema."),
    Phase.EXPANDED: ("migrate", "Run `a2a-db migrate`, then deploy 1.x in compatibility mode."),
    Phase.COMPAT: (
        "contract",
        "Deploy 1.x in compatibility mode. When no 0.3 instance is left, run `a2a-db check contract`.",
    ),
    Phase.CONTRACTING: ("contract", "Run `a2a-db contract` again to finish, or `a2a-db rollback` to go back."),
    Phase.CONTRACTED: ("contract", "`a2a-db check` says whether the agent still needs a2a_db.conversions."),
    Phase.ROLLING_BACK: ("rollback", "Run `a2a-db rollback` again to finish."),
}


def next_command(phase: Phase | None) -> str:
    return _NEXT[phase][0]


def advice_for(phase: Phase | None) -> str:
    return _NEXT[phase][1]
