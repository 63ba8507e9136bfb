class BadFile(Exception):
    """The message says where the fault is and what it is, for whoever gave us the file."""


class BadValue(ValueError):
    """The end of a sentence that begins with the value, such as "is not a date"."""
