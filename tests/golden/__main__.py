"""Writes the golden certificate of this release and its specs: `python -m tests.golden`.

Do so once for each release, and keep the earlier ones. A new format also gets a DAR and a certificate.
"""

from dataclasses import replace
from pathlib import Path

from assembler import assemble
from certs import certificate
from certs.digests import digest
from certs.terms import le
from damlsec.claims import hints
from damlsec.prover.decide import Effort, prove
from damlsec.prover.induction import hint_writer
from damlsec.verification.plan import Plan
from damlsec.version import VERSION
from tests.support.certifying import certified
from tests.support.induction import TRUE_GOAL, induction, sums

HERE = Path(__file__).parent


def fixed_record():
    """Its goal comes from no package, so only a change of format can make it stale."""
    hinted = hint_writer.write(TRUE_GOAL, induction(lambda k: le(*sums(k))))
    proof = prove(hints.read(TRUE_GOAL, hinted)[1], Effort(solvers=False))
    return certificate.Proof("", "fixed", digest(TRUE_GOAL), hints=hinted, steps=proof.data)


if __name__ == "__main__":
    dar = HERE / f"format-{certificate.FORMAT}.dar"
    if not dar.exists():
        dar.write_bytes(assemble((HERE / "token.lf").read_text("utf-8"), "2.1", "token"))
    made, verification = certified(dar, (HERE / "token.spec").read_text("utf-8"), Plan)
    assert verification.status == "accepted"
    golden = replace(made, generator="golden", records=(*made.records, fixed_record()))
    (HERE / f"release-{VERSION}.dcert").write_bytes(certificate.write(golden))
    (HERE / f"release-{VERSION}.spec").write_text("\n".join([each.text for each in made.specs]), "utf-8")
    if not dar.with_suffix(".dcert").exists():
        dar.with_suffix(".dcert").write_bytes(certificate.write(golden))
