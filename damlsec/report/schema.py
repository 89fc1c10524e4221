"""The JSON Schema of the reports, made from their definitions."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from damlsec.report import model

Json = dict[str, Any]
_SCALARS: dict[Any, str] = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}
_COMMANDS = {
    model.AnalysisReport: ["analyze"],
    model.ClaimsReport: ["certify", "check"],
    model.Inspection: ["inspect"],
    model.Difference: ["diff"],
    model.ReplayReport: ["replay"],
}


def _of(hint: Any, definitions: Json) -> Json:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        if hint.__name__ not in definitions:
            entry: Json = {
                "description": " ".join((hint.__doc__ or "").split()),
                "type": "object",
            }
            definitions[hint.__name__] = entry
            hints = get_type_hints(hint)
            properties = {each.name: _of(hints[each.name], definitions) for each in fields(hint)}
            if hint in _COMMANDS:
                properties |= {"schema": {"const": model.SCHEMA}, "command": {"enum": _COMMANDS[hint]}}
            required = [each.name for each in fields(hint) if each.metadata != model.OPTIONAL]
            entry |= {"properties": properties, "required": required}
        return {"$ref": f"#/$defs/{hint.__name__}"}
    if origin is tuple:
        return {"type": "array", "items": _of(arguments[0], definitions)}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_of(each, definitions) for each in arguments]}
    if hint is Any:
        run = "Contracts and commands in the Ledger JSON API's encoding."
        return {"description": run, "type": ["object", "null"], "required": ["contracts", "commands"]}
    return {"type": _SCALARS[hint]}


def schema() -> Json:
    """Later releases may add fields."""
    definitions: Json = {}
    one = [_of(report, definitions) for report in _COMMANDS]
    several = {
        "type": "object",
        "properties": {
            "schema": {"const": model.SCHEMA},
            "reports": {"type": "array", "items": {"oneOf": one}},
        },
        "required": ["schema", "reports"],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "DamlSec report",
        "oneOf": [*one, several],
        "$defs": definitions,
    }
