"""Certifying and checking a DAR through the library, with the inner prover alone."""

from functools import cache

from certs import certificate
from certs.certificate import SpecText
from certs.errors import Rejected
from damlsec.prover.attempts import Limits
from damlsec.prover.certification import make_certificate
from damlsec.verification.judging import Verification, verify
from damlsec.verification.plan import Plan, Request
from damlsec.verification.verdicts import Status
from tests.support.specs import session_of


class ValuePlan(Plan):
    """Only the required claims, which is quicker."""

    def claims(self, entry):
        return [claim for claim in super().claims(entry) if claim.required or claim.by_author]


def _texts(spec):
    return (SpecText("test.spec", spec),) if spec else ()


@cache
def certified(path, spec="", kind=ValuePlan, **request):
    """The certificate of an author who demands and grants `spec`, and its verification."""
    plan = kind(session_of(path), Request(specs=_texts(spec), **request), _texts(spec))
    data, verification = make_certificate(plan, Limits(solvers=False))
    return certificate.read(data), verification


def checked(path, made, spec="", kind=ValuePlan, **request):
    """What a verifier with `spec` makes of a certificate, or of its bytes."""
    try:
        made = certificate.read(made if isinstance(made, bytes) else certificate.write(made))
    except Rejected as fault:
        return Verification(Status.REJECTED, (), (str(fault),))
    return verify(kind(session_of(path), Request(specs=_texts(spec), **request), made.specs), made)


def verdict_of(verification, claim, choice):
    """`choice` is `Module:Template.Choice`, or its end."""
    (found,) = {r.verdict for r in verification.results if r.name == claim and str(r.entry).endswith(choice)}
    return found
