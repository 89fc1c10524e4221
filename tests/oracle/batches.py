"""Random expressions as a loaded package, and what our evaluator makes of them."""

from damlsec.engine.core.machine import Machine
from damlsec.engine.core.store import Store
from damlsec.engine.eval.program import Program, evaluating
from damlsec.lf.dar import read_dar
from damlsec.lf.pretty import show_expr
from damlsec.lf.syntax import ValueDefinition
from damlsec.lf.world import World
from tests.oracle import expressions, packaging


def concretely(program, body):
    """The outcome of `body(machine)` on an empty ledger."""
    machine = Machine(program, store=Store())
    with evaluating():
        return machine.scope(True, lambda: body(machine))


class Batch:
    """A package with a top-level value for each pair of a type and an expression."""

    def __init__(self, version, typed, others=()):
        definitions = [
            ValueDefinition(expressions.name(f"e{number}"), expressions.lf_type(type_), expr, None)
            for number, (type_, expr) in enumerate(typed)
        ]
        self.dar = packaging.package([*expressions.DATA_TYPES, *others, *definitions], version)
        self.world = World(read_dar(self.dar))
        self.program = Program(self.world)
        self.names = [each.name._replace(package=self.world.main.id) for each in definitions]

    def evaluate(self, name):
        return concretely(self.program, lambda machine: self.program.value(machine, name))

    def show(self, name):
        return show_expr(self.world.value(name).body)
