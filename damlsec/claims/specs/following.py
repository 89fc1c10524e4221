"""How a policy's lines reach a value: through a contract id, an Optional or a constructor.

What they reach may not be there. It then counts as some value, so a line is proved only if it holds
whichever that is. `claims/specs/stored.py` gives the values.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from damlsec.claims.specs import coercion, types
from damlsec.claims.specs.core import Core, field, make
from damlsec.claims.specs.names import Names, absent, whole
from damlsec.claims.specs.places import label_in
from damlsec.claims.specs.types import args, describe, head
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import Name, TBuiltin, TCon, Type
from spec_lang.syntax import Node


def id_type(template: Name) -> Type:
    return TBuiltin("CONTRACT_ID", (TCon(template),))


def id_in(core: Core) -> Core | None:
    """The id that a value is, or the id of the contract that it is."""
    if types.is_contract(core.type):
        return field(core, "id", types.id_of(core.type))
    return core if head(core.type) == "CONTRACT_ID" else None


def template_in(names: Names, id_: Core) -> Name | None:
    """The newest version of the template that an id's type names, if it names one."""
    target = args(id_.type)[0]
    if not isinstance(target, TCon) or target.name not in names.world.package(target.name.package).templates:
        return None
    return names.world.versions(target.name)[-1]


def interface_in(names: Names, id_: Core) -> Name | None:
    target = args(id_.type)[0]
    return target.name if isinstance(target, TCon) and target.name in names.world.interfaces else None


def is_self(id_: Core) -> bool:
    return id_.op == "field" and id_.data == "id" and id_.operands[0].op == "this"


def newest(names: Names, node: Node) -> Name:
    if node.kind == "GLOB":
        first, *others = all_named(names, node)
        if others:
            raise node.error(f"one template is needed here, and this matches both {first} and {others[0]}")
        return first
    return names.world.versions(whole(node, names.template(node))[-1])[-1]


def fits(glob: Node, template: Name, *choice: str) -> bool:
    """A glob is matched against the name with its module only if it has a colon."""
    name = str(template) if ":" in glob.text else template.name
    return fnmatchcase(".".join(map(demangle, (name, *choice))), glob.text)


def every_newest(names: Names) -> list[Name]:
    return list(dict.fromkeys([names.world.versions(template)[-1] for template in names.world.templates]))


def all_named(names: Names, word: Node) -> list[Name]:
    """The newest version of each template that a name or a glob stands for."""
    if word.kind != "GLOB":
        return [newest(names, word)]
    if found := [template for template in every_newest(names) if fits(word, template)]:
        return found
    raise absent(word, "this matches no template")


def key_type(names: Names, template: Name, node: Node) -> Type:
    if (key := names.world.template(template).key) is None:
        raise node.error(f"{template} has no key")
    return key.type


def id_for(core: Core, node: Node) -> Core:
    if (id_ := id_in(core)) is None:
        raise node.error(f"a contract id is needed here, not {describe(core.type)}")
    return id_


def cast(names: Names, id_: Core, template: Node) -> Core:
    interface = names.kind_of(whole(template, names.owner(template)), template).interface
    return replace(id_, type=id_type(interface or newest(names, template)), is_named=True)


def is_of(names: Names, id_: Core, template: Node) -> Core:
    return make("is of", types.BOOL, id_, data=newest(names, template))


def _behind(names: Names, id_: Core, word: Node) -> Core:
    """The payload of the contract that an id names, or its view if the id is an interface's."""
    if (template := template_in(names, id_)) is not None:
        return make("stored", TCon(template), id_, data=template)
    if (interface := interface_in(names, id_)) is None:
        raise word.error("say which template this id names: (id as Module:Template).field")
    kind = names.kind_for(interface, word)
    return make("view", kind.fields, id_, data=kind)


def named_view(names: Names, id_: Core, node: Node) -> Core:
    if not id_.is_named or interface_in(names, id_) is None:
        raise node.error("a contract is needed here, or an id with its interface: (id as Module:Interface)")
    return _behind(names, id_, node)


def part_of(names: Names, core: Core, word: Node, constructors: Mapping[str, Type]) -> Core:
    """A field of a record or of the contract that an id names, or what a constructor holds."""
    if head(core.type) == "CONTRACT_ID":
        core = _behind(names, core, word)
    elif (label := label_in(constructors, word.text[1:], word)) not in (None, "None"):
        assert label is not None
        return make("content", constructors[label], core, data=label)
    return coercion.project(names, core, word)
