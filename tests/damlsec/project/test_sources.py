import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import BUGGY, FIXED, damlsec, place, refusal

pytestmark = pytest.mark.usefixtures("bank")
DAR, BANK = Path("app/.daml/dist/app-1.dar"), Path("app/daml/Bank.daml")
TWO_MODULES = f"{FIXED}\nmodule Lib.Util {{ val one : Int64 = 1; }}\n"


def build(folder, text, source="daml"):
    """A package whose sources are those that its DAR bundles."""
    dar = place(text, Path(folder, f".daml/dist/{folder}-1.dar"))
    Path(folder, "daml.yaml").write_text(f"name: {folder}\nversion: 1\nsource: {source}\n")
    with zipfile.ZipFile(dar) as archive:
        for name in [name for name in archive.namelist() if name.endswith(".daml")]:
            write(Path(folder, "daml", name.partition("/")[2]), archive.read(name))


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def edit():
    BANK.write_text(BANK.read_text().replace("archive self;", ""))


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        *[("app", name) for name in ("analyze", "certify", "check", "inspect")],
        ("app/daml", "certify"),
        ("app", "analyze .daml/dist/app-1.dar"),
        (".", "analyze app"),
        (".", f"certify {DAR}"),
        (".", "diff fixed.dar app"),
        (".", "replay app found.json"),
    ],
)
def test_a_dar_older_than_its_sources_is_refused(monkeypatch, folder, command):
    build("app", FIXED)
    DAR.with_suffix(".dcert").touch()
    edit()
    monkeypatch.chdir(folder)
    assert "Bank.daml was changed; rebuild it with `daml build`" in refusal(*command.split())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: write("app/daml/New/Mint.daml", b"module New.Mint where"), "New/Mint.daml was added"),
        (lambda: Path("app/daml/Lib/Util.daml").unlink(), "Lib/Util.daml was deleted"),
    ],
)
def test_an_added_or_deleted_module_is_a_change(change, cause):
    build("app", TWO_MODULES)
    change()
    assert cause in refusal("inspect", "app")


def without_sources():
    with zipfile.ZipFile(DAR) as archive:
        kept = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".daml")}
    with zipfile.ZipFile(DAR, "w") as archive:
        for name, data in kept.items():
            archive.writestr(name, data)


HARMLESS = {
    "a Windows checkout": lambda: write(BANK, b"\xef\xbb\xbf" + BANK.read_bytes().replace(b"\n", b"\r\n")),
    "a new time stamp": BANK.touch,
    "an editor's files": lambda: [
        write(f"app/daml/{n}", b"") for n in (".#Bank.daml", "Bank.daml~", ".old/A.daml")
    ],
    "a link that loops": lambda: Path("app/daml/loop").symlink_to("."),
    "no sources at hand": lambda: shutil.rmtree("app/daml"),
    "no sources in the DAR": without_sources,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_changes_no_code_is_not_refused(name):
    build("app", TWO_MODULES)
    HARMLESS[name]()
    assert damlsec("inspect", "app").code == 0


def test_a_source_that_is_a_file_brings_only_what_it_imports():
    build("app", TWO_MODULES, "daml/Lib/Util.daml")
    write("app/daml/Lib/Unused.daml", b"module Lib.Unused where")
    report = damlsec("inspect", "app", "--format", "json").json
    assert report["templates"][0]["choices"][0]["location"]["file"] == "app/daml/Bank.daml"
    edit()
    assert "Bank.daml was changed" in refusal("inspect", "app")


def test_an_old_dar_may_be_judged_on_purpose():
    build("app", FIXED)
    assert damlsec("certify", "app").code == 0
    edit()
    assert damlsec("inspect", shutil.copy(DAR, "app/release.dar")).code == 0
    assert damlsec("check", DAR, "--format", "json").json["status"] == "conditional"
    assert damlsec("diff", DAR, "fixed.dar").code == 0


def test_every_member_of_a_project_is_compared():
    front = "metadata ('front' : '1.0.0')\nmodule Front { val one : Int64 = 1; }"
    build("app", FIXED), build("front", FIXED + front)
    Path("multi-package.yaml").write_text("packages: [front, app]")
    assert damlsec("inspect").code == 0
    edit()
    assert "rebuild it with `daml build --all`" in refusal("inspect")
    build("app", BUGGY.replace("1.0.0", "1.0.1"))
    assert "its dependency bank 1.0.1 was rebuilt" in refusal("inspect")
