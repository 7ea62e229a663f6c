"""The first release, installed from this clone's history."""

import os
from functools import cache

from tests.support import sdk
from tests.support.commands import CACHE, CHECKOUT, run

COMMIT = "45c3f9c"


def git(*args):
    if run("git", "cat-file", "-e", f"{COMMIT}^{{commit}}", cwd=CHECKOUT).code:
        raise RuntimeError(f"These tests need the commit {COMMIT}. In a shallow clone, run `git fetch --unshallow`.")
    return run("git", *args, cwd=CHECKOUT).check().stdout


def page(name):
    return git("show", f"{COMMIT}:docs/{name}")


@cache
def python():
    archive = CACHE / f"a2a-db-{COMMIT}.tar.gz"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = archive.with_suffix(f".{os.getpid()}")
        git("archive", "--format=tar.gz", "--prefix=a2a-db/", f"--output={draft}", COMMIT)
        draft.replace(archive)
    return sdk.sdk_python(sdk.STOCK, extra=[f"a2a-db @ {archive.as_uri()}"])
