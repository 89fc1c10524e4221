"""Reading JSON that somebody else wrote."""

from __future__ import annotations

import json
import re
from itertools import accumulate
from typing import Any

MAX_NESTING = 400
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}


class TooDeep(ValueError):
    pass


def parse(data: str | bytes) -> Any:
    """Raises `ValueError`. Python's recursion limit is set past what the parser's stack can take."""
    text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    if max(accumulate(_NESTING.get(token[0], 0) for token in _TOKEN.finditer(text)), default=0) > MAX_NESTING:
        raise TooDeep(f"it nests more than {MAX_NESTING} deep")
    return json.loads(text)
