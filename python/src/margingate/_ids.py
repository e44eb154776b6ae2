"""Names for calls and questions, made as client/ids.ts and client/attempt.ts make them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ._json import to_wire
from ._replies import Action, ApprovalStatus

# In UTF-16 code units, as the worker counts.
LONGEST_ID = 256
SHORTEST_UNIQUE_ID = 16


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def short_id(id: object) -> object:
    """Some providers put a signature of a thousand characters in a call's id."""
    return _digest(id) if isinstance(id, str) and _length(id) > LONGEST_ID else id


def with_short_ids(request: Mapping[str, Any]) -> dict[str, Any]:
    return {name: short_id(value) if name in ("callId", "group", "turn") else value for name, value in request.items()}


def _read_number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def question_of(task: str, action: Action, metadata: Mapping[str, str]) -> str:
    """The same for every repeat of a call within its task, even if it says 900.0 for 900."""
    parts = json.loads(to_wire([task, action["name"], action["args"], metadata]), parse_float=_read_number)
    return _digest(json.dumps(parts, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


def is_own_approval(found: ApprovalStatus, call_id: str, action: str, group: str | None, turn: str) -> bool:
    """Whether an approval with a resumed call's id and action is that call's, though it was not found by its turn."""
    is_in_group = group is not None and found.get("group") == short_id(group)
    # Some providers number each message's calls, as `call_0` or `functions.refund:0`.
    looks_unique = _length(call_id.replace(action, "", 1)) >= SHORTEST_UNIQUE_ID
    if "turn" not in found:
        return is_in_group or "group" not in found or looks_unique
    return (is_in_group and found["state"] == "denied") or (looks_unique and found["turn"] == short_id(turn))
