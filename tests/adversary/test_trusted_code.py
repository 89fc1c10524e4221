"""docs/trust.md gives the true size of the trusted code. Run this module to write the figures."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/trust.md"
ROW = re.compile(r"^\| `([\w/]+)/` \| ([\d,]+) \|", re.MULTILINE)
TRUSTED = {
    "checker",
    "certs",
    "spec_lang",
    "damlsec/lf",
    "damlsec/engine",
    "damlsec/claims",
    "damlsec/verification",
}


def lines_in(folder):
    """Those that are not blank."""
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".lark")]
    return sum(bool(line.strip()) for path in files for line in path.read_text("utf-8").splitlines())


def test_each_trusted_folder_is_listed_with_its_size_to_within_a_twentieth():
    listed = {folder: int(size.replace(",", "")) for folder, size in ROW.findall(PAGE.read_text("utf-8"))}
    assert listed == pytest.approx({folder: lines_in(folder) for folder in TRUSTED}, rel=0.05), __doc__


def test_the_kernel_stays_small():
    assert lines_in("checker") < 1_500


if __name__ == "__main__":
    page = ROW.sub(lambda row: f"| `{row[1]}/` | {round(lines_in(row[1]), -1):,} |", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
