"""Small packages with a spec in their header, and a fault that breaks it."""

import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "damlsec" / "claims" / "specs" / "designs"


class Design(NamedTuple):
    right: str
    wrong: str
    spec: str
    version: str


def design_names():
    return sorted(path.stem for path in FOLDER.glob("*.lf"))


def design(name):
    header, word, body = (FOLDER / f"{name}.lf").read_text("utf-8").partition("module ")

    def lines(label):
        return re.findall(rf"^-- {label}: (.*)$", header, re.MULTILINE)

    old, new = map(str.strip, lines("fault")[0].split("=>"))
    assert body.count(old) == 1
    return Design(
        word + body, word + body.replace(old, new), "\n".join(lines("spec")), [*lines("lf"), "2.1"][0]
    )
