"""Certifying and checking a DAR's policy, with the inner prover alone."""

from functools import cache

from certs import certificate
from certs.errors import Rejected
from damlsec.verification.judging import Verification
from damlsec.verification.verdicts import Status
from tests.support.specs import ValuePlan, adopting, certify, check


@cache
def certified(path, spec="", kind=ValuePlan, **request):
    """The certificate of an author who demands and grants `spec` and the draft, and its verification."""
    return certify(spec, path, kind, **request)


def checked(path, made, spec="", kind=ValuePlan, **request):
    """What a verifier makes of a certificate, or of its bytes, who has `spec` and adopts its draft."""
    try:
        made = certificate.read(made if isinstance(made, bytes) else certificate.write(made))
    except Rejected as fault:
        return Verification(Status.REJECTED, (), (str(fault),))
    return check(made, adopting(made, spec), path, kind=kind, **request)


def verdict_of(verification, claim, choice):
    """`choice` is `Module:Template.Choice`, or its end."""
    (found,) = {r.verdict for r in verification.results if r.name == claim and str(r.entry).endswith(choice)}
    return found
