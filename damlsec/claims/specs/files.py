"""Specs as users keep them: in files that import others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from certs.certificate import SpecText
from damlsec.errors import BadInput
from spec_lang.syntax import MAX_CHARACTERS, Node, SpecError

MAX_FILES = 1_000
_SHIPPED = Path(__file__).with_name("shipped")


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise BadInput(str(error)) from None
    except RecursionError:
        raise BadInput("a spec, or a type that it uses, nests too deeply") from None


def declarations_of(texts: Sequence[SpecText]) -> list[Node]:
    """A text that is given twice counts once."""
    from spec_lang.parser import parse

    distinct = list({spec.text: spec for spec in texts}.values())
    if len(distinct) > MAX_FILES or sum([len(spec.text) for spec in distinct]) > MAX_CHARACTERS:
        raise BadInput(f"the specs have more than {MAX_FILES:,} files or {MAX_CHARACTERS:,} characters")
    return [node for spec in distinct for node in parse(spec.name, spec.text)]


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise BadInput(f"{path}: this is not UTF-8 text") from None


def _located(folder: Path, name: Path) -> Path:
    """A bare name that is no file here may be that of a spec that comes with DamlSec."""
    is_shipped = not (folder / name).exists() and str(name) in [each.name for each in _SHIPPED.iterdir()]
    return _SHIPPED / name if is_shipped else folder / name


def _load(path: Path, loaded: dict[Path, SpecText | None], only: str | None = None) -> None:
    """Imports become blanks, so that every position stays where it is in the file."""
    if path.resolve() in loaded:
        return
    if len(loaded) >= MAX_FILES:
        raise BadInput(f"the specs have more than {MAX_FILES:,} files")
    loaded[path.resolve()] = None
    text, texts = _text_of(path), set[str]()
    for node in declarations_of([SpecText(str(path), text)]):
        if only not in (None, node.kind):
            raise node.error("a bind file holds only `bind` lines")
        if node.kind == "import":
            imported = _located(path.parent, Path(node.parts[0].string))
            if not imported.is_file():
                raise node.parts[0].error("there is no such file")
            _load(imported, loaded)
            if spec := loaded[imported.resolve()]:
                texts |= {spec.text, *(spec.imported or ())}
            text = text[: node.start] + re.sub(r"[^\n]", " ", node.text) + text[node.end :]
    del loaded[path.resolve()]
    loaded[path.resolve()] = SpecText(path.name, text, frozenset(texts))


def load_specs(
    spec_paths: Sequence[Path | str], bind_paths: Sequence[Path | str] = ()
) -> tuple[SpecText, ...]:
    """Each file once, after those that it imports."""
    loaded: dict[Path, SpecText | None] = {}
    with refusing():
        for path in spec_paths:
            _load(_located(Path(), Path(path)), loaded)
        for path in bind_paths:
            _load(Path(path), loaded, "bind")
    return tuple(filter(None, loaded.values()))
