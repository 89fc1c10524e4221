"""The error that users can mend."""


class BadInput(Exception):
    """An unreadable or unsupported input. The message is one line that names the cause."""
