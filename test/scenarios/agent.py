"""Makes the scenarios' calls through the guard of a "plain" or an "async" function, or an adapter: see run.ts."""

import asyncio
import json
import math
import sys
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from margingate import (
    ApprovalStatus,
    AsyncClient,
    Call,
    CheckReply,
    Client,
    GateError,
    Refusal,
    Session,
    guard,
    tool_call,
)

KIND = sys.argv[1]
IS_ASYNC = KIND == "async"


def in_turn(items: list[Any]) -> Callable[..., Any]:
    def next_item(*_: object) -> Any:
        item = items.pop(0) if len(items) > 1 else items[0]
        if item == "throws":
            raise OSError("no reading")
        if item == "hangs":
            threading.Event().wait()
        return item

    return next_item


def through_adapter(
    spec: dict[str, Any], tool: Callable[..., str], options: dict[str, Any], seen: dict[str, Any]
) -> dict[str, Any]:
    """The scenario names the call and its group, in place of the framework."""
    from tests.frameworks.through import THROUGH, declared

    options = options | {"group": lambda _: spec.get("group")}
    for _ in range(spec.get("calls", 1)):
        call_id = spec.get("callId", str(uuid.uuid4()))
        with tool_call(call_id, resumed=spec.get("resumed", False), turn=spec.get("turn")) as call:
            end, feedback = THROUGH[KIND](declared(tool, spec["action"], spec["args"]), spec["args"], options)
    approval = (call.decision and call.decision.get("approval")) or seen.get("approval") or {}
    # A run that has paused tells the model nothing.
    feedback = approval.get("feedback") if feedback is None else feedback
    ids = {"decisionId": call.decision and call.decision["id"], "approvalId": approval.get("id")}
    return {"end": end, "feedback": feedback, **ids}


def make_call(spec: dict[str, Any]) -> dict[str, Any]:
    seen: dict[str, Any] = {"ran": [], "decisions": [], "errors": [], "asked": 0}
    next_context, next_state = in_turn(spec.get("contexts", [])), in_turn(spec.get("states", []))

    def tool(**args: object) -> str:
        seen["ran"].append(args)
        if spec.get("toolThrows"):
            raise InterruptedError("stuck")
        return "returned"

    async def async_tool(**args: object) -> str:
        return tool(**args)

    def context(call: Call) -> object:
        return next_context() | ({"leak": call.probe.result} if call.probe else {})

    def observed() -> None:
        if spec.get("observersThrow"):
            raise OSError("no observer")

    def on_decision(decision: CheckReply, _: Call) -> None:
        seen["decisions"].append(decision["decision"])
        if len(seen["decisions"]) == 1:
            time.sleep(spec.get("observerMs", 0) / 1000)
        observed()

    def on_approval(approval: ApprovalStatus, _: Call) -> None:
        seen["approval"] = approval
        seen["asked"] += 1
        observed()

    session = Session(spec["session"], "a", lambda: {"actors": ["a"], "state": next_state()}, spec.get("refresh"))
    options: dict[str, Any] = dict(
        client=Client(spec["url"], spec["key"], timeout=spec.get("timeoutMs", 10_000) / 1000),
        gate=spec["gate"],
        call_id=lambda _: spec.get("callId"),
        doer=spec.get("doer"),
        group=spec.get("group"),
        metadata=spec.get("metadata"),
        fields=lambda _: spec.get("fields", {}),
        context=context if "contexts" in spec else None,
        probes={name: in_turn([result]) for name, result in spec.get("probes", {}).items()},
        probe_on_ask=spec.get("probeOnAsk", False),
        session=session if "states" in spec else None,
        ask_if=(lambda _: spec["askIf"]) if "askIf" in spec else None,
        wait=spec.get("waitMs", math.inf) / 1000,
        callback_timeout=spec.get("callbackTimeoutMs", 30_000) / 1000,
        run_unchecked_when_gate_is_down=spec.get("runUncheckedWhenGateIsDown", False),
        on_decision=on_decision,
        on_approval=on_approval,
        on_error=lambda error: seen["errors"].append(error.code if isinstance(error, GateError) else str(error)),
        **({"ask_on": spec["askOn"]} if "askOn" in spec else {}),
    )
    if KIND not in ("plain", "async"):
        return {**through_adapter(spec, tool, options, seen), **seen}
    decorate = guard(**options, action=spec["action"])
    guarded, async_guarded = decorate(tool), decorate(async_tool)
    # A new call is named by the option, and a resumed one by its block, so that the scenarios cover both.
    resumed = spec.get("resumed", False)
    for _ in range(spec.get("calls", 1)):
        with tool_call(spec["callId"] if resumed else None, resumed=resumed, turn=spec.get("turn")) as call:
            try:
                result = asyncio.run(async_guarded(**spec["args"])) if IS_ASYNC else guarded(**spec["args"])
            except InterruptedError:
                result = "threw"
    seen["decisionId"] = call.decision and call.decision["id"]
    if not isinstance(result, Refusal):
        return {**seen, "end": result}
    approval = result.details.approval
    return {**seen, "end": result.details.why, "feedback": result, "approvalId": approval and approval["id"]}


def report(url: str, key: str, outcome: dict[str, Any]) -> object:
    return asyncio.run(AsyncClient(url, key).outcomes(outcome)) if IS_ASYNC else Client(url, key).outcomes(outcome)


for line in sys.stdin.buffer:
    request = json.loads(line)
    print(json.dumps(report(**request) if "outcome" in request else make_call(request)), flush=True)
