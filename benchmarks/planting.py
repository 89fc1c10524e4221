"""More mutations, for planting bugs: an archive done twice, a comparison reversed, a caller in control."""

from damlsec.engine.stdlib.fingerprints import signature
from damlsec.lf.pretty import demangle
from damlsec.lf.syntax import TBuiltin
from damlsec.lf.world import World
from tests.adversary.mutants import NOTHING, Mutation, Original, mangled

_REVERSED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_REVERSED_BUILTINS = ("LESS is", "GREATER is")
_UNIT, _PARTY = ({"builtin": {"builtin": name}} for name in ("UNIT", "PARTY"))


class Plantable(Original):
    def _of_expression(self, expr, scope):
        for kind, what, change in super()._of_expression(expr, scope):
            yield "reversal" if what.startswith(_REVERSED_BUILTINS) else kind, what, change
            if kind == "archive":
                yield "twice", "an archive is done twice", self._twice
        if expr.WhichOneof("Sum") == "val":
            for _, what, change in self._other_operator(self._names.value_name(expr.val), _REVERSED):
                yield "reversal", what, change
        elif expr.WhichOneof("Sum") == "struct_proj":
            name = demangle(self._text(expr.struct_proj, "field")).removeprefix("m_")
            if other := _REVERSED.get(name):
                change = self._rename("struct_proj", "field", f"m_{mangled(other)}")
                yield "reversal", f"{name} is now {other}", change

    def _dropped_call(self, expr):
        """The compiler may name a partly applied `assertMsg`, so an assertion is also known by its type."""
        known = list(super()._dropped_call(expr))
        yield from known
        function, count = self._call(expr)
        if known or function is None:
            return
        *parameters, result = signature(self.dar.packages[function.package].values[function].type)
        if count != len(parameters) or getattr(result, "args", ())[-1:] != (TBuiltin("UNIT"),):
            return
        if parameters[-1] == TBuiltin("BOOL"):
            true = self._encoded({"builtin_con": "CON_TRUE"})
            yield "guard", "an assertion always passes", lambda e, _: e.app.args.__setitem__(-1, true)
        elif len(expr.app.args) > 1 and parameters[-1] == parameters[-2]:
            yield (
                "guard",
                "a value is held against itself",
                lambda e, _: e.app.args.__setitem__(-1, e.app.args[-2]),
            )
        elif count == 1 and getattr(parameters[0], "name", "") == "CONTRACT_ID":
            yield "archive", "dropped", self._replace(NOTHING)

    def _twice(self, expr, package):
        once = expr.SerializeToString()
        package.interned_strings.append("archivedOnce")
        binding = expr.update.block.bindings.add(bound=[once])
        binding.binder.var_interned_str = len(package.interned_strings) - 1
        binding.binder.type.append(self._eager.Type(**_UNIT).SerializeToString())
        expr.update.block.body.append(once)

    def _of_template(self, template, where, steps):
        yield from super()._of_template(template, where, steps)
        world = World(self.dar)
        module = self._package.modules[steps[0][1]]
        choices = next(world.template(name) for name in world.templates if str(name) == where).choices
        for index, choice in enumerate(template.choices):
            name = self._text(choice, "name")
            record = choices[name].arg_type
            members = world.members(record) if name != "Archive" else ()
            for party in [label for label, type_ in members if type_ == TBuiltin("PARTY")][:1]:
                change = self._controlled_by(module, record.name.name, party)
                at = (*steps, ("choices", index))
                yield Mutation("caller", f"{where}.{name}", f"now controlled by arg.{party}", at, change)

    def _controlled_by(self, module, record, party):
        def change(choice, package):
            strings = package.interned_strings
            strings.extend([record, party])
            package.interned_dotted_names.add(segments_interned_str=[len(strings) - 2])
            home = {
                "package_id": {"self_package_id": {}},
                "module_name_interned_dname": module.name_interned_dname,
            }
            tycon = {"module": home, "name_interned_dname": len(package.interned_dotted_names) - 1}
            field = {
                "tycon": {"tycon": tycon},
                "field_interned_str": len(strings) - 1,
                "record": {"var_interned_str": choice.arg_binder.var_interned_str},
            }
            parties = {"type": _PARTY, "front": [{"rec_proj": field}], "tail": {"nil": {"type": _PARTY}}}
            choice.controllers[0] = self._encoded({"cons": parties})

        return change
