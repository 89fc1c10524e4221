"""That a run ends, which a summary takes for granted and `succeeds` does not."""

from __future__ import annotations

from certs.terms import Bool, Term, all_, and_, app, implies, le, lt, symbol
from damlsec.claims.claim import Assumption
from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core, make
from damlsec.claims.specs.elaboration import Scope
from damlsec.claims.specs.names import Absent
from damlsec.claims.specs.subjects import operand_names, scope_of
from damlsec.engine.commands.summary import Summary
from damlsec.engine.core.functions import Code
from damlsec.engine.core.machine import Descent
from damlsec.engine.eval.program import Program
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import Entry
from spec_lang.syntax import Node


def _ends(place: int, descent: Descent) -> Term:
    return app(symbol(f"recursion {place + 1}, of {descent.name}, ends", is_bool=True))


def ends(program: Program, summary: Summary) -> Bool:
    """Only a `decreases` can show that a recursion's symbol is true."""
    skipped = any(map(program.reach.may_loop, summary.skipped))
    vague = not skipped or app(symbol("a function that is not followed ends", is_bool=True))
    return all_([vague, *[_ends(place, descent) for place, descent in enumerate(summary.descents)]])


def _callee(descent: Descent) -> Name | Entry | None:
    """A choice, or a top-level function that is called with just its declared parameters."""
    code = next((part for part in descent.key if isinstance(part, Code)), None)
    if code is not None:
        return code.owner if code.is_head else None
    template, interface, choice = descent.key
    return Entry(template, choice) if interface is None else None


def _callees(context: Context, node: Node) -> list[tuple[Name | Entry, list[tuple[str, Type]]]]:
    names, (name, words, _) = context.names, node.parts
    if words is not None:
        return [(f, operand_names(names, f, words, node)) for f in names.function(name)]
    try:
        entries = [entry for entry in names.choice(name)[1] if entry.interface is None]
    except Absent:
        raise name.error("write Module:Template.Choice, or Module:function(a, b)") from None
    return [(e, [("this", TCon(e.template)), ("arg", names.world.choice(e).arg_type)]) for e in entries]


def declare_decreases(context: Context, node: Node) -> None:
    """Add a measure for a recursion.

    Its key names only the recursion, so there is never a second: two measures could take turns to fall.
    """
    for callee, operands in _callees(context, node):
        variables = {word: make("variable", t, data=level) for level, (word, t) in enumerate(operands)}
        missing = scope_of("a measure speaks of the call's operands alone").missing
        measure = context.elaborator.value(node.parts[2], Scope(variables, missing, len(operands)))
        if measure.type not in (types.TIME, types.DATE, types.DURATION):
            measure = coercion.units(measure, coercion.scale(measure, node.parts[2]))
        context.refuse_params(node)
        context.assumptions.append(_measured(context, node, callee, len(operands), measure))


def _measured(context: Context, node: Node, callee: Name | Entry, arity: int, measure: Core) -> Assumption:
    """A recursion that does not end has a depth at which the measure is negative or does not fall."""
    reader = context.reader

    def formula(summary: Summary) -> Bool:
        facts = []
        for place, descent in enumerate(summary.descents):
            if descent.step is not None and _callee(descent) == callee:
                recurs, *calls = descent.step
                if recurs is False:
                    facts.append(_ends(place, descent))
                elif isinstance(callee, Entry) or len(calls[0]) == arity:
                    evaluation = reader.evaluation(summary)
                    outer, inner = (evaluation.value(measure, args[:arity]) for args in calls)
                    falls = implies(recurs, and_(le(0, outer), lt(inner, outer)))
                    facts.append(implies(falls, _ends(place, descent)))  # type: ignore[arg-type]
        return all_(facts)

    key = f"decreases {reader.digests.of(callee)}"
    return Assumption(key, node.line, lambda claim: not claim.checks_authority, formula, needs_grant=False)
