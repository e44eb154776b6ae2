import json
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, NoReturn

from ._error import GateError


def given(**fields: object) -> dict[str, Any]:
    """Drops the fields that are None, because the worker does not accept null for an omitted field."""
    return {name: value for name, value in fields.items() if value is not None}


def plain(value: Any) -> Any:
    """A copy as JSON data. NaN and infinities become the strings that the worker accepts for them."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    # Trajectories and scores are often NumPy values.
    return plain(value.tolist()) if hasattr(value, "tolist") else value


def to_wire(value: object) -> bytes:
    try:
        return json.dumps(plain(value), allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        message = f"the request is not JSON data: {error}. Use only dicts, lists, strings, numbers, booleans and None"
        raise GateError("InvalidArgument", message) from error


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def from_wire(text: str | bytes) -> Any:
    return json.loads(text, parse_constant=_refuse_constant)


def same_json(a: object, b: object) -> bool:
    """Whether two parsed values are equal as the worker sees them: 1 is 1.0, and is not True."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_json, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(item, b[key]) for key, item in a.items())
    if type(a) is float and type(b) is int:
        a, b = b, a
    if type(a) is int and type(b) is float:
        # JavaScript writes a large double as its shortest digits, padded with zeros.
        return float(str(a)) == b
    return type(a) is type(b) and a == b
