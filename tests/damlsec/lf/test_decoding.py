import pytest

from damlsec.engine.core.reach import mentions
from damlsec.errors import BadInput
from damlsec.lf.dar import read_dar
from damlsec.lf.pretty import demangle, displayed, show_expr, show_type
from damlsec.lf.schema import ENUMS
from damlsec.lf.syntax import App, Name, TBuiltin, TCon, TForall, TNat, TStruct, TVar, TypeBinder
from tests.damlsec.lf.crafted import (
    BINDER,
    CHOICE,
    INT,
    TEMPLATE,
    TYCON,
    UNIT,
    VAR,
    C,
    T,
    X,
    archive,
    dalf,
    dar,
    package,
    payload,
    read_all,
    value,
)

ONE = {"builtin_lit": {"int64": 1}}
NAT = {"var_interned_str": T, "kind": {"nat": {}}}
BINDING = {"binder": BINDER, "bound": ONE}


def twice(kind, inner, **rest):
    return {kind: {inner: {kind: {inner: VAR, **rest}}, **rest}}


@pytest.mark.parametrize("lf", ["1.15", "2.1"])
@pytest.mark.parametrize(
    ("body", "text"),
    [
        (twice("ty_app", "expr", types=[INT]), "x @Int @Int"),
        (twice("abs", "body", param=[BINDER]), r"\(x: Int) (x: Int) -> x"),
        (twice("ty_abs", "body", param=[NAT]), r"/\(T: nat) (T: nat). x"),
        (twice("let", "body", bindings=[BINDING]), "let x: Int = 1; x: Int = 1 in x"),
        (twice("cons", "tail", front=[ONE], type=INT), "cons @Int 1 1 x"),
        ({"update": {"block": {"bindings": [BINDING], "body": VAR}}}, "ubind x: Int <- 1 in x"),
        (
            {"update": {"exercise": {"template": TYCON, "choice_interned_str": C, "cid": VAR, "arg": ONE}}},
            "exercise @M:T C x 1",
        ),
        (
            {
                "update": {
                    "try_catch": {
                        "return_type": INT,
                        "try_expr": ONE,
                        "var_interned_str": X,
                        "catch_expr": UNIT,
                    }
                }
            },
            r"try_catch @Int 1 (\(x: AnyException) -> ())",
        ),
        (
            {
                "rec_upd": {
                    "tycon": {"tycon": TYCON, "args": [INT]},
                    "field_interned_str": C,
                    "record": VAR,
                    "update": ONE,
                }
            },
            "rec_upd @M:T C x 1",
        ),
        (
            {
                "case": {
                    "scrut": VAR,
                    "alts": [
                        {"cons": {"var_head_interned_str": T, "var_tail_interned_str": C}, "body": ONE},
                        {"builtin_con": 0, "body": VAR},
                    ],
                }
            },
            "case x of Cons T C -> 1 | () -> x",
        ),
        ({"builtin_lit": {"date": -719_162}}, "0001-01-01"),
        ({"builtin_lit": {"timestamp": 253_402_300_799_999_999}}, "9999-12-31T23:59:59.999999Z"),
        ({"builtin": "TRACE"}, "TRACE"),
    ],
)
def test_both_versions_give_one_syntax(lf, body, text):
    assert show_expr(value(body, lf).body) == text


def test_applications_merge_only_in_lf_2():
    body = twice("app", "fun", args=[ONE])
    assert show_expr(value(body, "2.2").body) == "x 1 1"
    assert isinstance(value(body, "1.15").body.function, App)


@pytest.mark.parametrize(
    ("builtin", "text"),
    [
        ("ADD_DECIMAL", "ADD_NUMERIC @10"),
        ("DIV_DECIMAL", "DIV_NUMERIC_LEGACY @10 @10 @10"),
        ("INT64_TO_DECIMAL", "INT64_TO_NUMERIC_LEGACY @10"),
        ("DECIMAL_TO_INT64", "NUMERIC_TO_INT64 @10"),
        ("LEQ_DECIMAL", "LESS_EQ @Decimal"),
        ("GEQ_PARTY", "GREATER_EQ @Party"),
        ("LESS_EQ", "LESS_EQ"),
        ("GREATER_NUMERIC", r"/\(n: nat). GREATER @(Numeric n)"),
        ("EQUAL_CONTRACT_ID", "EQUAL"),
        ("EQUAL_LIST", "EQUAL_LIST"),
    ],
)
def test_old_builtins(builtin, text):
    assert show_expr(value({"builtin": builtin}, "1.6").body) == text


def test_few_builtins_keep_an_lf_1_name():
    old = set(ENUMS[1]["BuiltinFunction"].values()) - set(ENUMS[2]["BuiltinFunction"].values())
    names = {found for name in old for found in mentions(value({"builtin": name}, "1.13").body).operations}
    kept = {name.removesuffix("_LEGACY") for name in names} - set(ENUMS[2]["BuiltinFunction"].values())
    assert kept == {"TEXT_TO_TEXT", "PARTY_TO_QUOTED_TEXT"}


@pytest.mark.parametrize(
    ("text", "digits", "scale"), [("1.", 1, 0), ("-0.050", -50, 3), ("9" * 38 + ".", 10**38 - 1, 0)]
)
def test_numeric_literals(text, digits, scale):
    literal = value({"builtin_lit": {"numeric_interned_str": 6}}, strings=[text]).body
    assert (literal.value, literal.scale, show_expr(literal)) == (digits, scale, text)


def test_decimal_is_numeric_10():
    declared = {"builtin": {"builtin": "DECIMAL"}}
    definition = value({"builtin_lit": {"decimal_str": "-1.5"}}, "1.6", declared=declared, metadata=None)
    assert definition.type == TBuiltin("NUMERIC", (TNat(10),))
    assert (definition.body.value, definition.body.scale) == (-15 * 10**9, 10)


def test_old_key_expressions():
    step = {"tycon": {"tycon": TYCON}}
    path = {"projections": {"projections": [{**step, "field_str": "a"}, {**step, "field_str": "b"}]}}
    key = {
        "type": INT,
        "maintainers": VAR,
        "key": {"record": {**step, "fields": [{"field_str": "k", "expr": path}]}},
    }
    main = read_all(archive(lf="1.6", metadata=None, module={"templates": [{**TEMPLATE, "key": key}]})).main
    assert (main.name, main.version) == ("", "")
    assert show_expr(main.templates[Name(main.id, "M", "T")].key.body) == "M:T {k = (x.a).b}"


def test_key_operations_are_functions_in_lf_2():
    assert value({"update": {"fetch_by_key": {"template": TYCON}}}, "2.3").body.args == ()
    assert len(value({"update": {"fetch_by_key": {"template": TYCON, "key": VAR}}}, "1.8").body.args) == 1


def test_interned_entries_are_shared():
    types = [{"tapp": {"lhs": {"builtin": {"builtin": "LIST"}}, "rhs": INT}}]
    uses = {"app": {"fun": VAR, "args": [{"interned_expr": 0}] * 2}}
    table = [{"nil": {"type": {"interned_type": 0}}}]
    definition = value(uses, "2.2", declared={"interned_type": 0}, interned_types=types, interned_exprs=table)
    first, second = definition.body.args
    assert first is second
    assert first.types[0] is definition.type
    assert definition.type == TBuiltin("LIST", (TBuiltin("INT64"),))


def test_a_location_is_in_the_current_module_by_default():
    location = value({**UNIT, "location": {"range": {"start_line": 4, "end_col": 9}}}).body.location
    assert location[1:] == ("M", 4, 0, 0, 9)


def test_definitions_are_decoded_when_asked_for():
    broken = {**TEMPLATE, "choices": [{**CHOICE, "update": {"builtin": 999}}]}
    main = read_dar(archive(module={"templates": [broken]})).main
    (template,) = main.templates.values()
    assert list(template.choices) == ["C"]
    assert "C" in template.choices
    with pytest.raises(BadInput, match="999"):
        template.choices["C"]


def test_a_package_is_shared_between_dars():
    shared = dalf(payload(package()))
    shelf = {}
    alone = read_dar(dar(shared), shelf).main
    assert read_dar(dar(dalf(payload(package(ONE))), shared), shelf).packages[alone.id] is alone


@pytest.mark.parametrize(
    ("mangled", "name"),
    [
        ("$u002b$u002b", "++"),
        ("$$fShowT", "$fShowT"),
        ("$$u0041", "$u0041"),
        ("M:T.x$u0027", "M:T.x'"),
        ("$u003c$u002e$u003e", "<.>"),
        *[(decoy, decoy) for decoy in ("amoun$u0074", "x$u0031", "x$U00000027", "$u0024", "a$u002eb")],
        ("$U0001f600", "😀"),
        ("$u001b$ud800$u202e$Uffffffff", "$u001b$ud800$u202e$Uffffffff"),
    ],
)
def test_demangle(mangled, name):
    assert demangle(mangled) == name


def test_show_type():
    a, unit = TVar("a"), TBuiltin("UNIT")
    pair = TCon(Name("", "DA.Types", "Tuple2"), (a, TBuiltin("NUMERIC", (TNat(2),))))
    step = TBuiltin(
        "ARROW", (TBuiltin("LIST", (pair,)), TBuiltin("UPDATE", (TBuiltin("CONTRACT_ID", (a,)),)))
    )
    whole = TForall((TypeBinder("a", False),), TBuiltin("ARROW", (step, TStruct((("f", unit),)))))
    assert show_type(whole) == "forall a. ([(a, Numeric 2)] -> Update (ContractId a)) -> <f : ()>"


def test_a_lookalike_letter_is_displayed_with_its_escape():
    assert displayed("M:T.$u043ewner") == "M:T.\u043ewner<$u043ewner>"
    assert displayed("M:T.owner$u0027") == "M:T.owner'"
