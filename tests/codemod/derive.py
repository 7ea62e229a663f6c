"""`python -m tests.codemod.derive` rewrites the codemod's record of the two SDKs from the real releases."""

import json
from pathlib import Path

from tests.support.commands import CHECKOUT, run
from tests.support.sdk import OLD, STOCK, sdk_python

RECORD = CHECKOUT / "a2a_db" / "codemod" / "sdk.json"


def whole_sdk(version):
    """The Python of an environment in which every module of that release imports. That of 1.x has a2a-db too."""
    return sdk_python(version, ours=version == STOCK, extra=("a2a-sdk[grpc,signing]", "fastapi"))


def derive():
    script = Path(__file__).with_name("surface.py")
    return {
        side: json.loads(run(whole_sdk(version), script).check().stdout)
        for side, version in (("old", OLD), ("new", STOCK))
    }


def dump(value, depth=0):
    """One line for each module, class or function, so that a new release gives a readable diff."""
    if depth == 3:
        return json.dumps(value)
    entries = (f"{' ' * (depth + 1)}{json.dumps(key)}: {dump(value[key], depth + 1)}" for key in sorted(value))
    return "{\n" + ",\n".join(entries) + f"\n{' ' * depth}}}"


if __name__ == "__main__":
    RECORD.write_text(dump(derive()) + "\n")
