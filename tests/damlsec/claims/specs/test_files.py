import subprocess
import sys
from types import SimpleNamespace

import pytest

from damlsec.claims.specs.comments import source_specs
from damlsec.claims.specs.files import load_specs
from damlsec.errors import BadInput
from damlsec.report.spec_review import check_file, unless
from tests.support.fixtures import EXAMPLES
from tests.support.specs import certify, plan_of, verdicts

RULE = "-- Café\nrule r on Till.Restock\n  requires arg.count > 0 -- why\n  ensures result > 0\n"


def written(folder, name, text, encoding="utf-8"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    "saved", [RULE.replace("\n", "\r\n"), RULE.replace("\n", "\r"), "\ufeff" + RULE, RULE.replace("  ", "\t")]
)
def test_line_ends_a_byte_order_mark_and_tabs_read_the_same(tmp_path, saved):
    (clean,), (other,) = (
        plan_of(s).verifiers.rules for s in (RULE, load_specs([written(tmp_path, "a", saved)]))
    )
    assert (other.identity, other.text) == (clean.identity, clean.text)
    assert unless(other.text) == ["arg.count > 0"]


def test_what_cannot_be_read_is_named(tmp_path):
    with pytest.raises(BadInput, match="not UTF-8"):
        load_specs([written(tmp_path, "a.spec", RULE, "utf-16")])
    with pytest.raises(BadInput, match="No such file"):
        load_specs([tmp_path / "b.spec"])
    with pytest.raises(BadInput, match=r"c\.spec:1:8: there is no such file"):
        load_specs([written(tmp_path, "c.spec", 'import "d.spec"')])
    with pytest.raises(BadInput, match="holds only `bind` lines"):
        load_specs([], [written(tmp_path, "firm.bind", "waive supply on every choice")])


def test_imports_are_resolved_once_and_may_be_circular(tmp_path):
    written(tmp_path, "lib/words.spec", 'import "../main.spec" def least = 0')
    main = written(
        tmp_path, "main.spec", 'import "lib/words.spec"\nrule r on Till.Sell ensures this.takings >= least'
    )
    loaded = load_specs([main, main])
    assert [spec.name for spec in loaded] == ["words.spec", "main.spec"]
    assert verdicts(certify(loaded)[1]) == {"r": "proved"}


def test_the_shipped_spec_goes_by_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (direct,) = load_specs(["token-standard.spec"])
    assert load_specs([written(tmp_path, "mine.spec", 'import "token-standard.spec"')])[0] == direct
    assert "12 rules" in check_file("token-standard.spec")[0]


def test_comments_in_sources_keep_their_positions():
    source = (
        'module M where\r\nquote = \'"\'\r\nx = "{-@ no @-}" -- {-@ no @-}\r\n{- plain -}\r\n'
        "  {-@ rule r on Till.Sell\r\n      ensures this.takings >= 0 @-} {-@ rule s on Till.Sel succeeds @-}"
    )
    found = source_specs(SimpleNamespace(sources={"pkg/M.daml": source, "pkg/N.daml": "module N where"}))
    with pytest.raises(BadInput, match=r"M\.daml:6:51: there is no choice Sel"):
        plan_of(found)


def test_a_file_over_roles_is_checked_with_no_dar(tmp_path):
    path = EXAMPLES / "roles" / "holdings.spec"
    assert len(check_file(path)) == 1
    with pytest.raises(BadInput, match="did you mean issuer"):
        check_file(written(tmp_path, "typo.spec", path.read_text().replace("new.issuer", "new.isuer")))


def test_the_parser_loads_only_when_there_is_a_spec():
    code = "import sys, damlsec.verification.plan; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=EXAMPLES.parent).returncode == 0
