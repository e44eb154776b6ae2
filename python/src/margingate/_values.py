"""Converts an argument to two forms: a typed copy for the function, and JSON data for the gate."""

import copy
import dataclasses
import datetime
import functools
import json
import math
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from ._error import GateError

# The worker reads every number as a double.
LARGEST_EXACT_INTEGER = 2**53 - 1
DEEPEST = 64
# Decimals are sent without an exponent, so 1E+999999 would become a million digits.
LARGEST_EXPONENT = 400
ARGUMENTS = "candidates.0.args"
SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


class _Unsendable(Exception):
    pass


class Field(NamedTuple):
    name: str
    # The field's name in the tool's schema, which is the name that the gate sees.
    key: str
    # `note=None` means "omitted" in Python, and a gate's optional field does not accept null.
    is_optional: bool


def from_pydantic(module: str, *names: str) -> tuple[type, ...]:
    """Pydantic classes for `isinstance`, without importing Pydantic. Empty if their module is not loaded."""
    loaded = sys.modules.get(module)
    return tuple(getattr(loaded, name) for name in names if hasattr(loaded, name))


def text_types() -> tuple[type, ...]:
    """The immutable types that are sent as strings."""
    times = (datetime.date, datetime.time, datetime.timedelta)
    addresses = (IPv4Address, IPv6Address, IPv4Network, IPv6Network)
    urls = (*from_pydantic("pydantic.networks", "_BaseUrl"), *from_pydantic("pydantic_core", "Url"))
    return (*times, Decimal, UUID, PurePath, *addresses, *urls)


def is_model(kind: type) -> bool:
    return issubclass(kind, from_pydantic("pydantic.main", "BaseModel"))


def fields_of(kind: Any) -> list[Field] | None:
    """The fields of a dataclass or Pydantic model, or None. Serializers are ignored, since they could hide a value."""
    if not is_model(kind):
        is_record = dataclasses.is_dataclass(kind)
        return [Field(f.name, f.name, f.default is None) for f in dataclasses.fields(kind)] if is_record else None
    # A model with only private attributes, such as MCP's Context, is not data: the gate would see an empty object.
    if getattr(kind, "__private_attributes__", None) and not kind.model_fields:
        return None
    return [
        Field(name, field.validation_alias if isinstance(field.validation_alias, str) else name, field.default is None)
        for name, field in kind.model_fields.items()
    ]


def _text_of(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return re.sub(r"\+00:00$", "Z", value.isoformat())
    if isinstance(value, datetime.timedelta):
        seconds, micro = divmod(abs(value) // datetime.timedelta(microseconds=1), 10**6)
        fraction = f".{micro:06}".rstrip("0") if micro else ""
        return f"{'-' if value.days < 0 else ''}PT{seconds}{fraction}S"
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) > LARGEST_EXPONENT:
            raise _Unsendable("contains a decimal that is not finite or has too many digits")
        return format(value, "f")
    return str(value)


def _object_of(entries: Iterator[tuple[Any, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, item in entries:
        if type(key) not in (str, int):
            raise _Unsendable("has a key that is neither text nor an integer")
        if str(key) in data:
            raise _Unsendable("has two keys that are the same in JSON")
        data[str(key)] = item
    return data


def _undeclared(clone: Any, fields: list[Field]) -> list[Field]:
    """Public attributes that are not declared fields. It also clears cached properties, which may be stale."""
    held, declared = getattr(clone, "__dict__", {}), {field.name for field in fields}
    for name in held.keys() - declared:
        if isinstance(getattr(type(clone), name, None), functools.cached_property):
            del held[name]
    return [Field(name, name, True) for name in held if name not in declared and not name.startswith("_")]


def _record(value: Any, fields: list[Field], depth: int) -> tuple[Any, Any]:
    # Copy without the constructor, whose validators would run again and could change the values.
    clone = copy.deepcopy(value)
    if clone is value:
        raise _Unsendable(f"contains a {type(value).__name__}, which cannot be copied")
    entries = []
    for name, key, is_optional in [*fields, *_undeclared(clone, fields)]:
        item, data = _forms(getattr(clone, name), depth + 1)
        object.__setattr__(clone, name, item)
        if item is not None or not is_optional:
            entries.append((key, data))
    if extra := getattr(clone, "__pydantic_extra__", None):
        items, data = _forms(extra, depth)
        extra.update(items)
        entries += data.items()
    whole = _object_of(iter(entries))
    return clone, whole.get("root") if getattr(clone, "__pydantic_root_model__", False) else whole


def _in_order(item: Any) -> tuple[float, str]:
    return item if type(item) in (int, float) else math.inf, json.dumps(item)


def _forms(value: Any, depth: int) -> tuple[Any, Any]:
    kind = type(value)
    if depth > DEEPEST:
        raise RecursionError
    if value is None or kind is bool:
        return value, value
    if kind is str:
        if SURROGATE_PAIR.search(value):
            raise _Unsendable("contains two surrogates that JSON would join")
        return value, value
    if kind is int:
        if abs(value) > LARGEST_EXACT_INTEGER:
            raise _Unsendable("contains an integer that JSON would round")
        return value, value
    if kind is float:
        if not math.isfinite(value):
            raise _Unsendable(f"contains {value}")
        return value or 0.0, value or 0.0  # The gate sees no sign on a zero.
    if kind is dict:
        pairs = [(_forms(key, depth + 1), _forms(item, depth + 1)) for key, item in value.items()]
        return {key[0]: item[0] for key, item in pairs}, _object_of((key[1], item[1]) for key, item in pairs)
    if isinstance(value, Enum):
        return value, _forms(value.value, depth + 1)[1]
    if kind in (list, tuple, set, frozenset) or (isinstance(value, tuple) and hasattr(kind, "_make")):
        items = [_forms(item, depth + 1) for item in value]
        clone, data = getattr(kind, "_make", kind)(item for item, _ in items), [data for _, data in items]
        # Sort a set, since its order differs between processes and a resumed call must send the same action.
        return clone, sorted(data, key=_in_order) if kind in (set, frozenset) else data
    if isinstance(value, text_types()):
        return value, _forms(_text_of(value), depth)[1]
    if (fields := fields_of(kind)) is not None:
        return _record(value, fields, depth)
    raise _Unsendable(f"contains a {kind.__name__}, which is not JSON data")


def copy_and_json(value: Any, name: str) -> tuple[Any, Any]:
    """Returns a typed copy and JSON data. Raises if JSON would change the value, which the gate would then misjudge."""
    try:
        return _forms(value, 0)
    except RecursionError:
        message = f'the argument "{name}" is nested too deeply. Use at most {DEEPEST} levels'
        raise GateError("LimitExceeded", message, field=ARGUMENTS) from None
    except _Unsendable as problem:
        message = f'the argument "{name}" {problem}, so the gate cannot check it. Convert it to plain JSON data'
        raise GateError("InvalidArgument", message, field=ARGUMENTS) from None
