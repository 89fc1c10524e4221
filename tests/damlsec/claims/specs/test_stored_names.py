"""A spec of release 0.1.0 may use, as a name of its own, any word that has since become the language's."""

import pytest

import damlsec
from damlsec.claims.declarations import _RESERVED
from damlsec.claims.specs.functions import FUNCTIONS
from tests.support.fixtures import dar_of

KEYWORDS = """after allows alone also anyone as at burns can changes choices contracts debts disclosed does
effects ends from given held keyed maintained makes mints most moves nobody observed other others overdrafts
own plus policy power reaches regroups shown shows signed spends unchecked uniquely uses via within"""
WORDS = sorted({*KEYWORDS.split(), *FUNCTIONS} - _RESERVED)
COUNTER = """module M { template T { p : Party, n : Int64 } where {
  signatories [this.p];
  choice Up {}, controllers [this.p] to create { this with n = this.n + 1 };
}; }"""


@pytest.mark.parametrize(
    "use",
    [
        "def {word}(x) = x + 1\nrule {word} on M:T.Up ensures this.n + 1 == {word}(this.n)",
        "def {word} = 1\nrule r_{word} on M:T.Up ensures forall c in created(M:T). c.n == this.n + {word}",
        "rule {word} on M:T.Up ensures forall {word} in created(M:T). {word}.n == this.n + 1",
    ],
)
def test_a_newer_word_is_still_a_name(use, tmp_path):
    (spec := tmp_path / "old.spec").write_text(
        "\n".join(f"{use.format(word=word)} or this.n == -{n}" for n, word in enumerate(WORDS))
    )
    report = damlsec.certify(damlsec.load(dar_of(COUNTER)), damlsec.Options(specs=[spec], jobs=1)).report
    assert [row.verdict for row in report.claims if row.origin == "verifier"] == ["proved"] * len(WORDS)
