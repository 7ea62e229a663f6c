"""The errors that a2a-db expects. Each message names a cause and a remedy, and holds no secret."""


class A2ADBError(Exception):
    """A command failed."""

    exit_code = 1


class UsageError(A2ADBError):
    """The arguments cannot be acted on."""

    exit_code = 2


class NotSafeError(A2ADBError):
    """A gate refused."""

    exit_code = 3


class BusyError(A2ADBError):
    """Another session is in the way. Retried until the deadline."""


class UnreadableRowError(A2ADBError, ValueError):
    """One row cannot be converted. A ValueError, which the SDK's push config store logs and skips."""

    def __init__(self, note: str, message: str) -> None:
        super().__init__(message)
        self.note = note


class UnreachableError(A2ADBError):
    """The database does not answer, or does not exist."""


class PhaseChangedError(NotSafeError):
    """A run found that another has moved the phase against it."""

    def __init__(self, job: str, phase: object) -> None:
        now = getattr(phase, "value", "not recorded")
        super().__init__(f"Stopped {job}: another run has moved the phase, which is now {now}. See `a2a-db status`.")
