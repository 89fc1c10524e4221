"""The engine's symbols for builtin functions and for keys, as calls of a spec's functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from certs.terms import APP, Int, Term
from damlsec.claims.specs import types
from damlsec.claims.specs.native import PARSE_NUMERIC, SHOWN, SHOWN_NUMERIC
from damlsec.claims.specs.types import TEXT, args, head
from damlsec.drafting.spelling.places import Places, is_named
from damlsec.drafting.spelling.shapes import native_behind, sides_of
from damlsec.drafting.spelling.text import CannotSay, Text, name_of, record, text
from damlsec.engine.core.effects import Lookup, nodes
from damlsec.engine.values.data import Value
from damlsec.engine.values.origins import Origin, Source, origin_of
from damlsec.engine.values.rewriting import terms_in
from damlsec.lf.syntax import TCon, Type

Scalar = Callable[[Int, Type], Text]
Signature = tuple[str, tuple[Type, ...], Type]
"""A call with a place for its operands, their types, and the type of the result."""
_PARSERS = {"an Int64": "parseInt({})", "a party": "parseParty({})"}


def _parsed(form: str, type_: Type) -> Signature:
    """The symbol for what a text reads as means nothing where it does not parse."""
    return f"(case {form} of Some(n) -> n | None -> 0)", (TEXT,), type_


def _signature(term: Term) -> Signature | None:
    origin = origin_of(term)
    if term.op is not APP or origin.source is not Source.BUILT_IN or is_named(term):
        return None
    builtin, scale = origin.subject.partition(" ")[0], origin.subject.rpartition(" ")[2]
    if builtin == SHOWN_NUMERIC:
        return "show({})", (types.numeric(int(scale)),), TEXT
    if builtin == PARSE_NUMERIC:
        return _parsed(f"parseNumeric({{}}, {scale})", types.numeric(int(scale)))
    if origin.subject == f"is a Numeric {scale}":
        return f"(parseNumeric({{}}, {scale}) is Some)", (TEXT,), types.BOOL
    if (parser := _PARSERS.get(origin.subject.removeprefix("is "))) is not None:
        return f"({parser} is Some)", (TEXT,), types.BOOL
    if (called := native_behind(origin)) is not None:
        name, native = called
        if head(native.result) == "OPTIONAL":
            return _parsed(f"{name}({{}})", args(native.result)[0])
        return f"{name}({{}})", native.operands, native.result
    shown = [type_ for type_, each in SHOWN.items() if each == origin.subject]
    return ("show({})", (shown[0],), TEXT) if shown else None


def result_type(term: Term) -> Type | None:
    """None unless a spec has a function for the term."""
    signature = _signature(term)
    return signature[2] if signature else None


def call(term: Term, scalar: Scalar) -> Text:
    if (signature := _signature(term)) is None:
        raise CannotSay
    form, operands, _ = signature
    given = [scalar(each, type_).words for each, type_ in zip(term.args, operands, strict=True)]
    return text(form.format(", ".join(given)))


def _key(places: Places, type_: Type, row: Iterator[Int], scalar: Scalar) -> Text:
    if isinstance(type_, TCon) and places.world.data_type(type_.name).kind == "record":
        return record([(name, _key(places, each, row, scalar)) for name, each in places.world.members(type_)])
    if (part := next(row, None)) is None:
        raise CannotSay
    return scalar(part, type_)


def _symbols(value: Value) -> set[Origin]:
    """The inputs in a key, whichever round of a loop it is of."""
    return {origin_of(each) for each in terms_in(value) if is_named(each)}


def key_test(places: Places, term: Term, scalar: Scalar) -> Text:
    """Only of a key that the code looks up. What a create or a fetch demands, other lines say."""
    world = places.world
    template = places.template_by(origin_of(term).subject)
    lookups = [node for node in nodes(places.summary.effects) if type(node) is Lookup]
    sought = [_symbols(node.key) for node in lookups if node.template in world.versions(template)]
    if (key := world.template(template).key) is None or not any(
        _symbols(term.args) <= each for each in sought
    ):
        raise CannotSay
    return text(
        f"keyTaken({name_of(world, template)}, {_key(places, key.type, iter(term.args), scalar).words})"
    )


def mixes_templates(places: Places, term: Term) -> bool:
    """Whether it says that the contract with some key is one whose id is of another template."""
    if (sides := sides_of(term)) is None:
        return False
    for holder, other in (sides, sides[::-1]):
        if isinstance(holder, Term) and origin_of(holder).source is Source.KEY_HOLDER:
            (target,) = args(places.id_of(other).type)
            if isinstance(target, TCon) and target.name in places.world.templates:
                return places.world.lineage(target.name) != origin_of(holder).subject
    return False
