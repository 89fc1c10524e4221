"""Random histories on the concrete ledger, held against the invariants and `can` rules that were proved.

Mallory is not trusted. A signatory's direct create or archive that breaks an invariant is left out, unless
that signatory is a stranger to the contract for which it breaks.

    python -m tests.damlsec.claims.specs.random_histories MUTANTS HISTORIES
"""

import random
import re
import sys
from collections import Counter
from dataclasses import replace
from itertools import product

from assembler.errors import AssemblyError
from damlsec.calls import call
from damlsec.claims.claim import goal_of
from damlsec.claims.declarations import Reading
from damlsec.claims.paths import select, template_leaves
from damlsec.claims.specs.core import parts_of
from damlsec.claims.specs.invariants import is_direct
from damlsec.claims.specs.subjects import payload_scope
from damlsec.engine.commands.codec import Codec
from damlsec.engine.commands.scenarios import initial_store, submit
from damlsec.engine.values.data import UNIT, ContractId
from damlsec.lf.syntax import TCon
from damlsec.lf.world import CREATE, Entry
from damlsec.verification.judging import as_proved, assumed_by
from tests.support.designs import Design, design, design_names
from tests.support.fixtures import FIXTURES, dar_of
from tests.support.specs import certify, draft_of, plan_of, session_of, texts

PARTIES, WEIGHTS = ("Alice", "Bob", "Mallory"), (5, 2, 2)
COMMANDS = 60
_SCALARS = {
    "UNIT": [{}],
    "BOOL": [False, True],
    "INT64": ["0", "0", "1", "1", "2", "3", "-1"],
    "NUMERIC": ["0", "0", "1", "1", "2", "3", "-1"],
    "TEXT": ["a", "a", "b"],
    "TIMESTAMP": ["1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000030Z"],
}
_EDITS = [
    (r"\b(assert|assertMsg|archive|create)\b[^;{}]*(\{[^;{}]*\})?;", ""),
    (r"\b(create\b[^;{}]*\{[^;{}]*\});", r"\1; \1;"),
    (r" \+ ", " - "),
    (r" - ", " + "),
    (r" == ", " /= "),
    (r" (<|>)= ", r" \1 "),
    (r" (<|>) ", r" \1= "),
    (r" && ", " || "),
    (r" && [\w.]+ == [\w.]+", ""),
    (r"choice (?!@)", "choice @nonConsuming "),
    (r"\barg\.", "this."),
    (r"\bthis\.(?=amount|units)", "arg."),
    (r"ensure [^;]*;", ""),
    (r"(signatories \[[\w.]+), [\w.]+", r"\1"),
    (r"signatories (\[[\w.]+\]);(\s*)observers (\[[\w.]+\])", r"signatories \3;\2observers \1"),
]


def subjects():
    found = {name: design(name) for name in design_names()}
    for spec in sorted((FIXTURES / "ledger").glob("*.spec")):
        right, wrong = (spec.with_name(f"{spec.stem}_{each}.lf").read_text() for each in ("right", "wrong"))
        found[f"ledger/{spec.stem}"] = Design(right, wrong, spec.read_text(), "2.1")
    return found


def mutants(source, rng):
    body = re.sub(r"--.*", "", source)
    edits = [(found, new) for pattern, new in _EDITS for found in re.finditer(pattern, body)]
    rng.shuffle(edits)
    return [body[: found.start()] + found.expand(new) + body[found.end() :] for found, new in edits]


class Ledger:
    """`names` are the invariants to be held to, and `abilities` the `can` claims with what they assume."""

    def __init__(self, dar, spec, names, abilities=()):
        self.session, self.abilities = session_of(dar), abilities
        self.world, reading = self.session.world, Reading(self.session, texts(spec), {})
        context, self.invariants = reading.context, []
        self.reader = context.reader
        for node in [n for n in reading.declarations if n.kind == "invariant" and n.parts[0].text in names]:
            kind = context.names.kind(node.parts[1])
            scope = replace(payload_scope(kind, ""), sees_ledger=True)
            self.invariants.append(
                (node.parts[0].text, kind, context.elaborator.condition(node.parts[2], scope))
            )

    def _value(self, type_, store, rng):
        if isinstance(type_, TCon):
            return {label: self._value(member, store, rng) for label, member in self.world.members(type_)}
        if type_.name == "PARTY":
            return rng.choices(PARTIES, WEIGHTS)[0]
        if type_.name == "CONTRACT_ID":
            ids = [id_ for id_, each in store.active.items() if each.template == type_.args[0].name]
            return f"#{rng.choice(ids or [10**6])}"
        if type_.name == "OPTIONAL":
            return rng.choice([None, self._value(type_.args[0], store, rng)])
        if type_.name == "LIST":
            return [self._value(type_.args[0], store, rng) for _ in range(rng.randrange(3))]
        return [] if type_.name == "GENMAP" else rng.choice(_SCALARS[type_.name])

    def _run(self, store, rng):
        entry, cid = Entry(rng.choice(self.world.templates), CREATE), None
        usable = [(id_, e) for id_, each in store.active.items() for e in self.world.entries(each.template)]
        if usable and rng.random() < 0.7:
            id_, entry = rng.choices(usable, [1 if e.choice == "Archive" else 12 for _, e in usable])[0]
            cid = ContractId(id_)
        type_ = self.world.argument_type(entry)
        argument = Codec(self.world).read(type_, self._value(type_, store, rng))
        return submit(self.session.program, store, PARTIES, entry, cid, argument)

    def _broken(self, run, store):
        state = replace(run, before=store)
        for name, kind, core in self.invariants:
            needs = all if any(part.op in ("all", "active") for part in parts_of(core)) else any
            for id_, contract in store.active.items():
                if contract.template in kind.templates and needs(
                    p != "Mallory" for p in contract.signatories
                ):
                    (this,) = self.reader.run(state).active(kind, ContractId(id_))[0]
                    if self.reader.evaluation(state).value(core, (this,)) is not True:
                        yield name, contract

    def _is_trusted_by(self, contract, acted_on):
        leaves = template_leaves(self.world, contract.template)
        held = [value for leaf in leaves for value in select(contract.payload, leaf.path)]
        ids = [each.id for each in held if type(each) is ContractId]
        return acted_on.id.id in ids or not {*acted_on.signatories}.isdisjoint(
            [*held, *contract.stakeholders]
        )

    def _stranded(self, store, counts):
        for claim, assumed in self.abilities:
            can = claim.ability
            ids = [
                [i for i, c in store.active.items() if c.template in k.templates] for k in can.demand.kinds
            ]
            for some in list(product(*ids))[:4]:
                before = replace(store, active=dict(store.active))
                base = submit(self.session.program, before, (), claim.entry, ContractId(some[0]), UNIT)
                params = {word: f"#{id_}" for word, id_ in zip(can.words, some, strict=True)}
                state = can.state(replace(base, before=before, params=params))
                counts["states under a can rule"] += can.premise(state) is True
                if goal_of(claim, state, assumed) is not True:
                    yield claim.name

    def history(self, rng, counts):
        """The names of what it breaks."""
        store = initial_store(self.session.program, {"contracts": []})
        for store.time in range(COMMANDS):
            if (run := self._run(store, rng)).success is not True:
                continue
            after = replace(store, active=dict(store.active))
            after.commit(run.effects)
            direct, broken = is_direct(run), list(self._broken(run, after))
            if faults := [n for n, each in broken if not (direct and self._is_trusted_by(each, run.this))]:
                return faults
            if not broken:
                store.active = after.active
                counts["direct commands" if direct else "choices"] += 1
                if faults := list(self._stranded(store, counts)):
                    return faults
        return []


def proved_in(dar, spec):
    """A ledger that is held to all that was proved, and how many rules and invariants were not."""
    made, verification = certify(texts(spec), dar)
    failed = {r.name for r in verification.results if r.verdict not in ("proved", "vacuous")}
    plan, abilities = plan_of(spec, dar), []
    for claim in [each for each in plan.verifiers.rules if each.ability and each.name not in failed]:
        record = next(each for each in made.records if each.claim == claim.identity)
        abilities.append((as_proved(claim, record), assumed_by(plan, claim, record.assumes)))
    return Ledger(dar, spec, {r.name for r in verification.results} - failed, abilities), len(failed)


def campaign(name, most_mutants, histories, counts):
    """Each source on which something that was proved is broken."""
    (right, wrong, spec, version), rng = subjects()[name], random.Random(name)
    lines = draft_of(dar_of(right, version), spec).lines
    spec = "\n".join([spec, *[line for line in lines if line.startswith("invariant")]])
    for source in [right, wrong, *mutants(right, rng)[:most_mutants]]:
        try:
            ledger, failed = proved_in(dar_of(source, version), spec)
        except AssemblyError:
            continue
        proved = len(ledger.invariants) + len(ledger.abilities)
        counts.update(
            {"packages": 1, "proved": proved, "not proved": failed, "histories": histories * bool(proved)}
        )
        if proved and (faults := [each for _ in range(histories) for each in ledger.history(rng, counts)]):
            yield source, faults


if __name__ == "__main__":
    total = Counter()
    with call():
        for subject in subjects():
            for found in campaign(subject, int(sys.argv[1]), int(sys.argv[2]), total):
                total["broken"] += 1
                print(subject, *found)
            print(subject, dict(total), flush=True)
