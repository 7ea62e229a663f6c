"""Real a2a-sdk releases, each in a cached environment of its own."""

import fcntl
import hashlib
import os
import shutil
import sys

from tests.support.commands import CACHE, CHECKOUT, run
from tests.support.servers.binaries import find

OLD = "0.3.26"
STOCK = "1.4.1"

TEST_TOOLS = ("hypothesis", "pytest", "pytest-asyncio", "pytest-timeout", "pytest-xdist")


def sdk_python(version, *, ours=False, extra=()):
    """The Python of an environment with that release. `ours` adds this checkout and pytest."""
    # uv only warns about an extra that a release does not have.
    extras = "sql,http-server,encryption,db-cli" + ",grpc" * (version == OLD)
    wanted = [f"a2a-sdk[{extras}]=={version}", "uvicorn", "pymysql<1.2.1", *extra]
    identity = [sys.version, sys.base_prefix]
    if ours:
        wanted += [*TEST_TOOLS, "--editable", str(CHECKOUT)]
        identity.append((CHECKOUT / "pyproject.toml").read_text())
    digest = hashlib.sha256(repr([wanted, identity]).encode()).hexdigest()[:12]
    folder = CACHE / "sdk" / f"{version}-{digest}"
    python, complete = folder / "bin" / "python", folder / "complete"

    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            uv = os.environ.get("UV") or find("uv", "uv")
            shutil.rmtree(folder, ignore_errors=True)
            run(uv, "venv", "--no-project", "--python", sys.executable, folder).check()
            run(uv, "pip", "install", "--compile-bytecode", "--python", python, *wanted, cwd=folder).check()
            complete.touch()
    return python


def sdk_cli(version, url, *args, env=None):
    """Runs the SDK's own a2a-db tool."""
    return run(sdk_python(version).with_name("a2a-db"), *args, env={"DATABASE_URL": url, **(env or {})})
