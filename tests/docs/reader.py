"""Follows a page as its reader would: each `console`, `python` and `sql` block, in order.

Three things differ from the page: the database, the agent's URL, and a short quiet period.
"""

import ast
import asyncio
import inspect
import os
import pty
import re
import shlex
import sys

import httpx
from a2a.server.context import ServerCallContext

from tests.docs import pages
from tests.support.commands import run

_VARYING = [
    (r"PostgreSQL at \S+/\w+", "DATABASE"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME"),
    (r"[\d.]+ s\b", "SECONDS"),
    (r"a2a-sdk [\d.]+", "SDK"),
    (r"\s+", " "),
]


def _steady(text):
    for pattern, name in _VARYING:
        text = re.sub(pattern, name, text)
    return text.strip()


class Reader:
    def __init__(self, database, folder, agents, key):
        self.database, self.folder, self.agents, self.key = database, folder, agents, key

    async def follow(self, page, start=None, *, until=None):
        shown = pages.part(page, start, until=until)
        blocks = re.findall(r"^```(console|python|sql)\n(.*?)^```", shown, re.M | re.S)
        assert blocks
        for language, text in blocks:
            if language == "python":
                await self._run_python(text)
            elif language == "sql":
                self.database.run_script(text)
            else:
                for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    await asyncio.to_thread(self._run_command, *exchange.splitlines())

    def _run_command(self, line, *expected):
        for named, real in self.agents.items():
            line = line.replace(named, real)
        program, *args = shlex.split(line, comments=True)
        assert program == "a2a-db"
        if {"contract", "rollback", "check"} & set(args) and "--quiet-period" not in args:
            args += ["--quiet-period", "0.1"]
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n")
        environment = {"DATABASE_URL": self.database.url, "A2A_DB_ENCRYPTION_KEY": self.key}
        result = run(sys.executable, "-m", "a2a_db", *args, env=environment, stdin=terminal, cwd=self.folder)
        os.close(keyboard)
        os.close(terminal)
        assert result.code == (int(line[-1]) if "# exit" in line else 0), f"{line}\n{result.output}"
        for text in expected:
            assert _steady(text.removesuffix("...")) in _steady(result.output), f"{line}\n{result.output}"

    async def _run_python(self, text):
        names = {"engine": self.database.engine(), "key": self.key, "httpx_client": httpx.AsyncClient()}
        outcome = eval(compile(text, "page", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.isawaitable(outcome):
            await outcome
        context = ServerCallContext()
        if store := names.get("task_store"):
            task = await store.get("task-0", context)
            assert task.history
            await store.save(task, context)
        if store := names.get("config_store"):
            assert len(await store.get_info("task-0", context)) == 1
