"""The wire formats of Daml-LF 1 and 2, declared side by side and made into protobuf classes.

Both formats go by LF 2's field names. A message is `Name: field...`, and a field is
`name:Type=LF1/LF2`, where one number serves both formats and `-` means that a format lacks it.
`[Type]` is repeated, and the fields between `(` and `)` form the oneof `Sum`.

A field `x:str=plain,interned/LF2` is `x_interned_str`, an index into the package's strings. In
LF 1 it shares the oneof `x` with `x_str`, the text itself. `dname` is the same for dotted names.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_MESSAGES = """
Archive: hash_function:int32=1 payload:bytes=3 hash:string=4
ArchivePayload: minor:string=3 patch:int32=5 ( daml_lf_1:bytes=2 daml_lf_2:bytes=4 )

Package: modules:[Module]=1 interned_strings:[string]=2 interned_dotted_names:[InternedDottedName]=3
    metadata:PackageMetadata=4 interned_types:[Type]=5 interned_kinds:[Kind]=-/6 interned_exprs:[Expr]=-/7
    ( no_imported_packages_reason:string=-/8 package_imports:PackageImports=-/9 )
InternedDottedName: segments_interned_str:[int32]=1
DottedName: segments:[string]=1
PackageMetadata: name_interned_str:int32=1 version_interned_str:int32=2 upgraded_package_id:Upgraded=3
Upgraded: upgraded_package_id_interned_str:int32=1
PackageImports: imported_packages:[string]=1
Module: name:dname=1,8/1 flags:FeatureFlags=4/2 synonyms:[DefTypeSyn]=9/3 data_types:[DefDataType]=5/4
    values:[DefValue]=6/5 templates:[DefTemplate]=7/6 exceptions:[DefException]=10/7
    interfaces:[DefInterface]=11/8
FeatureFlags: forbidPartyLiterals:bool=1 dontDivulgeContractIdsInCreateArguments:bool=2
    dontDiscloseNonConsumingChoicesToObservers:bool=3

Unit:
PackageRef: ( self_package_id:Unit=1 package_id_str:string=2/- imported_package_id_interned_str:int32=3
    package_import_id:int32=-/4 )
ModuleId: package_id:PackageRef=1 module_name:dname=2,3/2
TypeConId: module:ModuleId=1 name:dname=2,3/2
ValueId: module:ModuleId=1 name_dname:[string]=2/- name_interned_dname:int32=3/2
Location: module:ModuleId=1 range:Range=2
Range: start_line:int32=1 start_col:int32=2 end_line:int32=3 end_col:int32=4

Kind: ( star:Unit=1 arrow:KindArrow=2 nat:Unit=3 interned_kind:int32=-/4 )
KindArrow: params:[Kind]=1 result:Kind=2
Type: ( var:TypeVar=1 con:TypeCon=2 builtin:TypeBuiltin=3 forall:TypeForall=5/4 struct:Fields=7/5
    nat:sint64=11/6 syn:TypeSyn=12/7 interned_type:int32=13/8 tapp:TypeApp=-/9 )
TypeVar: var:str=1,3/3 args:[Type]=2
TypeCon: tycon:TypeConId=1 args:[Type]=2
TypeSyn: tysyn:TypeConId=1 args:[Type]=2
TypeBuiltin: builtin:BuiltinType=1 args:[Type]=2
TypeForall: vars:[TypeVarWithKind]=1 body:Type=2
TypeApp: lhs:Type=1 rhs:Type=2
Fields: fields:[FieldWithType]=1
FieldWithType: field:str=1,3/3 type:Type=2
VarWithType: var:str=1,3/3 type:Type=2
TypeVarWithKind: var:str=1,3/3 kind:Kind=2

Expr: location:Location=25/1 ( var_str:string=1/- var_interned_str:int32=29/2 val:ValueId=2/3
    builtin:BuiltinFunction=3/4 builtin_con:BuiltinCon=4/5 builtin_lit:BuiltinLit=5/6
    rec_con:RecCon=6/7 rec_proj:RecProj=7/8 rec_upd:RecUpd=22/9 variant_con:VariantCon=8/10
    enum_con:EnumCon=28/11 struct_con:StructCon=9/12 struct_proj:StructProj=10/13 struct_upd:StructUpd=23/14
    app:App=11/15 ty_app:TyApp=12/16 abs:Abs=13/17 ty_abs:TyAbs=14/18 case:Case=15/19 let:Block=16/20
    nil:Empty=17/21 cons:Cons=18/22 update:Update=20/23 scenario:Scenario=21/-
    optional_none:Empty=26/25 optional_some:Some=27/26 to_any:Typed=30/27 from_any:Typed=31/28
    type_rep:Type=32/29 to_any_exception:Typed=33/30 from_any_exception:Typed=34/31 throw:Throw=35/32
    to_interface:ToInterface=36/33 from_interface:FromInterface=37/34 call_interface:CallInterface=38/35
    signatory_interface:OnInterface=39/36 observer_interface:OnInterface=40/37
    view_interface:OnInterface=41/38 unsafe_from_interface:UnsafeFromInterface=42/39
    interface_template_type_rep:OnInterface=43/40 to_required_interface:Required=44/41
    from_required_interface:Required=45/42 unsafe_from_required_interface:UnsafeFromRequired=46/43
    interned_expr:int32=-/44 choice_controller:bytes=47/1001 choice_observer:bytes=48/1002
    experimental:bytes=9999 )
BuiltinLit: ( int64:sint64=1 decimal_str:string=2/- numeric_interned_str:int32=10/3 text_str:string=4/-
    text_interned_str:int32=11/4 timestamp:sfixed64=5/2 party_str:string=7/- party_interned_str:int32=12/-
    date:int32=8/5 failure_category:FailureCategory=-/6 rounding_mode:RoundingMode=13/1001 )
FieldWithExpr: field:str=1,3/3 expr:Expr=2
RecCon: tycon:TypeCon=1 fields:[FieldWithExpr]=2
RecProj: tycon:TypeCon=1 field:str=2,4/4 record:Expr=3
RecUpd: tycon:TypeCon=1 field:str=2,5/2 record:Expr=3 update:Expr=4
VariantCon: tycon:TypeCon=1 variant_con:str=2,4/2 variant_arg:Expr=3
EnumCon: tycon:TypeConId=1 enum_con:str=2,3/2
StructCon: fields:[FieldWithExpr]=1
StructProj: field:str=1,3/1 struct:Expr=2
StructUpd: field:str=1,4/1 struct:Expr=2 update:Expr=3
App: fun:Expr=1 args:[Expr]=2
TyApp: expr:Expr=1 types:[Type]=2
Abs: param:[VarWithType]=1 body:Expr=2
TyAbs: param:[TypeVarWithKind]=1 body:Expr=2
Block: bindings:[Binding]=1 body:Expr=2
Binding: binder:VarWithType=1 bound:Expr=2
Empty: type:Type=1
Cons: type:Type=1 front:[Expr]=2 tail:Expr=3
Some: type:Type=1 value:Expr=2
Typed: type:Type=1 expr:Expr=2
Throw: return_type:Type=1 exception_type:Type=2 exception_expr:Expr=3
ToInterface: interface_type:TypeConId=1 template_type:TypeConId=2 template_expr:Expr=3
FromInterface: interface_type:TypeConId=1 template_type:TypeConId=2 interface_expr:Expr=3
UnsafeFromInterface: interface_type:TypeConId=1 template_type:TypeConId=2 contract_id_expr:Expr=3
    interface_expr:Expr=4
CallInterface: interface_type:TypeConId=1 method_interned_name:int32=2 interface_expr:Expr=3
OnInterface: interface:TypeConId=1 expr:Expr=2
Required: required_interface:TypeConId=1 requiring_interface:TypeConId=2 expr:Expr=3
UnsafeFromRequired: required_interface:TypeConId=1 requiring_interface:TypeConId=2 contract_id_expr:Expr=3
    interface_expr:Expr=4
Case: scrut:Expr=1 alts:[CaseAlt]=2
CaseAlt: body:Expr=6/1 ( default:Unit=1/2 variant:AltVariant=2/3 builtin_con:BuiltinCon=3/4 nil:Unit=4/5
    cons:AltCons=5/6 optional_none:Unit=7 optional_some:AltSome=8 enum:AltEnum=9 )
AltVariant: con:TypeConId=1 variant:str=2,4/2 binder:str=3,5/3
AltEnum: con:TypeConId=1 constructor:str=2,3/2
AltCons: var_head:str=1,3/1 var_tail:str=2,4/2
AltSome: var_body:str=1,2/1

Update: ( pure:Typed=1 block:Block=2 create:Create=3 exercise:Exercise=4 fetch:Fetch=5 get_time:Unit=6
    embed_expr:Embed=7 lookup_by_key:ByKey=8/- fetch_by_key:ByKey=9 exercise_by_key:ExerciseByKey=10
    try_catch:TryCatch=11 create_interface:OnInterface=12 exercise_interface:ExerciseInterface=13
    fetch_interface:FetchInterface=14 ledger_time_lt:Expr=-/15 query_n_by_key:ByKey=-/16
    dynamic_exercise:bytes=15/- soft_fetch:bytes=16/- soft_exercise:bytes=17/- )
Create: template:TypeConId=1 expr:Expr=2
Exercise: template:TypeConId=1 choice:str=2,6/6 cid:Expr=3 actor:Expr=4/- arg:Expr=5
ExerciseInterface: interface:TypeConId=1 choice_interned_str:int32=2 cid:Expr=3 arg:Expr=4 guard:Expr=5
ExerciseByKey: template:TypeConId=1 choice_interned_str:int32=2 key:Expr=3 arg:Expr=4
Fetch: template:TypeConId=1 cid:Expr=2
FetchInterface: interface:TypeConId=1 cid:Expr=2
ByKey: template:TypeConId=1 key:Expr=2/-
Embed: type:Type=1 body:Expr=2
TryCatch: return_type:Type=1 try_expr:Expr=2 var_interned_str:int32=3 catch_expr:Expr=4
Scenario: ( pure:Typed=1 block:Block=2 commit:Commit=3 mustFailAt:Commit=4 pass:Expr=5 get_time:Unit=6
    get_party:Expr=7 embed_expr:Embed=8 )
Commit: party:Expr=1 expr:Expr=2 ret_type:Type=3

DefTypeSyn: name:dname=1,8/2 params:[TypeVarWithKind]=2/3 type:Type=3/4 location:Location=4/1
DefDataType: name:dname=1,8/2 params:[TypeVarWithKind]=2/3 serializable:bool=5/4 location:Location=6/1
    ( record:Fields=3/5 variant:Fields=4/6 enum:EnumConstructors=7 interface:Unit=9/8 )
EnumConstructors: constructors_str:[string]=1/- constructors_interned_str:[int32]=2
DefValue: name_with_type:NameWithType=1/2 expr:Expr=2/3 no_party_literals:bool=3/- is_test:bool=4/-
    location:Location=5/1
NameWithType: name_dname:[string]=1/- name_interned_dname:int32=3/1 type:Type=2
DefException: name_interned_dname:int32=1 location:Location=2 message:Expr=3
DefTemplate: tycon:dname=1,12/1 param:str=2,11/2 precond:Expr=4/3 signatories:Expr=5/4 agreement:Expr=6/-
    choices:[TemplateChoice]=7/6 observers:Expr=8/7 location:Location=9/8 key:DefKey=10/9
    implements:[Implements]=13/10
TemplateChoice: name:str=1,9/2 consuming:bool=2/3 controllers:Expr=3/4 observers:Expr=11/5
    authorizers:Expr=12/1001 arg_binder:VarWithType=4/6 ret_type:Type=5/8 update:Expr=6/9
    self_binder:str=7,10/10 location:Location=8/1
DefKey: type:Type=1 maintainers:Expr=3 ( key:KeyExpr=2/- key_expr:Expr=4 )
KeyExpr: ( projections:KeyProjections=1 record:KeyRecord=2 )
KeyProjections: projections:[KeyProjection]=2
KeyProjection: tycon:TypeCon=1 field:str=2,3/3
KeyRecord: tycon:TypeCon=1 fields:[KeyField]=2
KeyField: field:str=1,3/3 expr:KeyExpr=2
Implements: interface:TypeConId=1 body:InstanceBody=2 location:Location=3
CoImplements: template:TypeConId=1 body:InstanceBody=2 location:Location=3
InstanceBody: methods:[InstanceMethod]=1 view:Expr=2
InstanceMethod: method_interned_name:int32=1 value:Expr=2
DefInterface: location:Location=1 tycon_interned_dname:int32=2 methods:[InterfaceMethod]=3
    param_interned_str:int32=4 choices:[TemplateChoice]=5 coImplements:[CoImplements]=6/- view:Type=8/6
    requires:[TypeConId]=9/7
InterfaceMethod: location:Location=1 method_interned_name:int32=2 type:Type=3
"""

_ENUM_DECLARATIONS = """
BuiltinCon: CON_UNIT=0 CON_FALSE=1 CON_TRUE=2
RoundingMode: UP=0 DOWN=1 CEILING=2 FLOOR=3 HALF_UP=4 HALF_DOWN=5 HALF_EVEN=6 UNNECESSARY=7
FailureCategory: INVALID_INDEPENDENT_OF_SYSTEM_STATE=0 INVALID_GIVEN_CURRENT_SYSTEM_STATE_OTHER=1
BuiltinType: UNIT=0 BOOL=1 INT64=2 DECIMAL=3/- DATE=12/3 TIMESTAMP=6/4 NUMERIC=17/5 PARTY=8/6 TEXT=5/7
    CONTRACT_ID=13/8 OPTIONAL=14/9 LIST=9/10 GENMAP=20/11 ANY=18/13 ANY_EXCEPTION=23/14 TYPE_REP=19/15
    ARROW=15/16 UPDATE=10/17 FAILURE_CATEGORY=-/18 TEXTMAP=16/19 SCENARIO=11/- BIGNUMERIC=21/1002
    ROUNDING_MODE=22/1003
BuiltinFunction: TRACE=88/0 ERROR=25/1 EQUAL=131/2 LESS_EQ=132/3 LESS=133/4 GREATER_EQ=134/5 GREATER=135/6
    ADD_INT64=7 SUB_INT64=8 MUL_INT64=9 DIV_INT64=10 MOD_INT64=11 EXP_INT64=12
    ADD_NUMERIC=107/13 SUB_NUMERIC=108/14 MUL_NUMERIC=149/15 DIV_NUMERIC=150/16 ROUND_NUMERIC=111/17
    CAST_NUMERIC=151/18 SHIFT_NUMERIC=152/19 INT64_TO_NUMERIC=154/20 NUMERIC_TO_INT64=119/21
    INT64_TO_TEXT=57/22 NUMERIC_TO_TEXT=116/23 TIMESTAMP_TO_TEXT=61/25 DATE_TO_TEXT=71/26
    PARTY_TO_TEXT=94/27 TEXT_TO_PARTY=95/28 TEXT_TO_INT64=103/29 TEXT_TO_NUMERIC=153/30
    CONTRACT_ID_TO_TEXT=136/31 SHA256_TEXT=93/32 EXPLODE_TEXT=23/33 APPEND_TEXT=24/34 IMPLODE_TEXT=78/35
    CODE_POINTS_TO_TEXT=105/36 TEXT_TO_CODE_POINTS=106/37 DATE_TO_UNIX_DAYS=72/38 UNIX_DAYS_TO_DATE=73/39
    TIMESTAMP_TO_UNIX_MICROSECONDS=74/40 UNIX_MICROSECONDS_TO_TIMESTAMP=75/41 COERCE_CONTRACT_ID=102/42
    FOLDL=20/43 FOLDR=21/44 EQUAL_LIST=87/45
    GENMAP_EMPTY=124/52 GENMAP_INSERT=125/53 GENMAP_LOOKUP=126/54 GENMAP_DELETE=127/55 GENMAP_KEYS=128/56
    GENMAP_VALUES=129/57 GENMAP_SIZE=130/58 ANY_EXCEPTION_MESSAGE=147/59
    TEXTMAP_EMPTY=96/60 TEXTMAP_INSERT=97/61 TEXTMAP_LOOKUP=98/62 TEXTMAP_DELETE=99/63
    TEXTMAP_TO_LIST=100/64 TEXTMAP_SIZE=101/65
    FAIL_WITH_STATUS=-/66 KECCAK256_TEXT=-/67 SECP256K1_BOOL=-/68 HEX_TO_TEXT=-/69 TEXT_TO_HEX=-/70
    SHA256_HEX=-/71 SECP256K1_WITH_ECDSA_BOOL=-/72 SECP256K1_VALIDATE_KEY=-/73
    SCALE_BIGNUMERIC=137/2001 PRECISION_BIGNUMERIC=138/2002 ADD_BIGNUMERIC=139/2003 SUB_BIGNUMERIC=140/2004
    MUL_BIGNUMERIC=141/2005 DIV_BIGNUMERIC=142/2006 SHIFT_RIGHT_BIGNUMERIC=143/2007
    BIGNUMERIC_TO_NUMERIC=155/2008 NUMERIC_TO_BIGNUMERIC=145/2009 BIGNUMERIC_TO_TEXT=146/2010
    TYPE_REP_TYCON_NAME=148/3011 EXTERNAL_CALL=-/5001
    MUL_NUMERIC_LEGACY=109/- DIV_NUMERIC_LEGACY=110/- CAST_NUMERIC_LEGACY=121/- SHIFT_NUMERIC_LEGACY=122/-
    INT64_TO_NUMERIC_LEGACY=118/- TEXT_TO_NUMERIC_LEGACY=117/- BIGNUMERIC_TO_NUMERIC_LEGACY=144/-
    ADD_DECIMAL=0/- SUB_DECIMAL=1/- MUL_DECIMAL=2/- DIV_DECIMAL=3/- ROUND_DECIMAL=6/- DECIMAL_TO_TEXT=58/-
    TEXT_TO_DECIMAL=104/- INT64_TO_DECIMAL=76/- DECIMAL_TO_INT64=77/-
    TEXT_TO_TEXT=60/- PARTY_TO_QUOTED_TEXT=63/-
    LEQ_INT64=33/- LEQ_DECIMAL=34/- LEQ_NUMERIC=112/- LEQ_TEXT=36/- LEQ_TIMESTAMP=37/- LEQ_DATE=67/-
    LEQ_PARTY=89/- LESS_INT64=39/- LESS_DECIMAL=40/- LESS_NUMERIC=113/- LESS_TEXT=42/- LESS_TIMESTAMP=43/-
    LESS_DATE=68/- LESS_PARTY=90/- GEQ_INT64=45/- GEQ_DECIMAL=46/- GEQ_NUMERIC=114/- GEQ_TEXT=48/-
    GEQ_TIMESTAMP=49/- GEQ_DATE=69/- GEQ_PARTY=91/- GREATER_INT64=51/- GREATER_DECIMAL=52/-
    GREATER_NUMERIC=115/- GREATER_TEXT=54/- GREATER_TIMESTAMP=55/- GREATER_DATE=70/- GREATER_PARTY=92/-
    EQUAL_INT64=79/- EQUAL_DECIMAL=80/- EQUAL_NUMERIC=120/- EQUAL_TEXT=81/- EQUAL_TIMESTAMP=82/-
    EQUAL_DATE=83/- EQUAL_PARTY=84/- EQUAL_BOOL=85/- EQUAL_CONTRACT_ID=86/- EQUAL_TYPE_REP=123/-
"""

# The recursive messages, which nest deeper than protobuf allows, and those that are worth caching.
_DEFERRED = {"Expr", "Type", "Kind", "TypeConId", "ModuleId", "DefValue", "DefDataType", "DefTypeSyn"}

_Field = descriptor_pb2.FieldDescriptorProto


def _declarations(text: str, major: int) -> Iterator[tuple[str, list[tuple[str, str, bool]]]]:
    """Each declaration's name, and its members as (head, numbers, whether it is in the oneof)."""
    for line in filter(None, text.replace("\n    ", " ").splitlines()):
        name, *words = line.split()
        members, in_sum = [], False
        for word in words:
            if word in "()":
                in_sum = word == "("
                continue
            head, _, both = word.partition("=")
            numbers = both.split("/")[0 if major == 1 else -1]
            if numbers != "-":
                members.append((head, numbers, in_sum))
        yield name.rstrip(":"), members


def _enums(major: int) -> dict[str, dict[int, str]]:
    """For each enumeration, its members by number."""
    return {
        name: {int(number): member for member, number, _ in members}
        for name, members in _declarations(_ENUM_DECLARATIONS, major)
    }


ENUMS = {major: _enums(major) for major in (1, 2)}


class Schema:
    """The message classes of one major version, as attributes: `schema(2).Package`.

    A lazy schema is for reading. Outside a oneof, it holds each field of a deferred type as the
    list of its occurrences, unparsed. A plain `bytes` field would not do: it keeps the last
    occurrence, where the ledger merges them all.
    """

    def __init__(self, major: int, lazy: bool) -> None:
        self._enums = ENUMS[major]
        self._lazy = lazy
        file = descriptor_pb2.FileDescriptorProto(name="lf.proto", syntax="proto3")
        for name, values in self._enums.items():
            enum = file.enum_type.add(name=name)
            for number in sorted(values):
                enum.value.add(name=values[number], number=number)
        for name, members in _declarations(_MESSAGES, major):
            message = file.message_type.add(name=name)
            for head, numbers, in_sum in members:
                self._add_member(message, head, [int(n) for n in numbers.split(",")], in_sum)
        self._pool = descriptor_pool.DescriptorPool()
        self._pool.AddSerializedFile(file.SerializeToString())

    def _add_member(self, message: Any, head: str, numbers: list[int], in_sum: bool) -> None:
        name, _, kind = head.partition(":")
        if kind not in ("str", "dname"):
            self._add_field(message, name, kind, numbers[0], "Sum" if in_sum else None)
            return
        oneof = name if len(numbers) == 2 else None
        if oneof:
            plain = "string" if kind == "str" else "DottedName"
            self._add_field(message, f"{name}_{kind}", plain, numbers[0], oneof)
        self._add_field(message, f"{name}_interned_{kind}", "int32", numbers[-1], oneof)

    def _add_field(self, message: Any, name: str, kind: str, number: int, oneof: str | None) -> None:
        repeated, kind = kind.startswith("["), kind.strip("[]")
        if self._lazy and kind in _DEFERRED and not oneof:
            repeated, kind = True, "bytes"
        label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
        field = message.field.add(name=name, number=number, label=label)
        if kind.islower():
            field.type = getattr(_Field, f"TYPE_{kind.upper()}")
        else:
            field.type = _Field.TYPE_ENUM if kind in self._enums else _Field.TYPE_MESSAGE
            field.type_name = f".{kind}"
        if oneof:
            if not message.oneof_decl or message.oneof_decl[-1].name != oneof:
                message.oneof_decl.add(name=oneof)
            field.oneof_index = len(message.oneof_decl) - 1

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        message_class = message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))
        setattr(self, name, message_class)
        return message_class


_SCHEMAS = {(major, lazy): cache(partial(Schema, major, lazy)) for major in (1, 2) for lazy in (False, True)}
"""Each is built when it is first needed."""


def schema(major: int, *, lazy: bool = False) -> Schema:
    return _SCHEMAS[major, lazy]()
