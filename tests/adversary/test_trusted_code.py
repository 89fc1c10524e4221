"""docs/trust.md gives the true size of the trusted code. Run this module to write the figures."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/trust.md"
ROW = re.compile(r"^\| ((?:`[\w/]+/`(?: and )?)+) \| ([\d,]+) \|", re.MULTILINE)
KERNEL = "`checker/` and `certs/terms/`"
TRUSTED = {
    KERNEL,
    "`certs/`",
    "`spec_lang/`",
    "`damlsec/lf/`",
    "`damlsec/engine/`",
    "`damlsec/claims/`",
    "`damlsec/verification/`",
}


def files_of(row):
    paths = [path for folder in re.findall("`(.+?)`", row) for path in (ROOT / folder).rglob("*")]
    files = {path for path in paths if path.suffix in (".py", ".lark")}
    return files if row == KERNEL else files - files_of(KERNEL)


def lines_in(row):
    """Those that are not blank."""
    return sum(bool(line.strip()) for path in files_of(row) for line in path.read_text("utf-8").splitlines())


def test_each_trusted_folder_is_listed_with_its_size_to_within_a_twentieth():
    listed = {row: int(size.replace(",", "")) for row, size in ROW.findall(PAGE.read_text("utf-8"))}
    assert listed == pytest.approx({row: lines_in(row) for row in TRUSTED}, rel=0.05), __doc__


def test_the_kernel_and_its_simplifier_stay_small():
    assert lines_in(KERNEL) < 1_500


if __name__ == "__main__":
    page = ROW.sub(lambda row: f"| {row[1]} | {round(lines_in(row[1]), -1):,} |", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
