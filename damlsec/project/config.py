"""A project's damlsec.yaml: its specs, its choice of detectors, and its suppressions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from damlsec.errors import BadInput
from damlsec.project.layout import read_yaml, strings
from damlsec.report.model import AnalysisReport, FindingRow

FILE = "damlsec.yaml"
LEVELS = ("note", "warning", "error", "never")
_KEYS = ("specs", "bind", "params", "require", "conserve", "detectors", "skip", "fail-on", "suppress")


class Suppression(NamedTuple):
    """It silences the findings that match all of `id`, `detector` and the glob `choice` that it has."""

    reason: str
    id: str = ""
    detector: str = ""
    choice: str = ""

    def matches(self, finding: FindingRow) -> bool:
        named = self.id in ("", finding.id) and self.detector in ("", finding.detector)
        return named and fnmatchcase(finding.subject, self.choice or "*")


@dataclass(frozen=True, slots=True)
class Config:
    path: Path | None = None
    specs: tuple[Path, ...] = ()
    bind: tuple[Path, ...] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    require: tuple[str, ...] = ()
    conserve: tuple[str, ...] = ()
    detectors: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    fail_on: str | None = None
    suppress: tuple[Suppression, ...] = ()


def _table(path: Path, what: str, value: Any, keys: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f"{path}: {what} must be lines of the form `name: value`")
    if keys is not None and (unknown := [key for key in value if key not in keys]):
        raise BadInput(f"{path}: {what} has no setting `{unknown[0]}`; the settings are {', '.join(keys)}")
    return value


def _texts(path: Path, what: str, value: Any, keys: Iterable[str] | None = None) -> dict[str, str]:
    table = _table(path, what, value, keys)
    if wrong := [key for key, text in table.items() if not isinstance(text, str)]:
        raise BadInput(f"{path}: `{wrong[0]}` in {what} must be a text")
    return table


def _suppression(path: Path, number: int, row: Any) -> Suppression:
    fields = _texts(path, f"suppression {number}", row, ("id", "detector", "choice", "reason"))
    if not fields.get("reason", "").strip():
        raise BadInput(f"{path}: suppression {number} needs a `reason`")
    if not any(fields.get(key) for key in ("id", "detector", "choice")):
        raise BadInput(f"{path}: suppression {number} needs an `id`, a `detector` or a `choice`")
    return Suppression(**fields)


def load(path: Path) -> Config:
    """Paths in the file are relative to its folder."""
    content = _table(path, "the file", read_yaml(path), _KEYS)
    level, rows = content.get("fail-on"), content.get("suppress") or []
    if level not in (None, *LEVELS):
        raise BadInput(f"{path}: `fail-on` must be one of {', '.join(LEVELS)}")
    if not isinstance(rows, list):
        raise BadInput(f"{path}: `suppress` must be a list")
    return Config(
        path,
        specs=tuple([path.parent / name for name in strings(path, content, "specs")]),
        bind=tuple([path.parent / name for name in strings(path, content, "bind")]),
        params=_texts(path, "`params`", content.get("params") or {}),
        require=tuple(strings(path, content, "require")),
        conserve=tuple(strings(path, content, "conserve")),
        detectors=tuple(strings(path, content, "detectors")),
        skip=tuple(strings(path, content, "skip")),
        fail_on=level,
        suppress=tuple([_suppression(path, number, row) for number, row in enumerate(rows, 1)]),
    )


def suppressed(report: AnalysisReport, config: Config) -> AnalysisReport:
    """A suppression that matches nothing is named, unless --only narrowed the search."""
    unused = [
        f"suppression {number} of {config.path} matches no finding"
        for number, rule in enumerate(config.suppress, 1)
        if not report.only and not any(map(rule.matches, report.findings))
    ]
    silenced = report.silencing(lambda f: next((s.reason for s in config.suppress if s.matches(f)), None))
    return replace(silenced, notes=(*report.notes, *unused))
