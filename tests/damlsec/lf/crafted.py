"""Small archives built field by field, so that a test can break any part of one."""

import hashlib
import io
import zipfile

from damlsec.lf.dar import read_dar
from damlsec.lf.package_decoder import decode_fully
from damlsec.lf.schema import schema

STRINGS = ["pkg", "1.0.0", "M", "x", "T", "C"]
X, T, C = 3, 4, 5
FLAGS = {field.name: True for field in schema(2).FeatureFlags.DESCRIPTOR.fields}
INT = {"builtin": {"builtin": "INT64"}}
UNIT = {"builtin_con": "CON_UNIT"}
VAR = {"var_interned_str": X}
BINDER = {"var_interned_str": X, "type": INT}
MODULE = {"package_id": {"self_package_id": {}}, "module_name_interned_dname": 0}
TYCON = {"module": MODULE, "name_interned_dname": 2}
CHOICE = {
    "name_interned_str": C,
    "self_binder_interned_str": X,
    "arg_binder": BINDER,
    "ret_type": INT,
    "controllers": UNIT,
    "update": UNIT,
}
TEMPLATE = {"tycon_interned_dname": 2, "param_interned_str": X, "signatories": UNIT, "observers": UNIT}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def expr(fields, major=2):
    return schema(major).Expr(**fields).SerializeToString()


def package(body=UNIT, *, major=2, declared=INT, strings=(), module=None, **tables):
    """One module M with the value `x = body`. `strings` are appended to the table, from index 6."""
    head = schema(major).DefValue(name_with_type={"name_interned_dname": 1, "type": declared})
    raw = body if isinstance(body, bytes) else expr(body, major)
    value = head.SerializeToString() + field(major + 1, raw)
    contents = schema(major).Module(**{"name_interned_dname": 0, "flags": FLAGS, **(module or {})})
    defaults = {
        "interned_strings": [*STRINGS, *strings],
        "interned_dotted_names": [{"segments_interned_str": [index]} for index in (2, X, T)],
        "metadata": {"name_interned_str": 0, "version_interned_str": 1},
    }
    rest = schema(major).Package(**{**defaults, **tables}).SerializeToString()
    return field(1, contents.SerializeToString() + field(7 - major, value)) + rest


def payload(contents, lf="2.1"):
    major, minor = lf.split(".")
    return field(3, minor.encode()) + field(2 * int(major), contents)


def dalf(contents):
    return field(3, contents) + field(4, hashlib.sha256(contents).hexdigest().encode())


def manifest(*names):
    return f"Main-Dalf: {names[0]}\nDalfs: {', '.join(names)}\nFormat: daml-lf\n".encode()


class _Stream(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zipped(*entries, method=zipfile.ZIP_DEFLATED, descriptors=False):
    output = _Stream() if descriptors else io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in entries:
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return output.getvalue()


def dar(*dalfs, **options):
    entries = {f"{index}.dalf": content for index, content in enumerate(dalfs)}
    return zipped(("META-INF/MANIFEST.MF", manifest(*entries)), *entries.items(), **options)


def archive(body=UNIT, lf="2.1", **parts):
    return dar(dalf(payload(package(body, major=int(lf[0]), **parts), lf)))


def read_all(data):
    result = read_dar(data)
    for each in result.packages.values():
        decode_fully(each)
    return result


def value(body=UNIT, lf="2.1", **parts):
    (definition,) = read_all(archive(body, lf, **parts)).main.values.values()
    return definition
