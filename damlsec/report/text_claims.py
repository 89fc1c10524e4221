"""The report of `certify` and `check`, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from damlsec.report import sheet
from damlsec.report.model import ClaimRow, ClaimsReport
from damlsec.report.overview import VERDICTS, counts
from damlsec.report.page import Page, counted, grouped
from damlsec.report.ranks import rank
from damlsec.report.text_headings import title
from damlsec.report.text_stories import tell, tell_history, tell_outcome
from damlsec.report.text_upgrades import write_behaviour
from damlsec.report.text_versions import named, write_versions


def tally(rows: Sequence[ClaimRow]) -> str:
    return ", ".join([count.words for count in counts(rows)])


def trivially(rows: Sequence[ClaimRow]) -> str:
    """Follows a tally, with how many of its proofs are of choices that the claim has nothing to say about."""
    trivial = sum(row.trivial and row.verdict == "proved" for row in rows)
    return f"; {trivial:,} of the proved trivially" if trivial else ""


def provisos(report: ClaimsReport) -> str:
    """What a reader of the status alone must know."""
    known = sum(row.known for row in report.claims if row.required)
    said = f"; the baseline knows {counted(known, 'gap')}" if known else ""
    said += "; powers were not reviewed (`any policy`)" if report.any_policy else ""
    if report.behaviour:
        met = sum(row.passes for row in report.behaviour)
        said += f"; {met:,} of {counted(len(report.behaviour), 'choice')} shown to meet --same"
    return said + (f"; only for {', '.join(report.only)}" if report.only else "")


def status_line(report: ClaimsReport) -> str:
    required = [row for row in report.claims if row.required]
    said = report.problems[0] if report.status == "rejected" else "no required claim"
    if required:
        said = f"{counted(len(required), 'required claim')}: {tally(required)}"
    return said + provisos(report)


def violation(page: Page, row: ClaimRow, subject: str | None = None) -> None:
    page.gap()
    where = f"{row.location}: " if row.location else ""
    page.line(
        where,
        ("error" if row.required else "note", "violated"),
        ("title", f"[{row.name}]: {subject or row.subject}"),
    )
    with page.under():
        page.source(row.location, row.replay)
        if row.origin == "built-in":
            page.wrapped(f"The claim is that {row.text}. This run breaks it, and was replayed.")
        else:
            page.block(row.text)
        assert row.replay is not None
        tell_outcome(page, row.replay)
        tell(page, row.replay)
        if row.shortfall:
            page.wrapped(row.shortfall)
        tell_history(page, row)
        if row.harm:
            page.wrapped(f"The draft has no power for this choice, since it looks like a bug. {row.harm}")
        if row.permit:
            with page.under("If it is meant, put this in your policy:"):
                page.block("\n".join(row.permit))


def violations(rows: Sequence[ClaimRow]) -> list[ClaimRow]:
    """A power that the draft withholds may break several claims. One run of its choice tells of it."""
    groups = grouped(rows, lambda row: (row.package, row.version, row.subject) if row.harm else id(row))
    return sorted([max(group, key=lambda row: row.shows_harm) for group in groups.values()], key=rank)


def _subjects(page: Page, rows: Sequence[ClaimRow]) -> str:
    return page.listed(list(dict.fromkeys(row.subject for row in rows)), 3)


def awaits_consent(row: ClaimRow, on_sheet: set[str]) -> bool:
    """Whether a claim lacks nothing but a grant of lines that the sheet tells of."""
    return row.verdict == "conditional" and on_sheet.issuperset(row.ungranted)


def _gaps(page: Page, rows: Sequence[ClaimRow], on_sheet: set[str]) -> None:
    """The rows that are not proved, by verdict and reason. The sheet tells of its own lines."""

    def lacks(row: ClaimRow) -> tuple[str, ...]:
        return tuple([line for line in row.ungranted if line not in on_sheet])

    open_ = [row for row in rows if row.verdict != "proved" and not awaits_consent(row, on_sheet)]
    groups = grouped(open_, lambda r: (r.verdict, lacks(r), r.reason and r.reason.message))
    for group in page.some(sorted(groups.values(), key=lambda g: -VERDICTS.index(g[0].verdict)), 5):
        row = group[0]
        with page.under((row.verdict, row.verdict), f": {_subjects(page, group)}"):
            for line in lacks(row):
                page.wrapped(f"only if you grant: {line}")
            if row.verdict == "vacuous":
                page.line("the choice can never succeed" if row.origin == "built-in" else "no run meets it")
            if row.reason:
                where = f"{row.reason.location}: " if row.reason.location else ""
                page.wrapped(f"{where}{row.reason.message}. Next: {row.reason.next_step}")


def standing(rows: Sequence[ClaimRow]) -> str:
    """The worst verdict among the rows of one claim that do not pass."""
    return max((row.verdict for row in rows if not row.passes), key=VERDICTS.index, default="proved")


def _claims(page: Page, heading: str, rows: Sequence[ClaimRow], detailed: bool, on_sheet: set[str]) -> None:
    if not rows:
        return
    with page.section(heading):
        for group in grouped(rows, lambda row: (row.name, row.text)).values():
            first, telling = group[0], [row for row in group if not (row.trivial and row.passes)]
            meaning = f": {first.text}" if first.origin == "built-in" else ""
            page.line(
                (standing(group), f"{standing(group):<12}"),
                ("title", first.name),
                meaning,
                ("faint", f"  ({tally(group)}{trivially(group)})"),
            )
            with page.under(), page.under():
                if first.origin != "built-in":
                    page.block(first.text)
                for line in first.not_covered_unless:
                    page.wrapped(f"not covered unless {line}")
                given = [a for row in group for a in row.assumes if detailed and a not in row.ungranted]
                for line in page.some([each for each in dict.fromkeys(given) if each not in on_sheet], 4):
                    page.wrapped(f"given: {line}")
                if detailed or page.verbose:
                    _gaps(page, telling, on_sheet)
                elif broken := [row for row in group if row.verdict == "violated"]:
                    page.wrapped(f"by {_subjects(page, broken)}")
                for row in telling:
                    if page.verbose and row.verdict == "proved":
                        page.line(
                            ("proved", "proved"), f": {row.subject}", ("faint", f"  {', '.join(row.provers)}")
                        )


def _recursion(page: Page, report: ClaimsReport) -> None:
    if report.cycles:
        with page.section("Recursion"):
            for cycle in page.some(report.cycles, 8):
                role = f"breaks {', '.join(cycle.breaks)}" if cycle.breaks else cycle.role
                with page.under(f"{cycle.name}, in {cycle.subject}: {role}"):
                    for line in cycle.invariants:
                        page.wrapped(f"invariant: {line}")
                    if not cycle.invariants and cycle.role == "main flow":
                        page.line("invariant: each round keeps the claims by itself")


def on_sheet(report: ClaimsReport) -> set[str]:
    """The lines that the sheet answers for, with those that `--as` leaves out of it."""
    of_policy = [row for row in report.claims if row.required and row.origin == "built-in"]
    return {row.text for row in report.policy} | {line for row in of_policy for line in row.assumes}


def consent_line(report: ClaimsReport) -> str | None:
    """What stands between a `conditional` report and an accepted one."""
    if report.status != "conditional":
        return None
    lacking = len({line for row in report.claims if row.required for line in row.ungranted})
    if not lacking:
        return "Your specs have no policy. If you agree with the sheet, adopt it:"
    if report.policy_changes:
        return "The author's lines differ from yours. Copy those that you agree with to your spec, from:"
    which = 'those marked "Not granted"' if sheet.is_partly_granted(report) else "the sheet"
    return f"You have not granted {counted(lacking, 'line')}. If you agree with {which}, adopt the policy:"


def changes_title(report: ClaimsReport) -> str:
    return "Where your policy differs" if report.command == "check" else "Where the policy no longer fits"


def _write_claims(page: Page, report: ClaimsReport) -> None:
    rows, told = report.claims, on_sheet(report)
    broken = [r for r in rows if r.counterexample and (page.verbose or (r.required and not r.known))]
    for row in page.some(violations(broken), 5):
        violation(page, row, named(report, row))
    _claims(page, "Required", [row for row in rows if row.required], True, told)
    authors = [row for row in rows if row.origin == "author"]
    _claims(page, "The author's rules, which you did not ask for", authors, True, told)
    others = [row for row in rows if not row.required and row.origin != "author"]
    _claims(page, "Not required (--require NAME demands one)", others, False, told)


def write(page: Page, report: ClaimsReport) -> None:
    title(page, report)
    if report.status != "rejected":
        page.line("Status: ", (report.status, report.status), f". {status_line(report)}")
    sheet.write(page, report)
    sheet.write_changes(page, changes_title(report), report.command, report.policy_changes)
    _write_claims(page, report)
    write_versions(page, report)
    write_behaviour(page, report.behaviour)
    if report.status != "rejected":
        _recursion(page, report)
        with page.section("Assumed"):
            for line in (*report.assumptions, *report.notes):
                page.wrapped(line)
        if report.unbound:
            with page.section("Templates that no role binds"):
                page.wrapped(page.listed(report.unbound, 20))
        page.gap()
        page.line("No detectors were run: `damlsec analyze` looks for bugs that these claims do not cover.")
    for problem in report.problems[report.status == "rejected" :]:
        page.wrapped(f"Lacking: {problem}")
    if report.next_command:
        with page.under("The certificate lacks a proof that you demand. To try it:"):
            page.line(report.next_command)
    for path in report.certificates:
        page.line(f"{'Wrote' if report.command == 'certify' else 'Read'} {path}")
    if report.adopt and (advice := consent_line(report)):
        with page.under(advice):
            for command in report.adopt:
                page.line(command)
    page.line((report.status, report.status), f": {status_line(report)}")
