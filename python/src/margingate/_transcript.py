"""The end of a conversation as JSON. The worker reads each provider's messages, and keeps their last 16 KiB."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from ._values import LARGEST_EXACT_INTEGER, is_model

# More than is kept, so that a secret which this cut has broken, and so made unrecognisable, is dropped too.
TEXT_BYTES = 32 * 1024
# No earlier message is added once there is this much. It leaves room for the ids and names that the worker drops.
ENOUGH_BYTES = 64 * 1024
MOST_BYTES = 256 * 1024
DEEPEST = 24
# What the worker reads of a message. The rest, such as a tool's artifact, was not said and does not leave the process.
SPOKEN = (
    *("role", "type", "name", "content", "parts", "text", "tool_calls", "function_call"),
    *("id", "call_id", "arguments", "input", "output", "result", "response"),
)
UNSPOKEN_PART = re.compile("image|audio|file|document|blob|media|thinking$|^reasoning")
SURROGATE = re.compile("[\ud800-\udfff]")


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if is_model(type(value)):
        return dict(iter(value))
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _without_media(part: object) -> object:
    kind = (_fields(part) or {}).get("type")
    is_unspoken = isinstance(kind, str) and UNSPOKEN_PART.search(kind) and not re.search("call|use|result", kind)
    return {"type": kind} if is_unspoken else part


class _Writer:
    """Gives up once it has written `room` characters, so that no message takes long, however it is nested."""

    def __init__(self, room: int) -> None:
        self._room = room

    def _text(self, text: str) -> str:
        end = SURROGATE.sub("\ufffd", text[-TEXT_BYTES:]).encode()[-TEXT_BYTES:].decode(errors="ignore")
        self._room -= len(end)
        return end if len(end) == len(text) else f"…{end}"

    def data(self, value: Any, depth: int = 0) -> Any:
        self._room -= 4
        if self._room < 0:
            raise OverflowError
        if depth > DEEPEST:
            return "…"
        if isinstance(value, Enum):
            return self.data(value.value, depth + 1)
        if value is None or (type(value) in (bool, int, float) and abs(value) <= LARGEST_EXACT_INTEGER):
            return value
        if isinstance(value, list | tuple):
            return [self.data(item, depth + 1) for item in value]
        if (fields := _fields(value)) is None:
            # An object's repr may hold what was never said, such as a client's key.
            is_plain = isinstance(value, str | int | float) or any(
                "__str__" in vars(kind) for kind in type(value).__mro__[:-1]
            )
            is_text = is_plain and not isinstance(value, bytes | bytearray)
            return self._text(str(value) if is_text else f"[{type(value).__name__}]")
        data = {}
        for key, item in fields.items():
            if key in ("content", "parts", "output") and isinstance(item, list):
                item = [_without_media(part) for part in item]
            data[self._text(str(key))] = self.data(item, depth + 1)
        return data


def _message(given: Any, room: int) -> Any:
    role = "unknown"
    try:
        if isinstance(given, tuple) and len(given) == 2:
            given = {"role": given[0], "content": given[1]}
        if (fields := _fields(given)) is not None:
            given = {name: fields[name] for name in SPOKEN if fields.get(name) is not None}
            role = ascii(str(given.get("role") or given.get("type") or role)[:32]).strip("'")
        message = _Writer(room).data(given)
        if len(json.dumps(message)) <= room:
            return message
    except Exception:
        pass
    return {"role": role, "content": "[a message that could not be sent]"}


def tail_of(messages: Sequence[object], room: float = math.inf) -> list[Any]:
    """The last messages, in at most `room` bytes of JSON. One that is too large or too odd leaves a note."""
    kept: list[Any] = []
    used, most = 2, int(min(room, MOST_BYTES))
    for given in reversed(messages):
        message = _message(given, most - used)
        used += len(json.dumps(message)) + 1
        if used > most:
            break
        kept.append(message)
        if used >= ENOUGH_BYTES:
            break
    return kept[::-1]
