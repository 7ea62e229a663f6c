"""PostgreSQL: the error codes that mean something to us, by the driver's names for them."""

from asyncpg import exceptions as errors

from a2a_db.db.trouble import Trouble

_MEANINGS = {
    Trouble.BUSY: (
        *(errors.LockNotAvailableError, errors.DeadlockDetectedError, errors.SerializationError),
        errors.QueryCanceledError,
        # Someone else has just made the same thing.
        *(errors.DuplicateTableError, errors.DuplicateColumnError, errors.DuplicateObjectError),
        errors.UniqueViolationError,
    ),
    Trouble.DISCONNECTED: (
        *(errors.AdminShutdownError, errors.CrashShutdownError, errors.CannotConnectNowError),
        *(errors.IdleInTransactionSessionTimeoutError, errors.IdleSessionTimeoutError, errors.TransactionTimeoutError),
        *(errors.PostgresConnectionError, errors.ClientCannotConnectError, errors.ConnectionDoesNotExistError),
        *(errors.ConnectionRejectionError, errors.ConnectionFailureError, errors.TooManyConnectionsError),
        # PgBouncer gives this code to all its own errors.
        errors.ProtocolViolationError,
    ),
    Trouble.READ_ONLY: (errors.ReadOnlySQLTransactionError,),
    Trouble.NOT_EXPANDED: (errors.UndefinedColumnError, errors.UndefinedTableError),
    Trouble.DENIED: (errors.InsufficientPrivilegeError,),
}
TROUBLES = {error.sqlstate: trouble for trouble, kinds in _MEANINGS.items() for error in kinds}

CONNECTION_LOST: str = errors.ConnectionFailureError.sqlstate
NO_SUCH_STATEMENT: str = errors.InvalidSQLStatementNameError.sqlstate
TIMED_OUT = (errors.QueryCanceledError.sqlstate, errors.TransactionTimeoutError.sqlstate)
