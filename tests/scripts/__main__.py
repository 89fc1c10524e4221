"""Run the corpus's Daml Script tests, and check each command against summaries and claims."""

from __future__ import annotations

import argparse
import sys
from collections import Counter

from damlsec.host import on_large_stack
from tests.scripts.suite import Report, Suite
from tests.support.corpus import corpus_dar, corpus_names


def _mode(bound: int | None) -> str:
    return "cut" if bound is None else f"bound {bound}"


def _show(title: str, report: Report, verbose: bool) -> None:
    print(f"{title}: {report.scripts - len(report.failed)} of {report.scripts} scripts pass")
    print(f"  {report.transactions} transactions, {report.rejected} of them rejected")
    print(f"  {report.commands} distinct commands, on {len(report.choices)} choices and creates")
    for bound in dict.fromkeys(bound for bound, _ in report.fits):
        counts = [f"{count} {fit.lower()}" for (at, fit), count in report.fits.most_common() if at == bound]
        print(f"  {_mode(bound)}: {', '.join(counts).replace('_', ' ')}")
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in report.broken.most_common())
    print(f"  {report.claims} evaluations of claims; those that a run breaks are: {verdicts or 'none'}")
    for script, failure in report.failed.items():
        print(f"  {script}: {failure}")
    for contradiction in report.contradictions:
        print(f"  CONTRADICTED {contradiction}")
    for (bound, fit, entry, detail), count in report.notes.items() if verbose else ():
        print(f"    {count} {fit.lower()}, {_mode(bound)}, {entry}: {detail}")
    sys.stdout.flush()


def _total(reports: list[Report]) -> Report:
    sums = {
        name: sum(getattr(report, name) for report in reports)
        for name in ("scripts", "transactions", "rejected", "commands", "claims")
    }
    return Report(
        **sums,
        choices={entry for report in reports for entry in report.choices},
        failed={script: "fails" for report in reports for script in report.failed},
        fits=sum((report.fits for report in reports), Counter()),
        broken=sum((report.broken for report in reports), Counter()),
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.scripts", description=__doc__)
    parser.add_argument("dars", nargs="*", help="the start of a corpus DAR's name; by default, all")
    parser.add_argument("--scripts", default="*", metavar="GLOB", help="only these, as Module:name")
    parser.add_argument("--only", default="*", metavar="GLOB", help="check only Module:Template.Choice")
    parser.add_argument(
        "--bound", type=int, nargs="+", default=[2, 4], help="of the bounded summaries; 0 for none"
    )
    parser.add_argument("--no-claims", action="store_true", help="leave out the claims")
    parser.add_argument("--verbose", action="store_true", help="say what was chosen or left open")
    options = parser.parse_args()
    bounds = (None, *filter(None, options.bound))
    reports = []
    for name in options.dars or corpus_names("small", "scripts"):
        report = Suite(corpus_dar(name), bounds, options.only, not options.no_claims).run(options.scripts)
        if report.scripts:
            _show(name, report, options.verbose)
            reports.append(report)
    if len(reports) > 1:
        _show("In all", _total(reports), False)
    return 1 if any(report.contradictions for report in reports) else 0


if __name__ == "__main__":
    sys.exit(on_large_stack(main))
