"""Progress on stderr: a bar on a terminal, and a plain line now and then in a log."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_INTERVAL = 10.0


class _Display:
    def __init__(self, job: str, done: int) -> None:
        self.job = job
        self._first, self._started = done, time.monotonic()
        self._logged = self._started
        self.bar: Progress | None = None

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        rate = (done - self._first) / max(now - self._started, 1e-3)
        left = time.strftime("%H:%M:%S", time.gmtime(min((total - done) / rate, 86399))) if rate > 0 else "--:--:--"
        text = f"{done:,} of {total:,} rows, {rate:,.0f} a second, {left} left"
        if not sys.stderr.isatty():
            if now - self._logged >= _LOG_INTERVAL:
                self._logged = now
                click.echo(f"{self.job}: {text}", err=True)
        elif now - self._started > 0.3:
            self.bar = self.bar or self._open_bar()
            self.bar.update(self.bar.task_ids[0], completed=done, total=total, text=text, refresh=True)

    def _open_bar(self) -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        bar = Progress(
            self.job,
            BarColumn(20),
            "{task.fields[text]}",
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
        )
        bar.add_task(self.job, text="")
        bar.start()
        return bar


_display: _Display | None = None


def show(job: str, done: int, total: int) -> None:
    global _display
    if _display is None or _display.job != job:
        close()
        _display = _Display(job, done)
    _display.update(done, total)


def close() -> None:
    """Take the bar off the screen, as before any other output."""
    if _display and _display.bar:
        _display.bar.stop()
        _display.bar = None
