"""Whether each choice behaves as it did, for a terminal."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from damlsec.report.model import Behaviour, Divergence, NewInputs
from damlsec.report.page import Page, counted, grouped, plain

_COLUMN, _MOST_NAMES = 50, 4


def unmet(rows: Sequence[Behaviour]) -> list[Behaviour]:
    """The choices that --same demands, and that are not shown to be the same."""
    return [row for row in rows if not row.passes]


def behaviour_parts(rows: Sequence[Behaviour]) -> list[str]:
    """What the last line of a report says."""
    counts = Counter(row.verdict for row in rows)
    parts = [f"{counted(counts['differs'], 'choice')} with other behaviour"] * bool(counts["differs"])
    parts += [f"{counted(counts['unknown'], 'choice')} not shown to be the same"] * bool(counts["unknown"])
    used = sum(row.new_inputs is not None and row.new_inputs.verdict == "used" for row in rows)
    parts += [f"{counted(used, 'choice')} that can do more with new inputs"] * bool(used)
    return parts + [f"--same fails for {counted(len(unmet(rows)), 'choice')}"] * bool(unmet(rows))


def _column(text: str) -> list[str]:
    hang = " " * min(len(text) - len(text.lstrip()) + 2, _COLUMN // 2)
    return textwrap.wrap(plain(text), _COLUMN, subsequent_indent=hang, break_on_hyphens=False)


def _run(page: Page, run: Divergence, other: str) -> None:
    if run.contracts:
        with page.under(("title", "On the ledger")):
            for contract in run.contracts:
                page.wrapped(contract, "   ")
    page.wrapped(run.command)
    for line in run.unusable:
        page.wrapped(f"The {other} version cannot use {line}")
    page.line(("title", f"{'Old':<{_COLUMN}}   New"))
    for row in run.lines:
        mark = ("margin", " | ") if row.old == row.new else ("error", " ! ")
        for old, new in zip_longest(_column(row.old), _column(row.new), fillvalue=""):
            page.line(f"{old:<{_COLUMN}}", mark, new)


def _name(row: Behaviour) -> str:
    return row.subject + (f" of {row.interface}" if row.interface else "")


def new_input_words(inputs: NewInputs) -> str:
    names = ", ".join(inputs.names[:_MOST_NAMES]) + ", ..." * (len(inputs.names) > _MOST_NAMES)
    if inputs.verdict == "unknown":
        return f"what it does with {names} is unknown, since {inputs.reason}"
    return f"it {'can do more with' if inputs.verdict == 'used' else 'does the same whatever is in'} {names}"


def why_unmet(row: Behaviour) -> str:
    if row.verdict != "same" or row.new_inputs is None:
        return f"{row.verdict} since {row.since}" if row.verdict != "unknown" else row.verdict
    return f"the same on old inputs, but {new_input_words(row.new_inputs)}; --new-inputs allows that"


def _write_new_inputs(page: Page, rows: Sequence[Behaviour]) -> None:
    given = [(row, row.new_inputs) for row in rows if row.new_inputs]
    given.sort(key=lambda each: ("used", "unknown", "unused").index(each[1].verdict))
    if not given:
        return
    with page.section("New fields and constructors"):
        for row, inputs in page.some(given, 10):
            page.wrapped(f"{_name(row)}: {new_input_words(inputs)}")
    for row, run in page.some([(row, run) for row, inputs in given for run in inputs.runs[:1]], 3):
        with page.section(f"Possible with new inputs: {_name(row)}"):
            _run(page, run, "old")


def write_behaviour(page: Page, rows: Sequence[Behaviour]) -> None:
    by_verdict = grouped(sorted(rows, key=lambda row: not row.demanded), lambda row: row.verdict)
    if not rows:
        return
    with page.section("Behaviour"):
        page.line(", ".join([f"{len(each):,} {verdict}" for verdict, each in sorted(by_verdict.items())]))
        for row in by_verdict.get("differs", ()):
            page.wrapped(f"{_name(row)}: {', '.join([run.direction for run in row.runs])}")
        for row in page.some(by_verdict.get("unknown", ()), 10):
            page.wrapped(f"{_name(row)}: unknown, since {row.reason}")
    runs = [(row, run) for row in by_verdict.get("differs", ()) for run in row.runs]
    for row, run in page.some(runs, 3):
        with page.section(f"{run.direction.capitalize()}: {_name(row)}"):
            _run(page, run, "new")
    _write_new_inputs(page, rows)
    if failed := unmet(rows):
        with page.section("Demanded by --same"):
            for row in page.some(failed, 30):
                page.wrapped(f"{_name(row)}: {why_unmet(row)}")
