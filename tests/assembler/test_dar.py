"""What a DAR holds, what the assembler refuses, and its command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from assembler import AssemblyError, assemble
from assembler.__main__ import main
from damlsec.lf.dar import load_dar, read_dar
from tests.support.fixtures import fixture, fixture_dar

ROOT = Path(__file__).parents[2]
TWO_MODULES = """\
module A { val one : Int = 1; }
{-@ a rule @-}
module B.C {
  val two : Int = A:one + one;
}
"""


def test_locations_point_into_the_bundled_source():
    dar = read_dar(assemble(TWO_MODULES))
    (value,) = (value for name, value in dar.main.values.items() if name.name == "two")
    (text,) = (text for path, text in dar.sources.items() if path.endswith("B/C.daml"))
    at = value.body.location
    assert text.splitlines()[at.line][at.column : at.end_column] == "A:one + one"
    assert value.location.line == 3


def test_a_comment_is_bundled_once():
    assert "".join(read_dar(assemble(TWO_MODULES)).sources.values()).count("{-@ a rule @-}") == 1


def test_the_last_package_is_the_main_one():
    dar = load_dar(fixture_dar("language/upgrade"))
    assert (dar.main.name, dar.main.version) == ("token", "2.0.0")
    assert sorted(p.version for p in dar.packages.values() if p.name == "token") == ["1.0.0", "2.0.0"]


def test_a_name_can_choose_its_package():
    dar = read_dar(
        assemble("""
        metadata ('lib' : '1.0.0') module M { val x : Int = 1; }
        metadata ('lib' : '2.0.0') module M { val x : Text = ""; }
        metadata ('app' : '1.0.0') module App { val old : Int = 'lib-1.0.0':M:x; val new : Text = M:x; }
        """)
    )
    used = {
        name.name: dar.packages[value.body.name.package].version for name, value in dar.main.values.items()
    }
    assert used == {"old": "1.0.0", "new": "2.0.0"}


def test_a_package_can_keep_an_lf_version_of_its_own():
    source = """
        metadata ('api' : '1.0.0') lf 1.15 module Api { val lf : (Int, Int) = (1, 2); }
        metadata ('app' : '1.0.0') module App { val pair : (Int, Int) = lf; }
        """
    versions = {
        package.name: str(package.lf) for package in read_dar(assemble(source, "1.17")).packages.values()
    }
    assert versions == {"prelude": "1.15", "api": "1.15", "app": "1.17"}
    with pytest.raises(AssemblyError, match=r"line 3: .*cannot use api-1\.0\.0"):
        assemble(source, "1.14")
    with pytest.raises(AssemblyError, match=r"line 2: .*cannot share a DAR"):
        assemble(source, "2.1")


@pytest.mark.parametrize(
    ("definition", "lf", "message"),
    [
        ("val x : Int = 1 +;", "2.1", "syntax error"),
        ("val x : Int = 1.0;", "2.1", "expected INT64, found (NUMERIC"),
        ("val x : Int = y;", "2.1", "unknown value y"),
        ("val x : Thing = 1;", "2.1", "unknown type Thing"),
        ("val x : Int = 1; val x : Int = 2;", "2.1", "x is defined twice"),
        ("val x : Int = (1, 2)._3;", "2.1", "has no field _3"),
        ("val x : Int = let f = \\r -> r.a in 1;", "2.1", "cannot infer"),
        ('val x : Text = "a" + "b";', "2.1", "+ does not apply to TEXT"),
        ("val x : Decimal = 0.00000000001;", "2.1", "is no Numeric 10"),
        ("val x : Int = 9223372036854775808;", "2.1", "is no Int64"),
        ("val x : Date = 2021-02-30;", "2.1", "bad literal"),
        ("record R = { a : Int }; val x : R = R {};", "2.1", "has the fields a"),
        ("record R a = { a : a }; val x (r : R) : Int = r.a;", "2.1", "takes 1 type arguments"),
        ("val x : Update () = archive (1 : Int);", "2.1", "expected (CONTRACT_ID"),
        ("val x : Update Bool = ledger_time_lt 2020-01-01T00:00:00Z;", "1.17", "has no ledger_time_lt"),
        ("val x : Update () = try (pure ()) catch _ -> None;", "1.13", "has no try_catch"),
        ("template T { p : Party } where { key @Party this.p (\\k -> [k]); };", "2.1", "has no key"),
    ],
)
def test_an_error_names_its_cause_and_line(definition, lf, message):
    with pytest.raises(AssemblyError, match=rf"^line 2: .*{re.escape(message)}"):
        assemble(f"module M {{\n{definition}\n}}", lf)


def test_the_command_gives_the_same_bytes_under_any_hash_seed(tmp_path):
    name, output = "language/interfaces", tmp_path / "out.dar"
    command = [sys.executable, "-m", "assembler", fixture(name).path, "-o", output, "--lf", "2.2"]
    for seed in "12":
        subprocess.run(command, check=True, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed})
        assert output.read_bytes() == fixture_dar(name, "2.2").read_bytes()


def test_the_command_writes_nothing_on_an_error(tmp_path):
    (tmp_path / "bad.lf").write_text("module M { val x : Int = y; }")
    result = CliRunner().invoke(main, [str(tmp_path / "bad.lf"), "-o", str(tmp_path / "out.dar")])
    assert result.exit_code == 1
    assert "line 1: unknown value y" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["bad.lf"]


def test_the_manual_s_example_assembles():
    (source,) = re.findall(r"```lf\n(.*?)```", (ROOT / "docs/fixtures.md").read_text("utf-8"), re.DOTALL)
    (template,) = read_dar(assemble(source)).main.templates.values()
    assert sorted(template.choices) == ["Archive", "Split"]
