"""Rewrite `known.txt` from the standard libraries in some folders of trusted DARs.

Afterwards, run tests/engine/test_library.py with DAMLSEC_CORPUS set to each folder: it compares
every summary with each of the functions that it now stands for.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

from damlsec.engine.library import KNOWN, label_of
from damlsec.engine.library.fingerprints import fingerprint
from damlsec.errors import BadInput
from damlsec.lf.dar import load_dar
from damlsec.lf.syntax import Name
from damlsec.lf.world import World


def candidates(world: World) -> Iterator[tuple[str, Name, str]]:
    """The label, name and digest of each function that has a summary, if its name is to be believed."""
    for package in world.packages.values():
        for name in package.values:
            if (label := label_of(name)) and (code := fingerprint(world, name)):
                yield label, name, code.digest


def main(folders: list[str]) -> None:
    lines = set()
    for path in sorted(path for folder in folders for path in Path(folder).glob("*.dar")):
        try:
            lines |= {f"{label} {digest}\n" for label, _, digest in candidates(World(load_dar(path)))}
        except BadInput as error:
            print(f"skipped {path.name}: {error}", file=sys.stderr)
    if not lines:
        sys.exit(__doc__)
    KNOWN.write_text("".join(sorted(lines)))


if __name__ == "__main__":
    main(sys.argv[1:])
