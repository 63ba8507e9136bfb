"""How an outside system can let us down. The messages are safe for staff and logs."""


class BackendError(Exception):
    pass


class Rejected(BackendError):
    """It answered, and certainly did nothing. Asking again will not help."""


class NoAnswer(BackendError):
    """It may or may not have acted."""
