"""The one way in which reading or checking a certificate fails."""


class Rejected(Exception):
    """A certificate or a proof is malformed, past a limit, or does not show what it should."""
