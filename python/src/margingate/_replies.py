from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast

from ._error import GateError
from ._json import same_json


class Action(TypedDict):
    name: str
    args: dict[str, Any]


class _CheckExtras(TypedDict, total=False):
    needsToken: bool
    override: dict[str, Any]
    approval: "ApprovalStatus"


class CheckReply(_CheckExtras):
    id: str
    decision: str
    verdict: str
    reasonCode: str
    status: str
    candidate: int | None
    action: Action | None
    probe: Action | None
    bound: dict[str, Any] | None
    overrideable: bool
    feedback: str
    evaluation: dict[str, Any]


class _ApprovalExtras(TypedDict, total=False):
    note: str
    overrideToken: str
    group: str
    turn: str


class ApprovalStatus(_ApprovalExtras):
    id: str
    state: Literal["pending", "approved", "denied", "expired"]
    decisionId: str
    expiresAt: str
    feedback: str
    used: bool


def _unexpected(what: str, problem: str) -> GateError:
    remedy = "Check that the URL points to a margingate worker of a compatible version"
    return GateError("UnexpectedReply", f"the reply to {what} {problem}. {remedy}", 200)


def with_fields(body: object, what: str, /, **fields: type) -> dict[str, Any]:
    """Checks the types of a reply's fields. Other fields are allowed, since a newer worker may send more."""
    if not isinstance(body, dict):
        raise _unexpected(what, "is not a JSON object")
    for field, kind in fields.items():
        if type(body.get(field)) is not kind:
            raise _unexpected(what, f'has no {kind.__name__} "{field}"')
    return body


def _read_infinity(value: Any) -> Any:
    return float(value) if value in ("Infinity", "-Infinity") else value


def _read_infinities(evaluation: dict[str, Any]) -> None:
    """Parses infinities in numeric fields only, because an argument or a name could be the string "Infinity"."""
    candidates = evaluation.get("candidates")
    for part in [evaluation, *(candidates if isinstance(candidates, list) else [])]:
        if not isinstance(part, dict):
            continue
        for field in part.keys() & {"score", "threshold", "stake"}:
            part[field] = _read_infinity(part[field])
        if isinstance(part.get("margins"), list):
            part["margins"] = [_read_infinity(margin) for margin in part["margins"]]


def _is_action(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("name"), str) and isinstance(value.get("args"), dict)


def _was_sent(action: Any, position: object, candidates: list[dict[str, Any]]) -> bool:
    if not (_is_action(action) and type(position) is int and 0 <= position < len(candidates)):
        return False
    chosen = candidates[position]
    return action["name"] == chosen.get("name") and same_json(action["args"], chosen.get("args", {}))


def check_reply(body: object, sent: Mapping[str, Any]) -> CheckReply:
    """Validates the reply to a check. `sent` is the request after a round trip through JSON, as the worker saw it."""
    what = "a check"
    texts = dict.fromkeys(["id", "decision", "verdict", "reasonCode", "status", "feedback"], str)
    reply = with_fields(body, what, **texts, overrideable=bool, evaluation=dict)
    # The default `...` distinguishes a missing field from null.
    action, probe = reply.get("action", ...), reply.get("probe", ...)
    if reply["decision"] == "PASS":
        if not _was_sent(action, reply.get("candidate"), sent.get("candidates", [])):
            raise _unexpected(what, "is a PASS for an action that was not sent")
    elif action is not None:
        raise _unexpected(what, "has an action but is not a PASS")
    if not _is_action(probe) and (reply["decision"] == "PROBE" or probe is not None):
        raise _unexpected(what, "has no well-formed probe")
    if "approval" in reply:
        approval_reply(reply["approval"])
    _read_infinities(reply["evaluation"])
    return cast(CheckReply, reply)


def approval_reply(body: object, id: str | None = None) -> ApprovalStatus:
    what = "a request about an approval"
    reply = with_fields(body, what, id=str, state=str, decisionId=str, expiresAt=str, used=bool, feedback=str)
    if id is not None and reply["id"] != id:
        raise _unexpected(what, "is about a different approval")
    if reply["state"] == "approved" and not isinstance(reply.get("overrideToken"), str):
        raise _unexpected(what, "is approved but has no token")
    return cast(ApprovalStatus, reply)


def session_reply(body: object) -> dict[str, Any]:
    return with_fields(body, "a request about a session", id=str, stale=bool, inFlight=list)
