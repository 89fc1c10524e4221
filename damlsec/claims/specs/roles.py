"""Roles, which let one file of rules serve many packages, and the bindings of templates to them."""

from __future__ import annotations

from dataclasses import replace

from damlsec.claims.paths import NUMBERS, Path, innermost, leaves_for, show_path, type_at
from damlsec.claims.specs import types
from damlsec.claims.specs.context import Context
from damlsec.claims.specs.names import whole
from damlsec.claims.specs.places import among, record_fields, words_of
from damlsec.claims.specs.types import Binding, Kind, describe
from damlsec.lf.syntax import Name, TCon, TStruct, Type
from spec_lang.syntax import Node


def declare_role(context: Context, node: Node) -> None:
    name, *members = node.parts
    if not name.text.isalnum() or name.text in (*context.names.roles, "Contract"):
        raise name.error("a role needs a name of its own, of one word")
    fields = {member.parts[0].text: context.names.type(member.parts[1]) for member in members}
    if len(fields) < len(members):
        raise name.error("this role has two fields of one name")
    context.names.roles[name.text] = Kind(types.struct(**fields))
    context.names.role_declarations[name.text] = node


def _place(context: Context, template: Name, wanted: Type, words: Path, node: Node) -> Path:
    """A binding computes nothing, so a firm cannot make a rule true by how it binds."""
    world = context.names.world
    leaves = leaves_for(world, template, show_path(words))
    scale = types.scale_of(wanted)
    paths = record_fields(leaves) if scale is None else [leaf.path for leaf in leaves if leaf.kind in NUMBERS]

    def fits(path: Path) -> bool:
        found = type_at(world, TCon(template), path)
        own = types.scale_of(innermost(found))
        if scale is None or own is None:
            return found == wanted
        return own <= scale and (wanted != types.INT or innermost(found) == wanted)

    return among(list(filter(fits, paths)), words, node, f"a field of {template} of type {describe(wanted)}")


def declare_binding(context: Context, node: Node) -> None:
    """A field of the role that the line leaves out is the template's field of the same name."""
    role, template, *lines = node.parts
    roles = context.names.roles
    versions = context.names.template(template)
    if role.text not in roles:
        raise role.error(f"there is no role {role.text}", roles)
    kind = roles[role.text]
    assert isinstance(kind.fields, TStruct)
    fields, given = dict(kind.fields.fields), {line.parts[0].text: line.parts[1] for line in lines}
    for line in lines:
        if line.parts[0].text not in fields or given[line.parts[0].text] is not line.parts[1]:
            raise line.parts[0].error(f"{role.text} has no such field, or it is bound twice", fields)

    def place(version: Name, label: str) -> Path | str:
        source = given.get(label)
        if source is None:
            return _place(context, version, fields[label], (label,), template)
        if source.kind == "STRING" and fields[label] != types.TEXT:
            raise source.error("only a Text can be bound to a constant")
        if source.kind == "STRING":
            return str(source.string)
        words = words_of(source)
        return _place(context, version, fields[label], words[words[0] == "this" :], source)

    new = [Binding(v, tuple([place(v, label) for label in fields])) for v in whole(template, versions)]
    if any(each.template in kind.templates and each not in kind.bindings for each in new):
        raise template.error(f"this is already bound to {role.text}, in another way")
    order = context.names.world.templates.index
    bindings = tuple(sorted({*kind.bindings, *new}, key=lambda each: order(each.template)))
    roles[role.text] = replace(kind, templates=tuple([each.template for each in bindings]), bindings=bindings)
    shown = [
        f'{label} = "{at}"' if isinstance(at, str) else f"{label} = {show_path(at)}"
        for label, at in zip(fields, new[-1].places, strict=True)
    ]
    context.notes.append(f"bind {role.text} to {template.text} {{ {', '.join(shown)} }}")
