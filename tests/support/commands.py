"""Child processes that run to their end, and the places that they share."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path.home() / ".cache" / "a2a-db"

# The developer's own database and key must never reach a test, and imports are slow without bytecode.
WITHHELD = ("DATABASE_URL", "DATABASE_URL_FILE", "A2A_DB_ENCRYPTION_KEY", "PYTHONDONTWRITEBYTECODE")


def child_environment(extra=None):
    return {name: value for name, value in os.environ.items() if name not in WITHHELD} | dict(extra or {})


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr

    def check(self):
        if self.code:
            raise RuntimeError(f"exit {self.code}\n{self.output}")
        return self


def run(*command, env=None, input=None, **options):
    if "stdin" not in options:
        options["input"] = input or ""
    done = subprocess.run(
        [str(word) for word in command],
        env=child_environment(env),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    return Result(done.returncode, done.stdout, done.stderr)
