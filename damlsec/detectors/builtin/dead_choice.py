"""The detectors of paths that can never succeed: `dead-choice` and `key`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations

from certs.terms import Bool, Scalar, Term, all_, and_, any_, eq, implies, not_, subterms
from damlsec.claims.paths import select
from damlsec.detectors.facts import Facts
from damlsec.detectors.later import attempt, cannot_follow
from damlsec.detectors.probes import Probe, differ
from damlsec.detectors.runs import Field, Run, of_template
from damlsec.detectors.stages import never_reached
from damlsec.detectors.suspicions import Sequel, Suspicion, detector
from damlsec.detectors.triage import Trait
from damlsec.detectors.uses import is_comparable
from damlsec.detectors.visibility import unseen
from damlsec.drafting.assets.flows import alternatives, scalars
from damlsec.drafting.harms.scene import template
from damlsec.drafting.queries import apart, overlap
from damlsec.engine.commands.codec import Codec, Json
from damlsec.engine.commands.scenarios import replay
from damlsec.engine.commands.summary import self_id
from damlsec.engine.core.effects import Contract, Create, Exercise, Fetch, Lookup
from damlsec.engine.core.failures import Cause
from damlsec.engine.values.merging import slots
from damlsec.engine.values.origins import Source, origin_of
from damlsec.engine.values.sequences import all_of, any_of, flat_map, leaves, non_empty
from damlsec.lf.syntax import Name, TCon
from damlsec.lf.world import CREATE

_CAUSES = {
    Cause.INACTIVE: ("it uses a contract that it has already consumed", "Drop the second archive."),
    Cause.ENSURE: ("it creates a contract that breaks its ensure clause", ""),
    Cause.NO_PARTY: ("it has no controller, or creates a contract with no signatory", ""),
    Cause.KEY_NOT_FOUND: ("it looks for a key that it has already archived", "Make the choice nonconsuming."),
    Cause.DIVISION_BY_ZERO: ("it divides by zero", ""),
    Cause.OVERFLOW: ("its arithmetic overflows", ""),
    Cause.THROW: ("its checks contradict each other", ""),
}
_ASK = "Make the missing party a controller, or get its authority by a propose-and-accept step."
_Failing = partial(Suspicion, fails=True)
_Unauthorized = partial(Suspicion, fails=True, checks_authority=False, fix=_ASK)


def fails_by(cause: Cause, run: Run) -> Bool:
    return run.summary.fails_by([cause])


def _lacks_authority(run: Run) -> Bool:
    """A fetch without authority only rejects a stranger's contract, so all fetches must pass."""
    fetches = all_of(run.actions, lambda node: type(node) is not Fetch or node.authorized)
    lacks = any_of(
        run.actions, lambda node: type(node) in (Create, Exercise, Lookup) and not_(node.authorized)
    )
    return all_([run.summary.ok, fetches, lacks])


def _is_refused(run: Run) -> Bool:
    return and_(run.summary.ok, not_(run.summary.authorized))


def never_succeeds(probe: Probe) -> Iterator[Suspicion]:
    """Nothing, unless the choice is dead by accident."""
    if not probe.is_last or not probe.cannot(True) or probe.facts.unimplemented(probe.entry):
        return
    is_proved, wanted = probe.facts.is_dead(probe.entry), "some run succeeds"
    lead = f"No input{'' if is_proved else f' with lists of up to {probe.summary.bound}'} succeeds"
    message = f"{lead}: it needs authority that nobody gives."
    yield _Unauthorized("error" if is_proved else "note", message, wanted, _lacks_authority)
    if not is_proved or (probe.summary.ok is False and probe.ends_deliberately):
        return
    # No run gets past the last failure that any run reaches, so that one is the cause.
    for cause in dict.fromkeys([failure.cause for failure in reversed(list(leaves(probe.summary.failures)))]):
        if cause is Cause.DUPLICATE_KEY and probe.can(fails_by(cause, probe.run), fails=True):
            return
        if cause in _CAUSES:
            why, fix = _CAUSES[cause]
            yield _Failing("error", f"{lead}: {why}.", wanted, partial(fails_by, cause), fix=fix)


def _needs_outsider(probe: Probe, field: Field, giving: list[Field]) -> Iterator[Suspicion]:
    """The choice, or a branch, succeeds only if a party that gives no authority is one that does."""

    def is_alone(run: Run) -> Bool:
        return apart(run.values(field), run.values_of(giving))

    def signs(contract: Contract) -> Bool:
        return overlap(select(contract.payload, field.path), contract.signatories)

    creates = [(guard, node.contract) for guard, node in slots(probe.run.children) if type(node) is Create]
    needed = any_([guard for guard, made in creates if field in probe.copied(made.signatories)])
    is_whole = (field.is_stored or needed is not False) and probe.cannot(is_alone(probe.run))
    if not is_whole and (needed is False or not probe.cannot(is_alone(probe.run), needed)):
        return
    if not field.is_stored or not probe.facts.always_made(probe.entry.template, signs):
        is_handed_over = not field.is_stored and field in probe.copied(probe.run.successors)
        yield _Unauthorized(
            "note" if any(field.label == f.label for f in giving) and not is_handed_over else "warning",
            f"{'The choice' if is_whole else 'One branch'} needs the authority of {field}, who neither signs "
            f"nor acts. It succeeds only if {field} is {' or '.join(map(str, giving))}.",
            f"some run succeeds in which {field} is a party of its own",
            lambda run: and_(is_alone(run), _lacks_authority(run)),
            hint=is_whole or needed,
        )


def _refused_after_set_up(probe: Probe) -> Iterator[Suspicion]:
    """An action on a stored id lacks authority over the contract that another choice put there."""
    facts, name = probe.facts, probe.entry.template
    acts = [
        (g, n)
        for g, n in slots(probe.run.children)
        if type(n) in (Exercise, Fetch) and n.authorized is not True
    ]
    follows = any_([g for g, n in acts if any(f.owner == "this" for f in probe.copied(n.contract.id.id))])
    if follows is False:
        return
    for maker in filter(is_comparable, facts.probes([e for e in facts.creators(name) if e != probe.entry])):
        stored = {
            id_
            for c in maker.created
            if c.template == name
            for s in scalars(c.payload)
            for id_ in alternatives(s)
        }
        is_blocked = partial(cannot_follow, maker, maker.are_strangers, probe)
        is_new = any(
            c.id.id in stored for c in maker.created if c.template in facts.session.flows[probe.entry].used
        )
        if (
            is_new
            and is_blocked(and_(probe.summary.success, follows))
            and not is_blocked(_is_refused(probe.run))
        ):
            yield _Unauthorized(
                "warning",
                f"The choice lacks authority over a contract whose id it stores. After {maker.entry.choice} "
                "it gets past that only if two parties that nothing equates are the same.",
                f"the choice can follow {maker.entry.choice}",
                _is_refused,
                hint=probe.are_strangers,
            )


def _makes(template: Name, run: Run) -> Bool:
    return non_empty(of_template(run.created, template))


def _never_follows(maker: Probe, user: Probe) -> bool:
    """Short lists are tried first, as they are quick. A second party on a list may be all that is needed."""
    facts, bound = maker.facts, maker.facts.options.bound
    if not is_comparable(user) or not cannot_follow(maker, True, user, user.summary.success):
        return False
    first, second = facts.probe(maker.entry, bound), facts.probe(user.entry, bound)
    return bool(first and second and cannot_follow(first, True, second, second.summary.success))


def _useless_product(probe: Probe) -> Iterator[Suspicion]:
    """Every choice that could do something with a new contract fails on it. A lost id is `dangling-id`'s."""
    facts, gone, made = probe.facts, probe.gone, probe.made
    left = [
        c.template for c in made if gone.isdisjoint([c.id.id, *scalars(probe.run.all_in(c, "CONTRACT_ID"))])
    ]
    for name in dict.fromkeys(filter(None, left)):
        users = [entry for entry, flow in facts.session.flows.items() if name in flow.used and flow.creations]
        if probe.entry in users or any(entry.template != name for entry in users):
            continue
        if all(_never_follows(probe, user) for user in facts.probes(users)):
            for user in [each.entry for each in facts.probes(users) if each.can(True)][:1]:
                message = (
                    f"No choice can do anything with the new {name.name}: {user.choice} always fails on it."
                )
                fix, sequel = (
                    "Create it in a state that its choices accept.",
                    attempt(facts, user, lambda _: True),
                )
                wanted = f"some choice can use the new {name.name}"
                yield Suspicion(
                    "warning", message, wanted, partial(_makes, name), name.name, sequel=sequel, fix=fix
                )


def _key_holders(terms: Iterable[Scalar]) -> list[Term]:
    return [term for term in subterms(terms) if origin_of(term).source is Source.KEY_HOLDER]


@detector("dead-choice", "Make the choice and the contracts that it creates agree.", Trait.ACTS)
def dead_choice(probe: Probe) -> Iterator[Suspicion]:
    """A choice or a branch can never succeed, or only when two unrelated parties happen to be the same.

    Typical causes are a consuming choice that archives itself again, a create whose signatory never gave
    authority, and a set-up step that leaves a contract on which every later choice fails. An error comes with
    a proof for inputs of any size. Or the controller cannot see the contract, or a holding that it offers.

    It is quiet for a stub that aborts on purpose, and for equalities that `ensure` or an assertion demands.
    """
    yield from never_succeeds(probe)
    run = probe.run
    if not is_comparable(probe) or not probe.can(True):
        return
    if probe.summary.authorized is not True and probe.can(_lacks_authority(run), fails=True):
        giving = probe.copied(run.this.signatories + run.controllers)
        for field in [probe.origins[term] for term in probe.parties if probe.origins[term] not in giving]:
            yield from _needs_outsider(
                probe, field, [f for f in giving if f.is_stored or not field.is_stored]
            )
    is_closed = not probe.facts.unimplemented(probe.entry)
    if is_closed and probe.summary.authorized is not True and probe.cannot(probe.are_strangers):
        message = "The choice has enough authority only if two parties that nothing equates are the same."
        wanted = "some run succeeds in which each party is another"
        yield _Unauthorized("warning", message, wanted, _is_refused, hint=probe.are_strangers)
    yield from _refused_after_set_up(probe)
    yield from _useless_product(probe)
    yield from never_reached(probe)
    yield from unseen(probe, probe.are_strangers)
    if (twice := fails_by(Cause.INACTIVE, run)) is not False:
        ids = [self_id(), *[term for term, f in probe.origins.items() if f.leaf.kind == "CONTRACT_ID"]]
        found = [t for contract in probe.used for t in alternatives(contract.id.id) if isinstance(t, Term)]
        ids += [term for term in found if origin_of(term).source is Source.ARGUMENT]
        # To look up the key of a contract that was itself found by key gives that same contract.
        keyed = _key_holders(found if is_closed else [twice])  # A stand-in may return any key.
        ids += [holder for holder in keyed if not _key_holders(holder.args)]
        (why, fix), hint = _CAUSES[Cause.INACTIVE], differ(combinations(dict.fromkeys(ids), 2))
        message = f"One branch fails though no id is given twice: {why}."
        shows = partial(fails_by, Cause.INACTIVE)
        yield _Failing("warning", message, "each contract is consumed once", shows, hint=hint, fix=fix)


def _is_own_doing(probe: Probe, taken: Bool) -> Bool:
    """That no contract but the choice's own has any key, and that the caller's names are new."""
    terms = {
        (origin_of(term).source, origin_of(term).subject, term.args): term for term in subterms((taken,))
    }
    loaded, found = [contract.id.id for contract in (probe.run.this, *probe.used)], []
    for (source, *key), term in terms.items():
        if source is Source.HAS_KEY or (source is Source.FRESH and term.is_bool):
            holder = terms.get((Source.KEY_HOLDER, *key))  # type: ignore[arg-type]
            found.append(implies(term, holder is not None and any_([eq(holder, id_) for id_ in loaded])))
    names = [(t, f) for t, f in probe.origins.items() if f.leaf.kind in ("PARTY", "TEXT", "INT64")]
    pairs = [
        (a, b)
        for (a, f), (b, g) in combinations(names, 2)
        if f.leaf.kind == g.leaf.kind and "arg" in (f.owner, g.owner)
    ]
    return all_([*found, differ([pair for pair in pairs if probe.can(differ([pair]))])])


def _with_rival(facts: Facts, name: Name, scenario: Json) -> Json:
    """The scenario, in which a receiver already has a holding just like the one that they are to get."""
    run, world = Run(facts.plan, replay(facts.session.program, scenario)[0]), facts.world
    freed = flat_map(run.scene.taken, lambda h: h.owners if h.contract.template == name else ())
    for given in run.scene.given:
        if given.contract.template == name and apart(given.owners, freed):
            payload, id_ = Codec(world).write(TCon(name), given.contract.payload), scenario["nextContractId"]
            rival = {"contractId": id_, "templateId": world.exact_name(name), "payload": payload}
            return scenario | {"contracts": [*scenario["contracts"], rival]}
    return scenario


def _taken_by_receiver(probe: Probe) -> Iterator[Suspicion]:
    """A holding changes hands, its key allows one for each owner, and the choice never looks for that one."""
    looked_up = {node.template for node in probe.nodes if type(node) is Lookup}
    scene = probe.run.scene
    if not any(scene.is_token(h) or scene.habits.is_funded(scene.holder(h)) for h in leaves(scene.taken)):
        return
    for given in leaves(scene.given):
        name, parts = template(given.contract), probe.copied(given.contract.key)
        is_named = any(not part.is_stored and part.leaf.kind != "PARTY" for part in parts)
        is_kept = name == probe.entry.template and all(part.is_stored for part in parts)
        if (
            name not in looked_up
            and scene.holder(given).amount
            and not (is_named or is_kept)
            and set(probe.copied(given.owners)) & set(parts)
        ):
            yield _Failing(
                "warning",
                f"The choice fails if the receiver already has a {name.name} with the same key.",
                "each new key is free",
                partial(fails_by, Cause.DUPLICATE_KEY),
                cause=str(name),
                hint=probe.are_strangers,
                sequel=Sequel(partial(_with_rival, probe.facts, name), lambda *_: True),
                fix=f"Look the key up first, and merge the two {name.name} contracts.",
            )


@detector("key", "Archive a key's holder before creating its successor.", Trait.CREATE)
def key(probe: Probe) -> Iterator[Suspicion]:
    """A create that passes `ensure` is refused because of its key.

    A maintainer is not a signatory. Or, where keys are unique, a branch creates a key that a contract which
    it uses still holds, or creates one key twice. The ledger rejects both, so that path never works.

    A transfer also fails for a receiver who has the same holding, if it never looks for that one. Any other
    key that is taken by another contract, or by the caller's own choice of names, is quiet.
    """
    if probe.entry.choice == CREATE or any(contract.key is not None for contract in probe.made):
        message = "A maintainer of the key need not be a signatory, and the create then fails."
        shows, fix = partial(fails_by, Cause.MAINTAINER), "Take the maintainers from the signatories."
        yield _Failing(
            "warning",
            message,
            "maintainers are signatories",
            shows,
            key="" if probe.entry.choice == CREATE else "maintainer",
            fix=fix,
        )
    if probe.entry.choice != CREATE and (taken := fails_by(Cause.DUPLICATE_KEY, probe.run)) is not False:
        is_always, shows = probe.cannot(True), partial(fails_by, Cause.DUPLICATE_KEY)
        message = (
            f"{'Every run' if is_always else 'One branch'} creates a key that its own contracts still hold."
        )
        hint = is_always or (is_comparable(probe) and _is_own_doing(probe, taken))
        yield _Failing("error" if is_always else "warning", message, "each new key is free", shows, hint=hint)
        if hint is not True and is_comparable(probe):
            yield from _taken_by_receiver(probe)
