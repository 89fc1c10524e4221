"""The error that users can mend, and the one that only we can."""


class BadInput(Exception):
    """An unreadable or unsupported input. The message is one line that names the cause."""


class InternalError(Exception):
    """A bug in DamlSec. It costs the claim or choice at hand, and nothing that meets one may pass."""
