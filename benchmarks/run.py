"""Every speed figure of docs/benchmarks.md, measured side by side in one run.

    python -m benchmarks.run [--dazl PYTHON] [--release FOLDER] [PART ...]

PYTHON is an interpreter that has dazl 8.9.0, which needs an environment of its own.
FOLDER is a checkout of an earlier release.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import NamedTuple

from benchmarks import prover
from benchmarks.conditions import regenerate
from certs.terms import conjuncts, not_
from checker import kernel
from damlsec.calls import call
from tests.adversary.mutants import Original
from tests.support.corpus import corpus_names, corpus_path
from tests.support.fixtures import dar_of

AMULET = "splice-amulet-0.1.22"
POLICY = "examples/policies/splice-amulet.spec"
TIMED = ("quickstart", AMULET, "splice-dso-governance-0.1.29", "utility-registry-app")
DAMLSEC = (sys.executable, "-m", "damlsec")
REGENERATE = """import os, sys
from benchmarks.conditions import regenerate
from damlsec.calls import call
with call():
    list(regenerate(*sys.argv[1:]))
    os._exit(0)
"""
DAZL = "import sys; from dazl.damlast import DarFile; [a.package for a in DarFile(sys.argv[1]).archives()]"


class Cost(NamedTuple):
    """Wall time of a whole process, and the peak memory of its largest part."""

    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def cost(*command, repeat=1, cwd=None):
    found = []
    for _ in range(repeat):
        start = time.perf_counter()
        child = subprocess.Popen(
            [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=cwd
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 1, 3), command
        found.append(Cost(time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(found)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Bench:
    def __init__(self, folder, dazl, release):
        self.folder, self.dazl, self.earlier, self._certified = folder, dazl, release, {}

    def certify(self, name):
        """The certificate of a corpus DAR, made from nothing on two cores, and what that cost."""
        path = self.folder / f"{name}.dcert"
        if name not in self._certified:
            self._certified[name] = cost(*DAMLSEC, "certify", corpus_path(name), "-o", path, "--jobs", 2)
        return path, self._certified[name]

    def commands(self):
        row("DAR", "inspect", "analyze", "replay", "certify", "certify again", "check", "Certificate")
        for name in TIMED:
            dar, report = corpus_path(name), self.folder / "report.json"
            path, certifying = self.certify(name)
            row(
                name,
                cost(*DAMLSEC, "inspect", dar),
                cost(*DAMLSEC, "analyze", dar, "--format", "json", "--report", report, "--jobs", 2),
                cost(*DAMLSEC, "replay", dar, report),
                certifying,
                cost(*DAMLSEC, "certify", dar, "-o", path, "--jobs", 2),
                cost(*DAMLSEC, "check", dar, path, "--jobs", 2),
                f"{path.stat().st_size / 1000:.0f} kB",
            )

    def release(self):
        """Default settings. Each release runs from its own folder, with its own policy."""
        if not self.earlier:
            return
        dar, homes = corpus_path(AMULET), (Path.cwd(), self.earlier)
        for command, where in (("certify", ["-o"]), ("check", [])):
            ours, theirs = (
                cost(*DAMLSEC, command, dar, *where, self.folder / f"{n}.dcert", "--spec", POLICY, cwd=home)
                for n, home in enumerate(homes)
            )
            row(f"`{command}`", ours, theirs, f"{theirs.seconds / ours.seconds:.2f}x")
        dars = list(map(corpus_path, corpus_names("production")))
        ours, theirs = (
            sum(cost(*DAMLSEC, "analyze", each, cwd=home).seconds for each in dars) for home in homes
        )
        row("`analyze`", f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}x")

    def queries(self):
        recorded = self.folder / "queries.pickle"
        for name in (
            "quickstart",
            "CantonExamples",
            "vesting-lite",
            "splice-test-token",
            "utility-registry-v0",
        ):
            output = self.folder / "recorded.dcert"
            output.unlink(missing_ok=True)
            cost(
                sys.executable,
                "-m",
                "benchmarks.prover",
                "record",
                recorded,
                "certify",
                corpus_path(name),
                "-o",
                output,
            )
        subprocess.run(
            [sys.executable, "-m", "benchmarks.prover", "--sample", "150", "measure", recorded], check=True
        )

    def proofs(self):
        """cvc5 is stopped after two seconds, so its figures are lower bounds."""
        path = self.certify(AMULET)[0]
        proved = list(regenerate(corpus_path(AMULET), path))
        checking = sum(prover.timed(kernel.check, condition, proof)[1] for condition, proof in proved)
        solving = sum(prover.timed(prover.run_cvc5, conjuncts(not_(condition)))[1] for condition, _ in proved)
        row(
            f"Checking {len(proved)} proofs",
            f"{checking:.2f} s",
            f"cvc5: {solving:.1f} s",
            f"{solving / checking:.0f}x faster",
        )
        texts = [prover.cvc5_proof_text(conjuncts(not_(condition))) or b"" for condition, _ in proved]
        ours, theirs = path.stat().st_size, len(zlib.compress(b"".join(texts), 9))
        row(
            "Certificate size",
            f"{ours / 1000:.0f} kB",
            f"cvc5: {theirs / 1000:.0f} kB",
            f"{theirs / ours:.0f}x smaller",
        )

    def checking(self):
        dar, path = corpus_path(AMULET), self.certify(AMULET)[0]
        whole, limit = (
            cost(*DAMLSEC, "check", dar, path, "--jobs", 1),
            cost(sys.executable, "-c", REGENERATE, dar, path),
        )
        row(
            "Whole `check`", whole, f"regenerating: {limit}", f"{whole.seconds / limit.seconds:.2f}x the time"
        )

    def inspecting(self):
        if self.dazl:
            dar = corpus_path(AMULET)
            ours, theirs = (
                cost(*DAMLSEC, "inspect", dar, repeat=5),
                cost(self.dazl, "-c", DAZL, dar, repeat=5),
            )
            row("`inspect`", ours, f"dazl: {theirs}", f"{theirs.seconds / ours.seconds:.1f}x faster")

    def jobs(self):
        path, two = self.certify(AMULET)
        one = cost(*DAMLSEC, "certify", corpus_path(AMULET), "-o", self.folder / "alone.dcert", "--jobs", 1)
        same = "the same" if path.read_bytes() == (self.folder / "alone.dcert").read_bytes() else "different"
        row(
            "`certify --jobs 2`",
            two,
            f"`--jobs 1`: {one}",
            f"{one.seconds / two.seconds:.2f}x faster, {same} bytes",
        )

    def changing(self):
        original = Original(corpus_path(AMULET).read_bytes())
        flips = [
            each for each in original.mutations(()) if each.kind == "consuming" and "Withdraw" in each.where
        ]
        dar, path = self.folder / "changed.dar", self.folder / "changed.dcert"
        dar.write_bytes(original.mutant(flips[0]))
        shutil.copy(self.certify(AMULET)[0], path)
        again, limit = cost(*DAMLSEC, "certify", dar, "-o", path), cost(*DAMLSEC, "check", dar, path)
        row(
            "`certify` after a change",
            again,
            f"`check`: {limit}",
            f"{again.seconds / limit.seconds:.2f}x the time",
        )

    def scaling(self):
        def certify(choices, rules):
            spec, output = self.folder / "rules.spec", self.folder / f"{choices}-{rules}.dcert"
            spec.write_text("".join(RULE.format(n=n) for n in range(rules)))
            source = TOKEN.format(choices="".join(CHOICE.format(n=n) for n in range(choices)))
            return cost(*DAMLSEC, "certify", dar_of(source), "--spec", spec, "-o", output, "--jobs", 1)

        for what, small, large in (("choices", (20, 1), (200, 1)), ("rules", (1, 50), (1, 500))):
            usual, tenfold = certify(*small), certify(*large)
            times, memory = tenfold.seconds / usual.seconds, tenfold.megabytes / usual.megabytes
            ratios = f"{times:.1f}x the time, {memory:.1f}x the memory"
            row(f"{max(large)} {what}", tenfold, f"{max(small)}: {usual}", ratios)


TOKEN = """module Token {{ template Token {{ issuer : Party, owner : Party, amount : Decimal }} where {{
  ensure this.amount > 0.0; signatories [this.issuer]; observers [this.owner]; {choices} }}; }}"""
CHOICE = """choice Split{n} {{ parts : [Decimal] }}, controllers [this.owner] to do {{
  assert (sum arg.parts + {n}.0 == this.amount);
  forA_ arg.parts (\\part -> create {{ this with amount = part }}) }};"""
RULE = """rule r{n} on Token:Token.Split0
  ensures sum(c.amount for c in created(Token:Token)) <= this.amount + {n}.0
"""
PARTS = ("commands", "release", "inspecting", "checking", "changing", "scaling", "jobs", "proofs", "queries")


@call()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dazl", metavar="PYTHON")
    parser.add_argument("--release", metavar="FOLDER", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.dazl, options.release)
        for part in options.parts or PARTS:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
