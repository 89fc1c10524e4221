"""How many claims `certify` decides on sets of the corpus, and why the rest are open.

    python -m benchmarks.claims small production

A choice that several DARs bundle counts once. Trivial claims and Archive are left out.
"""

import sys
from collections import Counter

import damlsec
from damlsec.calls import call
from tests.support.corpus import corpus_names, corpus_path

CLAIMS = ("supply", "custody", "consent", "no-missing-authority", "no-div-zero")
VERDICTS = ("proved", "conditional", "violated", "vacuous", "bounded", "unknown")


def measure(group):
    rows, earlier = {}, []
    for name in corpus_names(group):
        world = damlsec.load(corpus_path(name))
        made = damlsec.certify(world, reuse=earlier)
        earlier.append(made.certificate)
        checked = damlsec.check(world, made.certificate)
        assert checked.status == made.report.status, name
        for claim in made.report.claims:
            rows.setdefault(
                (claim.package, claim.version, claim.template, claim.interface, claim.choice, claim.name),
                claim,
            )
        print(name, made.report.status, file=sys.stderr, flush=True)
    return [claim for claim in rows.values() if not claim.trivial and claim.choice != "Archive"]


@call()
def main():
    print("| Set | Claim | " + " | ".join(VERDICTS) + " | Decided |")
    for group in sys.argv[1:]:
        rows = measure(group)
        for name in dict.fromkeys([*CLAIMS, *[row.name for row in rows]]):
            counts = Counter(row.verdict for row in rows if row.name == name)
            decided = 1 - (counts["bounded"] + counts["unknown"]) / max(counts.total(), 1)
            print(
                f"| {group} | `{name}` |",
                *[f"{counts[verdict]} |" for verdict in VERDICTS],
                f"{decided:.1%} |",
            )
        for row in rows:
            if row.name in CLAIMS and row.verdict in ("bounded", "unknown"):
                print(
                    f"- {row.name} {row.template}.{row.choice}: {row.reason.kind}: {row.reason.message}",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    main()
