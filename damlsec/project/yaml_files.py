"""Reading the YAML files of a project."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from damlsec import files
from damlsec.errors import BadInput

_MAX_BYTES = 1 << 20


def read_yaml(path: Path, *, allows_repeats: bool = False) -> dict[str, Any]:
    """Every scalar is a string, so that the version 1.10 is not the number 1.1.

    A key that is given twice is refused. With `allows_repeats`, its last value counts.
    """
    import yaml

    class UniqueKeys(yaml.BaseLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            mapping, lines = super().construct_mapping(node, deep), dict[str, int]()
            for key, _ in node.value:
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise BadInput(
                        f"{path}:{line}: `{key.value}` is given twice, first on line {lines[key.value]}"
                    )
                lines[key.value] = line
            return mapping

    try:
        loader = yaml.BaseLoader if allows_repeats else UniqueKeys
        content = yaml.load(files.read(path, _MAX_BYTES), loader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
        raise BadInput(f"{where}: not YAML: {getattr(error, 'problem', None) or 'it is not text'}") from None
    if not isinstance(content, dict):
        raise BadInput(f"{path}: expected lines of the form `name: value`")
    return content


def strings(path: Path, content: dict[str, Any], key: str) -> list[str]:
    """The list of texts under a key. A single text counts as a list of one."""
    value = content.get(key) or []
    value = [value] if isinstance(value, str) else value
    if not isinstance(value, list) or not all(isinstance(item, str) and "\0" not in item for item in value):
        raise BadInput(f"{path}: `{key}` must be a text or a list of texts")
    return value
