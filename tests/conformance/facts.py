"""What the upstream engines do, as LF text with its outcome. The outcomes come from upstream's tests
and source, never from this evaluator."""

from dataclasses import dataclass

from tests.oracle.plain import plain

LF1, LF2, BOTH = ("1.15",), ("2.3",), ("1.15", "2.3")


@dataclass(frozen=True)
class Fails:
    """`cause` names a `Cause`. `detail` is the message, where it matters."""

    cause: str
    detail: str | None = None


@dataclass(frozen=True)
class Fact:
    """`outcome` is a `Fails`, or a value as `tests.oracle.plain` writes it.

    The rest is for Updates. `given` is an Update whose result the code sees as `id`. It is tried in
    the same transaction and in an earlier one. `tree` is what the code does, and `prefer` the
    version of a package that the submitter prefers.
    """

    code: str
    outcome: object
    versions: tuple = BOTH
    given: str | None = None
    tree: str | None = None
    protocol: int = 34
    prefer: str | None = None


def aborts(message):
    return Fails("ERROR", message)


OVERFLOW, REFUSED, ZERO = Fails("OVERFLOW"), Fails("BAD_OPERAND"), Fails("DIVISION_BY_ZERO")


def cases(topics):
    return [
        (topic, number, lf)
        for topic, facts in topics.items()
        for number, fact in enumerate(facts)
        for lf in fact.versions
    ]


def outcome_of(ok, value, failures, fact):
    """An outcome of the evaluator, in as much detail as the fact gives."""
    if ok:
        return plain(value)
    (failure,) = failures
    return Fails(failure.cause.name, getattr(fact.outcome, "detail", None) and failure.detail)
