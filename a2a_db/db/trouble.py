"""What an error of a driver means to us, on any engine."""

from enum import Enum, auto


class Trouble(Enum):
    BUSY = auto()
    DISCONNECTED = auto()
    READ_ONLY = auto()
    NOT_EXPANDED = auto()
    DENIED = auto()
