"""What follows `on`: the choices or functions, and what is in scope for each."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass

from damlsec.claims.specs import following, types
from damlsec.claims.specs.core import CONTROLLERS, OUTCOME, Core, field, make
from damlsec.claims.specs.elaboration import Scope
from damlsec.claims.specs.functions import PARTIES
from damlsec.claims.specs.names import Absent, Names, absent, whole
from damlsec.claims.specs.types import EVERYTHING, Kind
from damlsec.lf.syntax import Name, Type
from damlsec.lf.world import CALL, Entry
from spec_lang.syntax import Node

RUN_WORDS = ("run", "this", "self", "arg", "now", "controllers", "result")


@dataclass(frozen=True, slots=True)
class Subject:
    """Entries that one reading of a declaration serves. `is_wide` if they were not named one by one."""

    entries: tuple[Entry, ...]
    scope: Scope
    is_wide: bool = False


def scope_of(why: str, **variables: Core) -> Scope:
    """The words about a run that are not given are missing for this reason."""
    has_run = "now" in variables
    return Scope(variables, {w: why for w in RUN_WORDS if w not in variables and (w != "run" or not has_run)})


def _leaf(op: str, type_: Type, *reads: str) -> Core:
    return make(op, type_, data=type_, reads=(*reads, (op, type_)))


def this_of(kind: Kind) -> dict[str, Core]:
    """The root's contract and its id."""
    this = make("this", types.contract_of(kind, True), data=kind, reads=(("this", kind),))
    return {"this": this, "self": field(this, "id", types.id_of(this.type))}


def _of_choice(kind: Kind, **more: Core) -> Scope:
    return scope_of(
        "this has another type in each choice, so the rule must name one",
        **this_of(kind),
        now=_leaf("now", types.TIME),
        controllers=_leaf("controllers", PARTIES, CONTROLLERS),
        **more,
    )


def _declared_by(names: Names, node: Node, entries: list[Entry]) -> list[Entry]:
    """Of the choices that share a name, those that one interface declares, or the template itself."""
    owners = whole(node, names.owner(node))
    found = [entry for entry in entries if (entry.interface or entry.template) in owners]
    if not found:
        raise absent(node, "this does not declare the choice")
    return found


def _named(names: Names, node: Node) -> Iterator[Subject]:
    kind, entries = names.choice(node.parts[0])
    if node.parts[1] is not None:
        entries = _declared_by(names, node.parts[1], entries)
    return _one_by_one(names, kind, entries)


def _globbed(names: Names, node: Node) -> Iterator[Subject]:
    for template in following.every_newest(names):
        kind = names.kind_for(template, node)
        entries = [entry for entry in names.entries(kind) if following.fits(node, template, entry.choice)]
        yield from _one_by_one(names, kind, entries)


def _one_by_one(names: Names, kind: Kind, entries: list[Entry]) -> Iterator[Subject]:
    """The versions of a choice are read at the types of the newest."""
    groups: dict[tuple[Name | None, str, str], list[Entry]] = {}
    for entry in entries:
        if entry.template != entry.interface:
            key = entry.interface, names.world.lineage(entry.template), entry.choice
            groups.setdefault(key, []).append(entry)
    for group in groups.values():
        choice = names.world.choice(group[-1])
        arg, result = _leaf("arg", choice.arg_type), _leaf("result", choice.result_type, OUTCOME)
        yield Subject(tuple(group), _of_choice(kind, arg=arg, result=result))


def _wide(names: Names, node: Node) -> Iterator[Subject]:
    kind = names.kind(node.parts[0]) if node.parts else EVERYTHING
    yield Subject(tuple(names.entries(kind)), _of_choice(kind), True)


def other_choices(names: Names, taken: Container[Entry]) -> Subject:
    entries = [entry for entry in names.entries(EVERYTHING) if entry not in taken]
    return Subject(tuple(entries), _of_choice(EVERYTHING), True)


def operand_names(names: Names, function: Name, words: Node | None, node: Node) -> list[tuple[str, Type]]:
    params, given = names.world.signature(function)[:-1], words.parts if words else ()
    if len(params) != len(given):
        raise node.error(f"{function} has {len(params)} parameters")
    return [(word.text, type_) for word, type_ in zip(given, params, strict=True)]


def _function(names: Names, node: Node) -> Iterator[Subject]:
    world = names.world
    for function in names.function(node.parts[0]):
        if not world.is_callable(function):
            raise node.error("this function is polymorphic, is an Update, or takes or returns a function")
        entry = Entry(function, CALL)
        arg = _leaf("arg", world.argument_type(entry))
        params = enumerate(operand_names(names, function, node.parts[1], node))
        variables = {word: field(arg, f"_{place + 1}", type_) for place, (word, type_) in params}
        variables["result"] = _leaf("result", world.signature(function)[-1], OUTCOME)
        scope = scope_of("a pure function has no ledger")
        yield Subject((entry,), Scope(variables, scope.missing))


_TARGETS = {
    "choice": _named,
    "glob": _globbed,
    "any_choice": _wide,
    "every_choice": _wide,
    "function": _function,
}


def _excepted(names: Names, node: Node, entries: list[Entry]) -> list[Entry]:
    """A bare word is a choice's name."""
    if ":" in node.text or "." in node.text:
        kind, rest = names.kind_and_rest(node)
        found = names.choice(node)[1] if rest else names.entries(kind)
    else:
        found = [entry for entry in entries if entry.choice == node.text]
    if names.has_packages and set(found).isdisjoint(entries):
        raise node.error("this excepts no choice", [entry.choice for entry in entries])
    if node.text.rpartition(".")[2] == "Archive":
        _require_plain(names, node, [entry for entry in entries if entry in found])
    return found


def _require_plain(names: Names, node: Node, archives: list[Entry]) -> None:
    """Whoever excepts Archive means the usual one, so the name must hide no other code."""
    for entry in archives:
        if not names.archives.is_plain(entry):
            raise node.error(f"{entry} may not be the usual Archive; name the choices that you mean")


def subjects_of(names: Names, targets: Node) -> list[Subject]:
    """Each entry once. A target that matches nothing is an error, unless it is only `if implemented`."""
    *listed, exceptions, if_implemented = targets.parts
    found = []
    for target in listed:
        try:
            own = list(_TARGETS[target.kind](names, target))
            if names.has_packages and not any(subject.entries for subject in own):
                why = ", since no template at hand implements it" * (target.kind != "glob")
                raise absent(target, f"this matches no choice{why}")
            found += own
        except Absent:
            if not if_implemented:
                raise
    every = [entry for subject in found for entry in subject.entries]
    seen: set[Entry] = set()
    if exceptions and found:
        seen = {entry for node in exceptions.parts for entry in _excepted(names, node, every)}
    if every and seen.issuperset(every):
        raise targets.error("this matches no choice")
    if len(set(every)) < len(every):
        raise targets.error("this names one choice twice")
    return [Subject(tuple([e for e in s.entries if e not in seen]), s.scope, s.is_wide) for s in found]


def payload_scope(kind: Kind, why: str) -> Scope:
    """For what speaks of one contract alone, which is bound at level 0."""
    this = make("variable", types.contract_of(kind, False), data=0)
    return Scope({"this": this}, scope_of(why).missing, level=1)
