"""docs/architecture.md names the real folders, and shows its example's real summary, condition and proof."""

import re
from functools import cache
from pathlib import Path

from certs.certificate import SpecText
from certs.proofs import Reader
from certs.terms import conjuncts, not_
from checker import kernel
from damlsec.claims.claim import goal_of
from damlsec.claims.session import Session
from damlsec.engine.values.sequences import leaves
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from damlsec.notation import show, show_parties
from damlsec.prover.decide import prove
from damlsec.verification.judging import condition_of
from damlsec.verification.plan import Plan, Request
from tests.support.fixtures import dar_of

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")


def block_under(heading):
    """The first block of code in a section."""
    return re.search(rf"^### \d\. {heading}$.*?^```\w*\n(.*?)\n^```$", PAGE, re.MULTILINE | re.DOTALL)[1]


@cache
def example():
    session = Session(World(load_dar(dar_of(block_under("The DAR")))))
    plan = Plan(session, Request(specs=(SpecText("card.spec", block_under("The claim")),)))
    ((entry, (claim,)),) = plan.rules.items()
    summary = session.summary(entry)
    return summary, condition_of(claim, goal_of(claim, summary, ()), b"")[1]


def test_the_summary_is_as_shown():
    summary, _ = example()
    (exercise,) = summary.effects
    (create,) = leaves(exercise.children)
    payload = create.contract.payload
    fields = ", ".join(f"{label} = {show(payload[label])}" for label in payload.layout.labels)
    lines = [f"ok          {show(summary.ok)}", f"authorized  {show(summary.authorized)}"]
    lines += [
        f"failure     {failure.cause.name} if {show(guard)}" for guard, failure in summary.guarded_failures()
    ]
    lines += [f"effect      Exercise {exercise.choice} by {show_parties(exercise.controllers)}"]
    lines += [f"              Create {create.contract.template} with {fields}"]
    assert "\n".join(lines) == block_under("The summary")


def test_the_condition_is_as_shown():
    _, condition = example()
    cases = [show(not_(fact)) for fact in conjuncts(not_(condition))]
    assert "   " + "\n|| ".join(cases) == block_under("The condition")


def test_the_proof_is_as_shown_and_the_kernel_accepts_it():
    _, condition = example()
    proof = prove(condition).data
    kernel.check(condition, proof)
    facts, clauses, lines = conjuncts(not_(condition)), [], []
    for number, step in enumerate(Reader(condition, proof)):
        clauses.append(kernel.conclude(step, set(facts), [clauses[premise] for premise in step.premises]))
        rule = " ".join([step.rule.name, *map(str, step.premises)])
        lines.append(f"{number}  {rule:17}{' || '.join(sorted(map(show, clauses[-1]))) or 'False'}")
    assert "\n".join(lines) == block_under("The proof")


def test_every_folder_of_the_product_is_named():
    folders = [
        path.parent
        for pattern in ("*", "engine/*", "claims/*")
        for path in ROOT.glob(f"damlsec/{pattern}/__init__.py")
    ]
    assert [folder for folder in folders if f"{folder.name}/`" not in PAGE] == []


def test_every_path_that_is_named_exists():
    paths = [
        str(path.relative_to(ROOT).as_posix()) + "/" * path.is_dir()
        for top in ("damlsec", "certs", "checker", "spec_lang", "assembler", "benchmarks", "tests")
        for path in (ROOT / top, *(ROOT / top).rglob("*"))
    ]
    named = re.findall(r"`([\w/]+(?:/|\.py))`", PAGE)
    assert [name for name in named if not any(f"/{path}".endswith(f"/{name}") for path in paths)] == []
