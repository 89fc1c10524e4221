"""What `analyze` finds in the corpus, held against the labels of benchmarks/labels.tsv.

python -m benchmarks.detectors run results/ [--dars GLOB] [--labelled] [--no-solvers] [--no-triage]
python -m benchmarks.detectors score results/ [--against other-results/]
python -m benchmarks.detectors sample results/
python -m benchmarks.detectors audit dars/ --labels labels.tsv [--dars GLOB]
"""

import argparse
import csv
import json
import random
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from time import process_time

from damlsec.calls import call
from damlsec.detectors.analysis import analyze, reproduces
from damlsec.detectors.findings import Options
from damlsec.detectors.line_ups import SearchPlan, SearchSession
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.verification.plan import Request
from tests.support.corpus import corpus_folder, corpus_names

SAMPLE_SIZE = 50


def read_table(name):
    """A relative name is of a table beside this file."""
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader([line for line in lines if not line.startswith("#")], delimiter="\t"))


LABELS = [row for row in read_table("labels.tsv") if row["class"] != "spec"]


def choice_of(label):
    return f"{label['template']}.{label['choice']}"


def measure(dar, only, options):
    start = process_time()
    plan = SearchPlan(SearchSession(World(load_dar(dar))), Request(only=only))
    analysis = analyze(plan, options)
    seconds = process_time() - start
    findings = [
        {
            "id": f.id,
            "detector": f.detector,
            "severity": f.severity,
            "message": f.message,
            "choices": [str(entry) for entry in (f.entry, *f.also)],
            "replays": reproduces(plan, f.detector, f.scenario, options),
            "counterexample": f.scenario,
        }
        for f in analysis.findings
    ]
    choices = [
        {"choice": str(c.entry), "status": c.status, "reason": c.reason, "cleared": c.cleared}
        for c in analysis.choices
    ]
    return {"dar": dar.name, "seconds": round(seconds, 2), "findings": findings, "choices": choices}


def run(args):
    options = Options(solvers=not args.no_solvers, triage=not args.no_triage)
    labelled = [label["dar"] for label in LABELS]
    args.results.mkdir(parents=True, exist_ok=True)
    dars = labelled if args.labelled else corpus_names("small", "production") + labelled
    for dar in dict.fromkeys(dars):
        if any(fnmatch(dar, glob) for glob in args.dars):
            only = [choice_of(label) for label in LABELS if args.labelled and label["dar"] == dar]
            result = measure(corpus_folder() / dar, tuple(only), options)
            (args.results / f"{dar}.json").write_text(json.dumps(result, indent=1), encoding="utf-8")
            severities = Counter(finding["severity"] for finding in result["findings"])
            statuses = Counter(choice["status"] for choice in result["choices"])
            print(f"{dar}: {result['seconds']} s of CPU, {dict(severities)}, {dict(statuses)}", flush=True)


def load(folder):
    results = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"))]
    return {result["dar"]: result for result in results}


def is_flagged(results, label):
    return any(
        finding["detector"] == label["class"] and choice_of(label) in finding["choices"]
        for finding in results[label["dar"]]["findings"]
    )


def pairs(labels):
    """A bug, and the row that says it is gone: the same choice and class in another DAR."""
    for before in labels:
        for after in labels:
            is_same = (choice_of(before), before["class"]) == (choice_of(after), after["class"])
            if is_same and (before["expected"], after["expected"]) == ("violated", "holds"):
                yield before, after


def score(args):
    results = load(args.results)
    labels = [label for label in LABELS if label["dar"] in results]
    for expected, confidence in (("violated", "high"), ("violated", "medium"), ("holds", None)):
        rows = [r for r in labels if r["expected"] == expected and confidence in (None, r["confidence"])]
        flagged = [row for row in rows if is_flagged(results, row)]
        print(f"{expected}, {confidence or 'any'} confidence: {len(flagged)} of {len(rows)} flagged")
        differing = flagged if expected == "holds" else [row for row in rows if row not in flagged]
        for row in differing:
            print(f"  differs: {row['dar']} {choice_of(row)} {row['class']}")
    right = [is_flagged(results, a) and not is_flagged(results, b) for a, b in pairs(labels)]
    print(f"pairs flagged before the fix and quiet after it: {sum(right)} of {len(right)}")
    findings = [(dar, finding) for dar, result in results.items() for finding in result["findings"]]
    print(f"counterexamples that replay: {sum(f['replays'] for _, f in findings)} of {len(findings)}")
    if args.against:
        others = load(args.against)
        shared = [(dar, finding["id"]) for dar, finding in findings if dar in others]
        kept = [any(f["id"] == id_ for f in others[dar]["findings"]) for dar, id_ in shared]
        ours, theirs = (sum(each[dar]["seconds"] for dar in others) for each in (results, others))
        print(f"{args.against} has {sum(kept)} of {len(kept)} findings; {theirs:.1f} s against {ours:.1f} s")


def sample(args):
    """The errors and warnings to read against the source, with what benchmarks/readings.tsv says of each."""
    results = load(args.results)
    readings = {(row["dar"], row["id"]): row["wanted"] for row in read_table("readings.tsv")}
    findings = [
        (dar, finding)
        for dar in corpus_names("production")
        for finding in results.get(dar, {"findings": []})["findings"]
        if finding["severity"] != "note"
    ]
    picked = random.Random(0).sample(findings, min(SAMPLE_SIZE, len(findings)))
    verdicts = [readings.get((dar, finding["id"]), "unread") for dar, finding in picked]
    for (dar, f), verdict in zip(picked, verdicts, strict=True):
        print(verdict, dar, f["id"], f["detector"], f["choices"][0], f["message"], sep="\t")
    print(f"{len(picked)} of {len(findings)} errors and warnings; wanted: {dict(Counter(verdicts))}")


def places_of(label):
    """A label's choice and those under `also`, where a bare name is a choice of the same template."""
    also = [each.strip() for each in (label.get("also") or "").split(",") if each.strip()]
    return {choice_of(label), *[each if ":" in each else f"{label['template']}.{each}" for each in also]}


def audit(args):
    """Each label with the findings at its choices. Only reading them tells whether one is the same bug."""

    def show(finding):
        print(
            "", finding["severity"], finding["detector"], finding["choices"][0], finding["message"], sep="\t"
        )

    options, labels = Options(solvers=not args.no_solvers), read_table(args.labels.resolve())
    for dar in sorted(
        {path for glob in args.dars for path in args.results.glob(glob) if path.suffix == ".dar"}
    ):
        findings, own = measure(dar, (), options)["findings"], [r for r in labels if r["dar"] == dar.name]
        print(f"== {dar.name}: {len(own)} labels, {dict(Counter(f['severity'] for f in findings))}")
        for label in own:
            print(*list(label.values())[1:], sep="\t")
            for finding in [f for f in findings if places_of(label) & set(f["choices"])]:
                show(finding)
        print("(no label)")
        for finding in [f for f in findings if not any(places_of(r) & set(f["choices"]) for r in own)]:
            show(finding)


@call()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = {command.__name__: command for command in (run, score, sample, audit)}
    parser.add_argument("command", choices=commands)
    parser.add_argument(
        "results", type=Path, help="a folder with one JSON file for each DAR; for audit, of DARs"
    )
    parser.add_argument("--labels", type=Path, help="columns: dar, template, choice, and any more")
    parser.add_argument("--dars", nargs="+", default=["*"], metavar="GLOB")
    parser.add_argument("--labelled", action="store_true", help="analyse only the labelled choices")
    parser.add_argument("--no-solvers", action="store_true")
    parser.add_argument("--no-triage", action="store_true", help="skip the cheap pass")
    parser.add_argument("--against", type=Path, metavar="RESULTS")
    args = parser.parse_args()
    if args.command == "audit" and not args.labels:
        parser.error("audit needs --labels")
    commands[args.command](args)


if __name__ == "__main__":
    main()
