"""A project's damlsec.yaml: its specs, its choice of detectors, and its suppressions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from damlsec.errors import BadInput
from damlsec.project import layout
from damlsec.project.yaml_files import read_yaml, strings
from damlsec.report.model import LEVELS, AnalysisReport, Difference, FindingRow, Level

FILE = "damlsec.yaml"
_LOOK_ALIKE = re.compile(r"\.?damlsec\.ya?ml(\.txt|\.ya?ml)?", re.IGNORECASE)
_KEYS = (
    "specs",
    "bind",
    "params",
    "require",
    "conserve",
    "detectors",
    "skip",
    "exclude",
    "fail-on",
    "suppress",
)


class Suppression(NamedTuple):
    """It silences the findings that match all of `id`, `detector` and the glob `choice` that it has.

    One finding may stand for the same fault in several choices, and then the glob must match each.
    """

    reason: str
    id: str = ""
    detector: str = ""
    choice: str = ""

    def matches(self, finding: FindingRow) -> bool:
        named = self.id in ("", finding.id) and self.detector in ("", finding.detector)
        choices = (finding.subject, *finding.repeated_in)
        return named and all(fnmatchcase(choice, self.choice or "*") for choice in choices)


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
    exclude: tuple[str, ...] = ()
    fail_on: Level | None = None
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
    if empty := [key for key, text in fields.items() if not text.strip()]:
        raise BadInput(f"{path}: `{empty[0]}` in suppression {number} is empty")
    if not any(key in fields for key in ("id", "detector", "choice")):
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
        exclude=tuple(strings(path, content, "exclude")),
        fail_on=level,
        suppress=tuple([_suppression(path, number, row) for number, row in enumerate(rows, 1)]),
    )


def find(start: Path) -> Path | None:
    """The config file of the project around a folder. A misnamed one is refused, not passed over."""
    for folder in layout.folders_above(start):
        names = os.listdir(folder) if os.access(folder, os.R_OK) else []
        if wrong := sorted(name for name in names if name != FILE and _LOOK_ALIKE.fullmatch(name)):
            raise BadInput(
                f"{os.path.relpath(folder / wrong[0])} would not be read; "
                f"name it {FILE}, or give --config or --no-config"
            )
        if os.path.lexists(folder / FILE):
            return Path(os.path.relpath(folder / FILE))
    return None


def _split(rows: Sequence[FindingRow], config: Config) -> tuple[tuple[FindingRow, ...], ...]:
    """The findings that no suppression matches, and the others with their reasons."""
    kept, silenced = [], []
    for row in rows:
        if rule := next((each for each in config.suppress if each.matches(row)), None):
            silenced.append(replace(row, suppressed_because=rule.reason))
        else:
            kept.append(row)
    return tuple(kept), tuple(silenced)


def suppressed(report: AnalysisReport, config: Config) -> AnalysisReport:
    """A suppression that matches nothing is named, unless --only narrowed the search."""
    unused = [
        f"suppression {number} of {config.path} matches no finding"
        for number, rule in enumerate(config.suppress, 1)
        if not report.only and not any(map(rule.matches, (*report.findings, *report.suppressed)))
    ]
    kept, silenced = _split(report.findings, config)
    return replace(
        report, findings=kept, suppressed=(*silenced, *report.suppressed), notes=(*report.notes, *unused)
    )


def suppressed_in_difference(report: Difference, config: Config) -> Difference:
    kept, silenced = _split(report.new_findings, config)
    return replace(report, new_findings=kept, suppressed=silenced)
