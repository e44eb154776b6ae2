"""Converts the end of a conversation to JSON. The worker parses the messages, and keeps the last 16 KiB."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from ._values import LARGEST_EXACT_INTEGER, is_model

# Cutting a text can split a secret, which masking would then not recognise. Sending more than the worker keeps ensures
# that the worker drops the split part.
TEXT_BYTES = 32 * 1024
# Stop adding earlier messages at this size. It allows for the ids and names that the worker drops.
ENOUGH_BYTES = 64 * 1024
MOST_BYTES = 256 * 1024
DEEPEST = 24
# The message fields that the worker reads. Others, such as a tool's artifact, never leave the process.
SENT_FIELDS = (
    *("role", "type", "name", "content", "parts", "text", "tool_calls", "function_call"),
    *("id", "call_id", "arguments", "input", "output", "result", "response"),
)
OMITTED_PART = re.compile("image|audio|file|document|blob|media|thinking$|^reasoning")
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
    is_omitted = isinstance(kind, str) and OMITTED_PART.search(kind) and not re.search("call|use|result", kind)
    return {"type": kind} if is_omitted else part


class _Writer:
    """Converts a value to JSON data. It raises after `room` characters, which bounds the time for any message."""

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
            # Avoid an object's repr, which may contain a secret such as a client's key.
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
            given = {name: fields[name] for name in SENT_FIELDS if fields.get(name) is not None}
            role = ascii(str(given.get("role") or given.get("type") or role)[:32]).strip("'")
        message = _Writer(room).data(given)
        if len(json.dumps(message)) <= room:
            return message
    except Exception:
        pass
    return {"role": role, "content": "[a message that could not be sent]"}


def tail_of(messages: Sequence[object], room: float = math.inf) -> list[Any]:
    """The latest messages that fit in `room` bytes of JSON. A message that cannot be sent is replaced by a note."""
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
