"""Fuzzes the certificate reader and the checker behind it, on a package whose `supply` is false.

The first byte picks the part to replace, so that compression and digests do not stop every mutation.
"""

import zlib
from dataclasses import replace

from certs import certificate
from certs.certificate import MAGIC
from tests.adversary.test_forgeries import relabelled
from tests.fuzz.runner import main
from tests.support.certifying import certified, checked
from tests.support.fixtures import dar_of, fixture
from tests.support.specs import draft_of, rows

RIGHT, WRONG = (dar_of(fixture(f"loops/split_{name}").source) for name in ("right", "wrong"))
POLICY = draft_of(RIGHT).spec.text
FORGED = relabelled(certified(RIGHT, POLICY)[0], WRONG)
PROOF = max(rows(FORGED), key=lambda record: len(record.hints))
RUN = next(record.run for record in rows(certified(WRONG, POLICY)[0]) if record.run)


def with_record(**changes):
    return replace(FORGED, records=(PROOF._replace(**changes).record(),))


LAYERS = [
    bytes,
    lambda data: MAGIC + zlib.compress(data),
    lambda data: with_record(hints=data),
    lambda data: with_record(hints=b"", proof=data),
    lambda data: with_record(proof=b"", run=data.decode(errors="replace")),
]


def read(data):
    if data:
        results = checked(WRONG, LAYERS[data[0] % len(LAYERS)](data[1:])).results
        wrong = [r for r in results if r.name == PROOF.claim and PROOF.choice.endswith(str(r.entry))]
        assert all(result.verdict in ("unknown", "violated") for result in wrong), "a false claim passes"


def seeds():
    assert checked(WRONG, with_record()).status == "rejected", "the forged record is not even looked at"
    whole = certificate.write(FORGED)
    parts = whole, zlib.decompress(whole[len(MAGIC) :]), PROOF.hints, PROOF.proof, RUN.encode()
    return [bytes([layer]) + part for layer, part in enumerate(parts)]


if __name__ == "__main__":
    instrumented = ("certs.certificate", "certs.proofs", "checker", "damlsec.claims.hints")
    main(
        read,
        seeds(),
        (),
        (*instrumented, "damlsec.engine.commands.codec", "damlsec.engine.commands.scenarios"),
    )
