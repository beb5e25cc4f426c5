"""Python values to JSON text. What JSON cannot hold is refused, never changed."""

import json
import math
from typing import Any

from ._errors import invalid

ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
# Deeper than the server takes, and an end to a value that contains itself.
SEARCH_DEPTH = 128


def to_json(value: Any) -> str:
    try:
        return ENCODER.encode(value)
    except (ValueError, TypeError, RecursionError) as failure:
        path, problem = find_fault(value, "") or ("", f"cannot be written as JSON: {failure}")
    raise invalid("INVALID_JSON", f"the value {f'at {path} ' if path else ''}{problem}", path=path)


def find_fault(value: Any, path: str, depth: int = 0) -> tuple[str, str] | None:
    """The JSON Pointer of the first part that has no JSON form, and what is wrong with it."""
    if isinstance(value, float) and not math.isfinite(value):
        return path, f"is {value}, which JSON cannot hold; use None or a string"
    if value is None or isinstance(value, str | int | float):
        return None
    if not isinstance(value, dict | list | tuple):
        kind = type(value).__name__
        return path, f"is of type {kind}; use a dict, list, str, int, float, bool or None"
    if depth == SEARCH_DEPTH:
        return "", "contains itself, or nests too deeply"
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        token = str(key).replace("~", "~0").replace("/", "~1")
        if fault := find_fault(child, f"{path}/{token}", depth + 1):
            return fault
    return None
