"""One syntax tree for Daml-LF 1 and 2.

Names are as the package stores them, still mangled. Nodes compare by identity, apart from names
and types, which compare by structure. Builtins go by their LF 2 names wherever LF 2 has one.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

PackageId: TypeAlias = str


class Name(NamedTuple):
    """A top-level definition. `module` and `name` are dotted."""

    package: PackageId
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


class Location(NamedTuple):
    """A source range. Lines and columns count from 0, as they are stored."""

    package: PackageId
    module: str
    line: int
    column: int
    end_line: int
    end_column: int


# Types


@dataclass(frozen=True, slots=True)
class TVar:
    name: str
    args: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class TCon:
    name: Name
    args: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class TSyn:
    name: Name
    args: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class TBuiltin:
    """`name` is LF 2's: UNIT, BOOL, INT64, NUMERIC, LIST, ARROW, ... Decimal is NUMERIC 10."""

    name: str
    args: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class TNat:
    value: int


class TypeBinder(NamedTuple):
    name: str
    is_nat: bool


@dataclass(frozen=True, slots=True)
class TForall:
    binders: tuple[TypeBinder, ...]
    body: Type


@dataclass(frozen=True, slots=True)
class TStruct:
    """Fields are sorted by name."""

    fields: tuple[tuple[str, Type], ...]


Type: TypeAlias = TVar | TCon | TSyn | TBuiltin | TNat | TForall | TStruct


# Expressions


@dataclass(frozen=True, slots=True, eq=False)
class Var:
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Val:
    name: Name


@dataclass(frozen=True, slots=True, eq=False)
class Builtin:
    """A builtin function.

    LF 1's typed comparisons are EQUAL, LESS, ... and its Decimal functions are the Numeric ones.
    MUL_NUMERIC, DIV_NUMERIC, CAST_NUMERIC, SHIFT_NUMERIC, INT64_TO_NUMERIC, TEXT_TO_NUMERIC and
    BIGNUMERIC_TO_NUMERIC take a first operand that only gives the scale. Each has an LF 1 form,
    with the suffix _LEGACY, that takes its scales as type arguments; the last is the result's.
    """

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Literal:
    """`kind` is a builtin type's name.

    UNIT holds None, BOOL a bool, TEXT, PARTY, ROUNDING_MODE and FAILURE_CATEGORY a str, INT64,
    DATE and TIMESTAMP an int, and NUMERIC its digits as an int, with `scale`.
    """

    kind: str
    value: int | bool | str | None
    scale: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Located:
    location: Location
    body: Expr


@dataclass(frozen=True, slots=True, eq=False)
class App:
    function: Expr
    args: tuple[Expr, ...]


@dataclass(frozen=True, slots=True, eq=False)
class TypeApp:
    body: Expr
    types: tuple[Type, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Lambda:
    params: tuple[tuple[str, Type], ...]
    body: Expr


@dataclass(frozen=True, slots=True, eq=False)
class TypeLambda:
    binders: tuple[TypeBinder, ...]
    body: Expr


class Binding(NamedTuple):
    name: str
    type: Type
    bound: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Let:
    bindings: tuple[Binding, ...]
    body: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """An Update that runs each bound Update in turn."""

    bindings: tuple[Binding, ...]
    body: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Alternative:
    """`kind` is default, unit, true, false, nil, cons, none, some, variant or enum."""

    kind: str
    body: Expr
    binders: tuple[str, ...] = ()
    data_type: Name | None = None
    constructor: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    scrutinee: Expr
    alternatives: tuple[Alternative, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """Every other construct: it binds nothing, and `kind` is its field's name in LF 2's schema.

    kind                             args                refs                 labels     types
    rec_con                          fields              record               fields     its arguments
    rec_proj                         record              record               field
    rec_upd                          record, value       record               field
    variant_con                      payload             variant              name       its arguments
    enum_con                                             enum                 name
    struct_con                       fields, as written                       fields
    struct_proj, struct_upd          as for records                           field
    nil, optional_none                                                                   item
    cons                             items..., tail                                      item
    optional_some                    item                                                item
    to_any, from_any,
    to_any_exception,
    from_any_exception               operand                                             the type
    type_rep                                                                             the type
    throw                            exception                                           result, exception
    to_interface, from_interface     operand             interface, template
    unsafe_from_interface            id, operand         interface, template
    to_required_interface,
    from_required_interface          operand             required, requiring
    unsafe_from_required_interface   id, operand         required, requiring
    call_interface                   operand             interface            method
    view_interface, signatory_interface, observer_interface,
    interface_template_type_rep      operand             interface
    pure, embed_expr                 operand                                             result
    create, create_interface         payload             template/interface
    fetch, fetch_interface           id                  template/interface
    exercise, exercise_interface     id, argument        template/interface   choice
    exercise_by_key                  key, argument       template             choice
    fetch_by_key, lookup_by_key      key (LF 1)          template
    fetch_by_key, query_n_by_key     none (LF 2)         template
    get_time
    ledger_time_lt                   time
    try_catch                        body, handler (a Lambda of the exception)           result
    scenario                         none: any Scenario form, which no ledger runs
    """

    kind: str
    args: tuple[Expr, ...] = ()
    refs: tuple[Name, ...] = ()
    labels: tuple[str, ...] = ()
    types: tuple[Type, ...] = ()


Expr: TypeAlias = (
    Var | Val | Builtin | Literal | Located | App | TypeApp | Lambda | TypeLambda | Let | Block | Case | Form
)


# Definitions


@dataclass(frozen=True, slots=True, eq=False)
class DataType:
    """`kind` is record, variant, enum or interface. An enum's members have the type UNIT."""

    name: Name
    kind: str
    params: tuple[str, ...]
    members: tuple[tuple[str, Type], ...]
    serializable: bool


@dataclass(frozen=True, slots=True, eq=False)
class Synonym:
    name: Name
    params: tuple[str, ...]
    type: Type


@dataclass(frozen=True, slots=True, eq=False)
class ValueDefinition:
    name: Name
    type: Type
    body: Expr
    location: Location | None


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """`controllers` and `observers` see the contract and `arg`; `body` sees `self_id` too."""

    name: str
    consuming: bool
    self_id: str
    arg: str
    arg_type: Type
    result_type: Type
    controllers: Expr
    observers: Expr | None
    body: Expr
    location: Location | None


@dataclass(frozen=True, slots=True, eq=False)
class Key:
    """`body` sees the contract. `maintainers` is a function of the key."""

    type: Type
    body: Expr
    maintainers: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """A template's implementation of an interface. Its expressions see the contract."""

    interface: Name
    methods: Mapping[str, Expr]
    view: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """`param` names the contract in the expressions."""

    name: Name
    param: str
    ensure: Expr | None
    agreement: Expr | None
    signatories: Expr
    observers: Expr
    key: Key | None
    choices: Mapping[str, Choice]
    instances: Mapping[Name, Instance]
    location: Location | None


@dataclass(frozen=True, slots=True, eq=False)
class Interface:
    """`retroactive` holds the instances that the interface declares for others' templates."""

    name: Name
    param: str
    view: Type
    methods: Mapping[str, Type]
    choices: Mapping[str, Choice]
    requires: tuple[Name, ...]
    retroactive: Mapping[Name, Instance]
    location: Location | None


@dataclass(frozen=True, slots=True, eq=False)
class ExceptionDefinition:
    name: Name
    message: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Package:
    """The mappings decode a definition when it is first asked for, and may then raise `BadInput`.

    A package too old to have metadata has the name and version "".
    """

    id: PackageId
    name: str
    version: str
    lf: Version
    data_types: Mapping[Name, DataType]
    synonyms: Mapping[Name, Synonym]
    values: Mapping[Name, ValueDefinition]
    templates: Mapping[Name, Template]
    interfaces: Mapping[Name, Interface]
    exceptions: Mapping[Name, ExceptionDefinition]


@dataclass(frozen=True, slots=True, eq=False)
class Dar:
    """`sources` maps a path in the archive to Daml text, which the package id does not cover."""

    main: Package
    packages: Mapping[PackageId, Package]
    sources: Mapping[str, str]
    archive: bytes = b""
