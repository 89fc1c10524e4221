"""Packages that the ledger would refuse, or might read as another program."""

import pytest

from damlsec.errors import BadInput
from damlsec.lf import limits
from damlsec.lf.dar import read_dar
from damlsec.lf.pretty import show_expr
from damlsec.lf.syntax import Name
from tests.damlsec.lf.crafted import (
    BINDER,
    CHOICE,
    FLAGS,
    INT,
    MODULE,
    TEMPLATE,
    TYCON,
    UNIT,
    VAR,
    T,
    X,
    archive,
    dalf,
    dar,
    expr,
    field,
    package,
    payload,
    read_all,
    value,
)

TRUE = {"builtin_con": "CON_TRUE"}
FIELD = {"field_interned_str": X, "type": INT}
STAR = {"var_interned_str": X, "kind": {"star": {}}}
EXERCISE = {"interface": TYCON, "choice_interned_str": X, "cid": VAR, "arg": VAR}


def refused(data, cause):
    with pytest.raises(BadInput, match=cause) as error:
        read_all(data)
    assert str(error.value).isprintable()


def template(**parts):
    return {"templates": [{**TEMPLATE, **parts}]}


def data_type(**parts):
    return {"data_types": [{"name_interned_dname": 2, **parts}]}


def nested(levels, inner=b""):
    """`inner` under lambdas, whose message is field 17 of an expression."""
    inner = inner or expr(UNIT)
    head = field(1, field(2, b"\x1a\0") + bytes([24, X]))
    for _ in range(levels - 1):
        inner = field(17, head + field(2, inner))
    return inner


def chain(length, width=1):
    """Interned expressions, each of which applies a variable to copies of the one before."""
    return [UNIT] + [{"app": {"fun": VAR, "args": [{"interned_expr": i}] * width}} for i in range(length - 1)]


@pytest.mark.parametrize("lf", ["1.5", "1.9", "1.16", "1.dev", "2.0", "2.01", "2.4", "2.dev", "2.3-rc2"])
def test_unsupported_versions(lf):
    refused(archive(lf=lf), f"Daml-LF {lf} is not supported")


def test_envelopes():
    good, other = package(), package(TRUE)
    refused(dar(dalf(payload(good)).replace(b"pkg", b"bad")), "its hash is")
    refused(dar(dalf(payload(good)) + b"\x08\1"), "hash function 1")
    refused(dar(field(3, payload(other)) + dalf(payload(good))), "Archive message occurs twice")
    refused(dar(dalf(field(4, other) + payload(good))), "ArchivePayload message occurs twice")
    refused(dar(dalf(field(2, other) + payload(good))), "ArchivePayload message occurs twice")
    refused(dar(dalf(payload(good) + b"\x28\1")), "2.1.1 is not supported")
    refused(dar(dalf(field(3, b"1"))), "neither")
    refused(dar(dalf(payload(good[:-1]))), "malformed Package")
    refused(dar(dalf(payload(good + field(99, b"")))), "unknown field 99 in a Package")


def test_an_expression_field_that_occurs_twice():
    application = field(1, expr(VAR)) + field(2, expr(UNIT))
    refused(archive(field(15, application + field(1, expr(TRUE)))), "occurs twice")
    refused(archive(field(15, application) * 2), "occurs twice")


def test_other_repeated_fields_are_merged_as_the_ledger_merges_them():
    first, second = expr({"app": {"fun": VAR, "args": [UNIT]}}), expr({"app": {"args": [TRUE]}})
    assert show_expr(value(first + second).body) == "x () True"
    assert show_expr(value(first + expr(TRUE)).body) == "True"
    refused(archive(first + expr(TRUE) + second), "missing")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "without a constructor"),
        (expr(UNIT) + field(500, b""), "unknown field 500 in a Expr"),
        (field(23, field(6, field(7, b""))), "unknown field 7 in a Unit"),
        (field(5, b""), "unknown field 5"),
        ({"builtin": 999}, "unknown BuiltinFunction 999"),
        ({"builtin_con": 3}, "unknown BuiltinCon 3"),
        ({"var_interned_str": -1}, "string index -1"),
        ({"var_interned_str": 6}, "string index 6"),
        ({"val": {"module": MODULE, "name_interned_dname": -1}}, "dotted name index -1"),
        ({"val": {"module": {"package_id": {"package_import_id": 0}}}}, "import index 0"),
        ({"val": {"module": {"package_id": {"imported_package_id_interned_str": X}}}}, "invalid package id"),
        ({"interned_expr": -1}, "index -1"),
        ({"type_rep": {"interned_type": 0}}, "index 0"),
        ({"type_rep": {"nat": 38}}, "scale 38"),
        ({"type_rep": {"tapp": {"lhs": {"nat": 1}, "rhs": INT}}}, "takes no arguments"),
        ({"type_rep": {"struct": {"fields": [FIELD] * 2}}}, "duplicate field x"),
        ({"struct_con": {"fields": [{"field_interned_str": X, "expr": UNIT}] * 2}}, "duplicate field x"),
        ({"app": {"fun": VAR}}, "empty list"),
        ({"case": {"scrut": VAR, "alts": [{"body": VAR}]}}, "without a pattern"),
        ({"builtin_lit": {"date": 2_932_897}}, "out of range"),
        ({"builtin_lit": {"timestamp": -(2**62)}}, "out of range"),
        ({"experimental": b""}, "`experimental` is not supported in Daml-LF 2.1"),
        ({"choice_controller": b""}, "`choice_controller`"),
        ({"builtin": "ADD_BIGNUMERIC"}, "`ADD_BIGNUMERIC`"),
        ({"builtin": "EXTERNAL_CALL"}, "`EXTERNAL_CALL`"),
        ({"update": {"fetch_by_key": {"template": TYCON}}}, "`fetch_by_key`"),
        ({"update": {"exercise_interface": {**EXERCISE, "guard": VAR}}}, "`guard`"),
    ],
)
def test_bad_expressions(body, cause):
    refused(archive(body), f"package pkg-1.0.0, M:x: .*{cause}")


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ({"values": [{"name_with_type": {"name_interned_dname": 1}}]}, "duplicate definition M:x"),
        ({"templates": [TEMPLATE] * 2}, "duplicate definition M:T"),
        (template(choices=[CHOICE] * 2), "duplicate choice C"),
        (template(implements=[{"interface": TYCON}] * 2), "duplicate instance"),
        (
            template(
                implements=[
                    {"interface": TYCON, "body": {"methods": [{"method_interned_name": X, "value": VAR}] * 2}}
                ]
            ),
            "duplicate method x",
        ),
        (template(choices=[{**CHOICE, "authorizers": UNIT}]), "M:T.C: `authorizers`"),
        (template(key={"type": INT, "key_expr": VAR, "maintainers": VAR}), "`key`"),
        (data_type(record={"fields": [FIELD] * 2}), "duplicate field x"),
        (data_type(enum={"constructors_interned_str": [T, T]}), "duplicate constructor T"),
        (data_type(record={}, params=[STAR] * 2), "duplicate type parameter x"),
        ({"flags": {"forbidPartyLiterals": True}}, "feature flags"),
    ],
)
def test_bad_definitions(module, cause):
    refused(archive(module=module), cause)


def test_bad_packages():
    refused(archive(modules=[{"name_interned_dname": 0, "flags": FLAGS}]), "duplicate module M")
    refused(archive(metadata=None), "no name")
    refused(archive(strings=["a\nb"], metadata={"name_interned_str": 6}), "invalid package name")
    refused(archive(metadata={"version_interned_str": X}), "invalid package version")
    refused(archive({"update": {"soft_fetch": b""}}, "1.17"), "`soft_fetch`")


@pytest.mark.parametrize("name", ["", "a.b", "a:b", "a b", "1a", "a\n", "\x1b[0m", "é", "a" * 1001])
def test_invalid_identifiers(name):
    refused(archive({"var_interned_str": 6}, strings=[name]), "invalid identifier")
    refused(archive({"var_str": name}, "1.6"), "invalid identifier")
    segments = [{"segments_interned_str": [2, 6]}]
    refused(archive(strings=[name], interned_dotted_names=segments), "invalid identifier")


@pytest.mark.parametrize("text", ["1", "1e3", "01.0", "1_0.0", "\u0661.0", "10." + "0" * 37, "0." + "0" * 38])
def test_invalid_numerics(text):
    refused(archive({"builtin_lit": {"numeric_interned_str": 6}}, strings=[text]), "numeric")


@pytest.mark.parametrize("target", [0, 1])
def test_forward_references(target):
    table = [{"abs": {"param": [BINDER], "body": {"interned_expr": target}}}, UNIT]
    refused(archive({"interned_expr": 0}, "2.2", interned_exprs=table), "refers forward")
    types = [{"builtin": {"builtin": "LIST", "args": [{"interned_type": target}]}}, INT]
    refused(archive(declared={"interned_type": 0}, interned_types=types), "refers forward")


def test_nesting_up_to_the_limit():
    assert len(value(nested(limits.NESTING)).body.params) == limits.NESTING - 1
    refused(archive(nested(limits.NESTING + 1)), "nests deeper")
    assert value({"interned_expr": limits.NESTING - 1}, "2.2", interned_exprs=chain(limits.NESTING))


def test_the_deepest_type_in_the_deepest_expression():
    def deep(levels, **parts):
        lists = [{"builtin": {"builtin": "LIST", "args": [{"interned_type": i}]}} for i in range(levels - 1)]
        inner = expr({"nil": {"type": {"interned_type": levels - 1}}})
        return value(nested(limits.NESTING, inner), interned_types=[INT, *lists], **parts).body.body.types

    assert deep(limits.TYPE_NESTING) in {deep(limits.TYPE_NESTING, strings=["another package"])}
    with pytest.raises(BadInput, match="Type nests deeper"):
        deep(limits.TYPE_NESTING + 1)


def test_a_refusal_does_not_depend_on_what_was_decoded_before():
    shallow = {"name_with_type": {"name_interned_dname": 2, "type": INT}, "expr": {"interned_expr": 600}}
    table = chain(limits.NESTING + 1)
    main = read_dar(
        archive({"interned_expr": limits.NESTING}, "2.2", interned_exprs=table, module={"values": [shallow]})
    ).main
    for _ in range(2):
        assert main.values[Name(main.id, "M", "T")]
        with pytest.raises(BadInput, match="nests deeper"):
            main.values[Name(main.id, "M", "x")]


def test_tables_that_expand_exponentially():
    refused(archive({"interned_expr": 99}, "2.2", interned_exprs=chain(100, width=2)), "Expr expands past")
    arrows = [{"builtin": {"builtin": "ARROW", "args": [{"interned_type": i}] * 2}} for i in range(99)]
    refused(archive(declared={"interned_type": 99}, interned_types=[INT, *arrows]), "Type expands past")


def test_copying_is_bounded():
    refused(archive(nested(limits.NESTING, expr({"builtin_lit": {}}) * 300_000)), "too large")
    wide = {"app": {"fun": VAR, "args": [VAR] * (limits.INHERITED_ITEMS + 1)}}
    refused(archive({"app": {"fun": wide, "args": [VAR]}}), "longer than the limit")


@pytest.mark.parametrize(
    ("lf", "form"),
    [("1.6", "package_id_str"), ("2.1", "imported_package_id_interned_str"), ("2.2", "package_import_id")],
)
def test_missing_dependency(lf, form):
    library = dalf(payload(package(TRUE)))
    library_id = read_dar(dar(library)).main.id
    reference, tables = {
        "1.6": (library_id, {"major": 1}),
        "2.1": (6, {"strings": [library_id]}),
        "2.2": (0, {"package_imports": {"imported_packages": [library_id]}}),
    }[lf]
    body = {"val": {"module": {**MODULE, "package_id": {form: reference}}, "name_interned_dname": 1}}
    main = dalf(payload(package(body, **tables), lf))
    (definition,) = read_dar(dar(main, library)).main.values.values()
    assert definition.body.name == Name(library_id, "M", "x")
    with pytest.raises(BadInput, match=f"depends on package {library_id}"):
        read_dar(dar(main))


def test_text_that_looks_like_a_package_id_is_no_dependency():
    assert value({"builtin_lit": {"text_interned_str": 6}}, strings=["a" * 64]).body.value == "a" * 64
