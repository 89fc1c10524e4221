"""The meaning of each form: a construct of Daml-LF that binds no variable, such as `create` or a projection.

A meaning is a function of the form's evaluated operands.
"""

from __future__ import annotations

from collections.abc import Callable

from damlsec.engine.core import exceptions
from damlsec.engine.core.functions import Action, Native, native
from damlsec.engine.core.machine import Machine, pure
from damlsec.engine.ledger import actions, interfaces
from damlsec.engine.values.data import (
    NIL,
    NONE,
    UNIT,
    Boxed,
    Layout,
    List,
    Optional,
    Record,
    Value,
    Values,
    construct,
    layout,
    layout_of,
)
from damlsec.engine.values.limits import Unsupported
from damlsec.lf.syntax import Form, Name
from damlsec.lf.world import World

Builder = Callable[[World, Form, int], Native]
"""From a form, and the major version of its package, to its meaning."""

DELAYED = frozenset(("embed_expr", "try_catch", "create_interface", "throw"))
"""The forms whose first operand is passed as a function of Unit."""


def constructor_tag(world: World, name: Name, constructor: str) -> tuple[Layout, int]:
    shape = layout_of(world, name)
    return shape, shape.positions[constructor]


def _always(perform: Native) -> Builder:
    return lambda *_: perform


def _construct_record(world: World, form: Form, _: int) -> Native:
    shape = layout_of(world, form.refs[0]) if form.refs else layout(None, tuple(sorted(form.labels)))
    if shape.labels == form.labels:
        return lambda m, operands: Record(shape, operands)
    positions = [form.labels.index(label) for label in shape.labels]
    return lambda m, operands: Record(shape, tuple([operands[position] for position in positions]))


def _project(world: World, form: Form, _: int) -> Native:
    label = form.labels[0]
    return lambda m, operands: operands[0].fields[operands[0].layout.positions[label]]


def _update(world: World, form: Form, _: int) -> Native:
    def update(m: Machine, operands: Values) -> Value:
        record, value = operands
        position = record.layout.positions[form.labels[0]]
        return Record(record.layout, (*record.fields[:position], value, *record.fields[position + 1 :]))

    return update


def _construct_variant(world: World, form: Form, _: int) -> Native:
    shape, tag = constructor_tag(world, form.refs[0], form.labels[0])
    return lambda m, operands: construct(shape, tag, operands[0] if operands else UNIT)


def _box(world: World, form: Form, major: int) -> Native:
    return lambda m, operands: Boxed(form.types[0], operands[0] if operands else UNIT, major)


def _unbox(world: World, form: Form, _: int) -> Native:
    return lambda m, operands: m.each(operands[0], lambda box: exceptions.unbox(m, box, form.types[0]))


def _about(perform: Native) -> Builder:
    """For a pure form that names a type or a method. `perform` gets those names, and then the operands."""
    return lambda world, form, _: lambda m, operands: perform(m, (*form.refs, *form.labels, *operands))


def _action(perform: Native) -> Builder:
    """For a form that builds an Update. When that runs, `perform` gets the form's names and operands."""

    def build(world: World, form: Form, _: int) -> Native:
        names = (*form.refs, *form.labels)
        return lambda m, operands: Action(perform, names + operands, m.location)

    return build


def _by_key(perform: Native, arity: int) -> Builder:
    """LF 1 gives the key as an operand. In LF 2 the form is a function."""

    def build(world: World, form: Form, major: int) -> Native:
        action = _action(perform)(world, form, major)
        function = native(arity, action)
        return action if form.args else lambda m, operands: function

    return build


def _scenario(m: Machine, operands: Values) -> Value:
    """A ledger runs no Scenario, but it evaluates some operands to build one, and those are not decoded."""
    raise Unsupported("construct", "the code builds a Scenario", m.location)


FORMS: dict[str, Builder] = {
    "rec_con": _construct_record,
    "struct_con": _construct_record,
    "rec_proj": _project,
    "struct_proj": _project,
    "rec_upd": _update,
    "struct_upd": _update,
    "variant_con": _construct_variant,
    "enum_con": _construct_variant,
    "nil": _always(lambda m, operands: NIL),
    "cons": _always(lambda m, operands: List(operands[:-1] + operands[-1].items)),
    "optional_none": _always(lambda m, operands: NONE),
    "optional_some": _always(lambda m, operands: Optional(True, operands[0])),
    "to_any": _box,
    "to_any_exception": _box,
    "type_rep": _box,
    "from_any": _unbox,
    "from_any_exception": _unbox,
    "throw": lambda world, form, _: lambda m, operands: exceptions.throw(m, form.types[1], operands[0]),
    "to_interface": _about(interfaces.to_interface),
    "from_interface": _about(interfaces.from_interface),
    "unsafe_from_interface": _about(interfaces.unsafe_from_interface),
    "to_required_interface": _always(pure),
    "from_required_interface": _about(interfaces.from_required),
    "unsafe_from_required_interface": _about(interfaces.unsafe_from_required),
    "call_interface": _about(interfaces.call_method),
    "view_interface": _about(interfaces.view),
    "signatory_interface": _about(interfaces.signatories),
    "observer_interface": _about(interfaces.observers),
    "interface_template_type_rep": _about(interfaces.template_type),
    "pure": _always(lambda m, operands: Action(pure, operands)),
    "embed_expr": _always(lambda m, operands: Action(actions.embed, operands)),
    "try_catch": _action(exceptions.try_catch),
    "get_time": _action(actions.get_time),
    "ledger_time_lt": _action(actions.time_is_before),
    "create": _action(actions.create),
    "create_interface": _action(actions.create_interface),
    "fetch": _action(actions.fetch),
    "fetch_interface": _action(actions.fetch_interface),
    "exercise": _action(actions.exercise),
    "exercise_interface": _action(actions.exercise_interface),
    "exercise_by_key": _action(actions.exercise_by_key),
    "fetch_by_key": _by_key(actions.fetch_by_key, 1),
    "lookup_by_key": _by_key(actions.lookup_by_key, 1),
    "query_n_by_key": _by_key(actions.query_n_by_key, 2),
    "scenario": _always(_scenario),
}
