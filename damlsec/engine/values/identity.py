"""When one object is one value.

A list in an unknown order stands for every order of its items. The same object can be one order in
one round of a loop and another in the next, or on the two sides of a branch. So two uses of an
object are known to be equal only if nothing inside it is left open like that.
"""

from __future__ import annotations

from damlsec.engine.values import maps
from damlsec.engine.values.data import (
    OPAQUE,
    Boxed,
    ContractId,
    Foreign,
    Lazy,
    List,
    Map,
    Node,
    Numeric,
    Optional,
    Order,
    Packed,
    Record,
    Repeat,
    Union,
    Value,
    Values,
    Variant,
    When,
)
from damlsec.engine.values.rewriting import parts
from damlsec.engine.values.sequences import leaves
from damlsec.lf.syntax import TVar

_DATA = (Numeric, Record, Variant, Optional, When, List, Map, ContractId, Packed, Foreign, Union, Lazy)


def equals_itself(value: Value) -> bool:
    """Whether the value can be compared, and its terms settle which value it is."""
    pending: list[object] = [value]
    seen = set[Node]()
    while pending:
        part = pending.pop()
        if _is_left_open(part):
            return False
        if type(part) is tuple:
            pending.extend(part)
        elif isinstance(part, Node) and part not in seen:
            seen.add(part)
            pending.extend(_compared_parts(part))
    return True


def _is_left_open(part: object) -> bool:
    """An unknown order, an unknown type, or a node that is not known to be data, such as a function."""
    if type(part) is Repeat:
        return part.order == Order.UNKNOWN
    if type(part) is Boxed:
        return isinstance(part.type, TVar)
    return part is OPAQUE or (isinstance(part, Node) and type(part) not in _DATA)


def _compared_parts(node: Node) -> Values:
    if isinstance(node, Lazy):
        return node.sources
    if isinstance(node, ContractId):
        return ()
    if isinstance(node, Map) and maps.is_set(node):
        return tuple(leaves(node.writes))  # The order of a set's writes makes no difference.
    return parts(node)
