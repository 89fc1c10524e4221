"""Our evaluator agrees with what the engines answered when they were recorded."""

from collections import Counter

from damlsec.engine.eval.program import Program
from damlsec.lf.dar import load_dar
from damlsec.lf.world import World
from tests.oracle import subjects
from tests.oracle.client import CANTON, DAML_2, walk
from tests.oracle.evaluations import compare_batch
from tests.oracle.recordings import RECORDED, expression_batch, is_current, recorded_steps, recording
from tests.oracle.transactions import compare_step

AGAIN = "has changed since it was recorded; run `python -m tests.oracle.recordings {}`"


@subjects.for_each(lambda engine: engine.versions, RECORDED)
def test_expressions(engine, case):
    row, batch = recording(engine)["expressions"][str(case)], expression_batch(case)
    assert batch.world.main.id == row["package"], f"the generator {AGAIN.format(engine.name)}"
    tally = compare_batch(engine, batch, row["answers"])
    assert tally["not compared"] <= tally.total() / 100


@subjects.for_each(lambda engine: sorted({*subjects.workouts(engine), *recording(engine)["runs"]}), RECORDED)
def test_runs(engine, case):
    row = recording(engine)["runs"][case]
    assert is_current(engine, case, row), (
        f"{case} {AGAIN.format(engine.name)}, with --prune if it is a fixture"
    )
    program = Program(World(load_dar(subjects.path_of(engine, case))))
    tally = Counter(compare_step(engine, program, step) for step in recorded_steps(engine, case))
    # Some of the packages that were written to mislead the prover make it give up.
    assert tally["committed"] and (case.startswith("proofs/") or not tally["not compared"])


def test_the_workouts_reach_each_kind_of_node_and_failure():
    met = Counter()
    for name in subjects.workouts(CANTON):
        for step in recorded_steps(CANTON, name):
            met[step.answer.get("failure", "none").split()[0].rstrip(":")] += 1
            for node in walk(step.answer.get("roots", ()), rolled_back=True):
                met[node["kind"] + " by interface" * ("interfaceId" in node)] += 1
    nodes = {
        "create",
        "fetch",
        "exercise",
        "lookup",
        "rollback",
        "fetch by interface",
        "exercise by interface",
    }
    failures = {"Upgrade", "EffectfulRollback", "ContractDoesNotImplementInterface", "ContractKeyNotFound"}
    assert nodes | failures | {"ContractNotActive", "WronglyTypedContract", "FailureStatus"} <= set(met)


def test_the_mixed_workout_reaches_what_only_daml_2_10_does():
    failures, results, readings = set(), set(), set()
    world = World(load_dar(subjects.path_of(DAML_2, "workouts/mixed@1.17")))

    def package_name(node):
        return world.package(node["templateId"].partition(":")[0]).name

    for step in recorded_steps(DAML_2, "workouts/mixed@1.17"):
        failures.add(step.answer.get("failure"))
        creators = dict(step.contracts)
        for node in walk(step.answer.get("roots", ())):
            if node["kind"] == "create":
                creators[node["contractId"]] = node
            elif node["kind"] == "fetch":
                readings.add((package_name(creators[node["contractId"]]), package_name(node)))
            elif node.get("choice") == "Collide":
                results.add(node["result"])
    assert {"DisallowedInterfaceExercise", "Upgrade ViewMismatch", "DuplicateContractKey"} <= failures
    assert {("stranger", "cards"), ("cards", "stranger")} & readings
    assert results == {"=", "~"}, "a key finds its own contract, and another key's"
