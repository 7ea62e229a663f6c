"""Settings for a process that is ours alone: the command line, and a batch helper."""

import atexit
import gc


def collect_rarely() -> None:
    """Imports and parsed rows make many objects and few cycles, so the default collector only costs time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
