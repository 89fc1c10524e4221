"""Reading a `template` line, and what any line says of a view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from damlsec.claims.paths import Path
from damlsec.claims.policy.lines import Line, Signing, TemplateLine, View
from damlsec.claims.policy.parties import observers_of, parties_of
from damlsec.claims.specs import coercion, following
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.core import Core, field
from damlsec.claims.specs.elaboration import Elaborator, Scope
from damlsec.claims.specs.names import Names, whole
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.subjects import payload_scope
from damlsec.claims.specs.types import describe
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, TCon, Type
from damlsec.lf.world import World
from spec_lang.syntax import Node


def _scope(context: Context, template: Name, node: Node) -> Scope:
    scope = payload_scope(context.names.kind_for(template, node), "this line speaks of one contract alone")
    return with_bare_fields(context.elaborator, scope, node)


def with_bare_fields(e: Elaborator, scope: Scope, node: Node) -> Scope:
    """Each field of `this` also goes by its bare name, unless the scope has that name."""
    payload = coercion.fields_of(scope.variables["this"])
    members = coercion.members(e.names, payload.type)
    fields = {demangle(label): field(payload, label, type_) for label, type_ in members.items()}
    for word in fields:
        label_in(members, word, node)  # Refuses two fields that go by one name.
    ambiguous = frozenset([word for word in fields if word in e.definitions or word in e.params])
    bare = {word: core for word, core in fields.items() if word not in ambiguous}
    return replace(scope, variables={**bare, **scope.variables}, follows=True, ambiguous=ambiguous)


def place_in(names: Names, type_: Type, place: Node) -> tuple[Path, Type]:
    """A field that is reached through records alone, and its type."""
    path: Path = ()
    for word in place.parts:
        known, text = coercion.members(names, type_), word.text.lstrip(".")
        if text == "this" and word is place.parts[0] and place.parts[1:]:
            continue
        if (label := label_in(known, text, word)) is None:
            raise word.error(f"{describe(type_)} has no field {text}", map(demangle, known), text)
        path, type_ = (*path, label), known[label]
    return path, type_


def data_methods(world: World, interface: Name) -> dict[str, Type]:
    """The methods that take nothing and give data, unless a field of the view has the name."""
    declared = world.interface(interface)
    fields = dict(world.members(declared.view)) if isinstance(declared.view, TCon) else {}
    return {name: t for name, t in declared.methods.items() if name not in fields and world.is_data(t)}


def view_of(context: Context, template: Name, node: Node) -> View:
    """`node` is an interface and the settings of its view's fields."""
    names, (word, settings) = context.names, node.parts
    interface = names.kind_of(whole(word, names.owner(word)), word).interface
    if interface is None or not any(
        names.world.instance(v, interface) for v in names.world.versions(template)
    ):
        raise word.error(f"this is no interface that {template} implements")
    scope, fields = _scope(context, template, node), list[tuple[Path, Core]]()
    offered, methods = data_methods(names.world, interface), dict[str, Core]()
    for setting in settings.parts:
        place, value = setting.parts
        if (method := label_in(offered, place.text, place)) is not None and value.kind != "any":
            if method in methods:
                raise place.error("this method is given twice")
            methods[method] = context.elaborator.typed(value, scope, offered[method])
            continue
        path, type_ = place_in(names, names.world.interface(interface).view, place)
        if value.kind != "any":
            fields.append((path, context.elaborator.typed(value, scope, type_)))
    return View(
        template, interface, tuple(sorted(fields, key=lambda each: each[0])), tuple(sorted(methods.items()))
    )


def _signing(context: Context, template: Name, node: Node) -> Signing:
    _, signers, observed, keyed, *clauses = node.parts
    e, scope = context.elaborator, _scope(context, template, node)
    key = keyed and e.typed(keyed.parts[1], scope, following.key_type(context.names, template, keyed))
    return Signing(
        template,
        parties_of(e, signers.parts[0], scope),
        others=signers.parts[1] is not None,
        facts=tuple([e.condition(each.parts[0], scope) for each in clauses if each.kind == "ensures"]),
        views=tuple([view_of(context, template, each) for each in clauses if each.kind == "shows"]),
        observers=observers_of(e, observed, scope) if observed else None,
        key=key,
        is_unique=keyed is not None and keyed.parts[0] is not None,
        maintainers=keyed and keyed.parts[2] and parties_of(e, keyed.parts[2].parts[0], scope),
    )


def _templates(earlier: Sequence[Line], names: Names, listed: Node) -> list[Name]:
    if listed.kind == "paths":
        return list(
            dict.fromkeys([each for word in listed.parts for each in following.all_named(names, word)])
        )
    taken = {each.template for line in earlier if isinstance(line, TemplateLine) for each in line.signings}
    every = following.every_newest(names)
    if taken.issuperset(every):
        raise listed.error("this matches no template")
    return [template for template in every if template not in taken]


def template_line(context: Context, node: Node, earlier: Sequence[Line] = ()) -> TemplateLine:
    templates = _templates(earlier, context.names, node.parts[0])
    signings = tuple([_signing(context, template, node) for template in templates])
    keys = tuple([f"template {context.reader.digests.of(signing)}" for signing in signings])
    return TemplateLine("\n".join(node.lines), keys, signings)
