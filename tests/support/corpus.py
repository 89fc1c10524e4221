"""Real DARs from public repositories. `python -m tests.support.corpus` downloads them."""

from __future__ import annotations

import argparse
import csv
import hashlib
import os
import sys
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

from damlsec.lf.dar import load_dar
from damlsec.lf.limits import ARCHIVE_BYTES
from damlsec.lf.syntax import Dar

LISTING = Path(__file__).parents[1] / "corpus.tsv"
GITHUB = "https://raw.githubusercontent.com"


class Entry(NamedTuple):
    """A row of the listing. `path` is within the repository."""

    file: str
    set: str
    lf: str
    package_id: str
    repository: str
    commit: str
    path: str
    sha256: str
    repository_licence: str


def corpus_folder() -> Path:
    return Path(os.environ.get("DAMLSEC_CORPUS") or "~/.cache/damlsec/corpus").expanduser()


@cache
def corpus_entries(*sets: str) -> tuple[Entry, ...]:
    """The rows in these sets: small, production, history, scripts, language, refused. By default, all."""
    with LISTING.open(encoding="utf-8", newline="") as listing:
        entries = [Entry(**row) for row in csv.DictReader(listing, delimiter="\t")]
    if unknown := set(sets) - {entry.set for entry in entries}:
        raise LookupError(f"the corpus has no set {min(unknown)}")
    return tuple(entry for entry in entries if not sets or entry.set in sets)


def corpus_names(*sets: str) -> list[str]:
    """File names to parametrize a test with, whether or not the files are present."""
    return [entry.file for entry in corpus_entries(*sets)]


def corpus_entry(prefix: str) -> Entry:
    """The one DAR whose name starts so. `splice-amulet-0.1.1` does not also match 0.1.10."""
    found = [entry for entry in corpus_entries() if entry.file.startswith(prefix)]
    found = [entry for entry in found if entry.file.startswith(f"{prefix}-")] or found
    if len(found) != 1:
        raise LookupError(f"{len(found)} DARs of the corpus start with {prefix!r}")
    return found[0]


def corpus_path(prefix: str) -> Path:
    """Skips the calling test if the file is absent."""
    path = corpus_folder() / corpus_entry(prefix).file
    if not path.is_file():
        import pytest

        pytest.skip(f"{path} is absent: run `python -m tests.support.corpus`")
    return path


def corpus_dar(prefix: str) -> Dar:
    return load_dar(corpus_path(prefix))


def download(entry: Entry, folder: Path, server: str) -> None:
    target = folder / entry.file
    if target.is_file() and hashlib.sha256(target.read_bytes()).hexdigest() == entry.sha256:
        return
    with urlopen(f"{server}/{entry.repository}/{entry.commit}/{quote(entry.path)}", timeout=60) as response:
        data = response.read(ARCHIVE_BYTES)
    if hashlib.sha256(data).hexdigest() != entry.sha256:
        raise ValueError("the download does not have the pinned hash")
    partial = target.with_suffix(".partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def download_all(entries: tuple[Entry, ...], folder: Path, server: str) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for entry in entries:
        try:
            download(entry, folder, server)
            print(entry.file, file=sys.stderr)
        except (OSError, HTTPException, ValueError) as error:
            failures += 1
            print(f"{entry.file}: {error}", file=sys.stderr)
    print(f"{len(entries) - failures} of {len(entries)} DARs are in {folder}")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description="Download the test corpus into $DAMLSEC_CORPUS.")
    sets = sorted({entry.set for entry in corpus_entries()})
    parser.add_argument("--set", action="append", choices=sets, default=[], help="only this set of DARs")
    parser.add_argument("--server", default=GITHUB, help="serves OWNER/REPOSITORY/COMMIT/PATH")
    options = parser.parse_args()
    return download_all(corpus_entries(*options.set), corpus_folder(), options.server)


if __name__ == "__main__":
    sys.exit(main())
