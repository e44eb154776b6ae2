"""Checks one call, running probes and asking a person as needed. It mirrors client/clear.ts."""

import copy
import functools
import logging
import math
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from ._arguments import Arguments
from ._client import with_waiting
from ._defaults import added_to
from ._error import GateError
from ._json import given, to_wire
from ._options import Call, Options, Probe, Session, ToolCall
from ._refusal import Refusal, RefusalDetails, Why, advice_for, approval_feedback
from ._replies import Action, ApprovalStatus, CheckReply
from ._transcript import tail_of
from ._waiting import Blocking, Waiting

T = TypeVar("T")

# How often one call may ask a person. An approval does not cover a new objection, so a call may have to ask again.
APPROVALS_PER_CALL = 3
PASS_S = 5
# The longest that a function's result is delayed while the session is told that the action is done.
FINISH_S = 5
# The worker's limit on a request body, minus room for the "transcript" key.
BODY_BYTES = 2**20 - 64

logger = logging.getLogger("margingate")


def needs_person(decision: CheckReply, ask_on: Collection[str]) -> bool:
    return decision["overrideable"] and decision["decision"] in ask_on


def _wants_refresh(decision: CheckReply) -> bool:
    """Whether to refresh the session.

    Any objection that says it is stale counts, because a hazard found in an old state would otherwise never clear.
    """
    reason = decision["reasonCode"]
    reasons = [reason, *(objection["reasonCode"] for objection in decision["evaluation"].get("objections", []))]
    return decision["decision"] != "PASS" and ("STALE_METRICS" in reasons or reason == "UNKNOWN_SESSION")


def _invalid_context(decision: CheckReply, sent: object) -> GateError:
    """Names only the field, because a schema's own message could quote the value."""
    found = re.match(r"context: ([^\s:]+): ", decision["evaluation"].get("error", ""))
    if found:
        cause, field = f'its field "{found[1]}" is missing or wrong', f"context.{found[1]}"
    else:
        cause, field = "none was sent" if sent is None else "it has the wrong shape", "context"
    message = f"the context is not valid: {cause}. Send a context that matches the gate's schema"
    return GateError("InvalidArgument", message, field=field)


@dataclass(frozen=True)
class Attempt:
    """One tool call, as a framework makes it."""

    name: str
    # The framework's id for the conversation. The `group` option takes precedence.
    group: str | None = None
    # Sent only with the option `transcript`.
    messages: Sequence[object] = ()
    runtime: object = None
    # The arguments as the model gave them.
    proposed: Any = None
    # Takes the call's group. If the call was paused earlier, returns what `GatedCall.pending` returned then.
    recall: Callable[[str | None], Mapping[str, Any] | None] | None = None


class GatedCall:
    def __init__(self, options: Options, waiting: Waiting, attempt: Attempt, named: ToolCall) -> None:
        self.attempt = attempt
        self._options = options
        self._waiting = waiting
        self._client = with_waiting(waiting, options.client)
        self.named = named
        self._call = Call(attempt.name, named.call_id or str(uuid.uuid4()), runtime=attempt.runtime)
        self._decided_at = 0.0
        self.action = Action(name=attempt.name, args={})
        self._approval: ApprovalStatus | None = None
        # Like `_approval`, but set before the wait, so that it is known even if the wait is cancelled.
        self._asked: ApprovalStatus | None = None
        self._session: Session | None = None
        self._parent: str | None = None
        # The latest pass. The session counts its action as in progress, and any further check renews it.
        self._pass: CheckReply | None = None
        self._is_renewed = False
        self._met_outage_while_new = False

    async def clear(self, arguments: Arguments) -> Refusal | None:
        """Returns None if the function may run, once and now. Any failure except cancellation becomes a refusal."""
        call = self._call
        try:
            self._snapshot(arguments, {})
            if self.attempt.recall and (paused := self.attempt.recall(await self._group())):
                self.named.call_id = call.call_id = paused["callId"]
                self.named.resumed, self.named.turn = True, paused["turn"]
                self._snapshot(arguments, paused["action"]["args"])
            if not self.named.call_id:
                call.call_id = await self._read("call_id") or call.call_id
            self._session = await self._read("session")
            return await self._check_until_settled()
        except Exception as error:
            return await self._fail(error)

    async def renew(self) -> Refusal | None:
        """Call this before a function that starts some time after `clear`. An expired pass is checked again."""
        try:
            return None if self._pass is None or self._is_fresh() else await self._check_until_settled()
        except Exception as error:
            return await self._fail(error)

    def pending(self) -> dict[str, Any] | None:
        """If the call is waiting for a person, returns the action that they see and the ids needed to resume it."""
        if self._asked is None or self._asked["state"] != "pending":
            return None
        names = {"callId": self._call.call_id, "turn": self.named.turn}
        return {"approval": self._asked, "action": self.action, "proposed": self.attempt.proposed, **names}

    async def finish(self) -> None:
        """Tells the session that the action is done. Call it even if the function failed."""
        self.named.call_id = self._call.call_id
        if self._pass is None or not (self._is_renewed or (self._session and self._session.read)):
            return
        step = self._report_done(self._pass)
        stays_in_thread = isinstance(self._waiting, Blocking) and self._options.callback_timeout == math.inf
        await (step if stays_in_thread else self._waiting.shield(step, FINISH_S))

    def _snapshot(self, arguments: Arguments, earlier: Mapping[str, Any]) -> None:
        self.action["args"], self._call.injected = arguments.snapshot(earlier)
        self._call.args = copy.deepcopy(self.action["args"])

    async def _group(self) -> str | None:
        return self.attempt.group if self._options.group is None else cast(str | None, await self._read("group"))

    async def _fail(self, error: Exception) -> Refusal | None:
        await self._report(error)
        if self._met_outage_while_new and self._options.run_unchecked_when_gate_is_down is True:
            return None
        return self._refuse("failed", f'Do not run "{self._call.action}". {advice_for(error)}', error)

    def _is_fresh(self) -> bool:
        # Use the wall clock, because the monotonic clock stops while a machine sleeps.
        return abs(time.time() - self._decided_at) < PASS_S

    async def _check_until_settled(self) -> Refusal | None:
        asked = 0
        while True:
            may_ask = asked < APPROVALS_PER_CALL
            decision = await self._decide(may_ask)
            if decision["decision"] == "PASS":
                if self._is_fresh():
                    return None
                continue
            approval = decision.get("approval")
            if approval is None and may_ask and await self._should_ask(decision):
                approval = await self._client.open_approval(decision["id"], self.action)
            if approval is None or asked > APPROVALS_PER_CALL:
                return self._refuse("denied" if decision["reasonCode"] == "DENIED" else "blocked", decision["feedback"])
            asked += 1
            should_notify = not self.named.resumed or approval["decisionId"] == decision["id"]
            if approval["state"] == "pending" and should_notify:
                await self._notify("on_approval", approval)
            self._asked, wait = approval, math.inf if self._options.wait is None else self._options.wait
            approval = self._asked = self._approval = await self._client.await_answer(approval, wait=wait)
            state = approval["state"]
            if state != "approved" or approval["used"]:
                return self._refuse("used" if state == "approved" else state, approval_feedback(approval))

    async def _should_ask(self, decision: CheckReply) -> bool:
        options = self._options
        if not needs_person(decision, options.ask_on):
            return False
        return options.ask_if is None or bool(await self._run("ask_if", options.ask_if, copy.deepcopy(decision)))

    async def _decide(self, may_ask: bool) -> CheckReply:
        options = self._options
        # With `ask_if` or `probe_on_ask`, the check must not open an approval, because the callback has to run first.
        asks = may_ask and options.ask_if is None
        decision = await self._check_fresh(asks and not options.probe_on_ask)
        probe, probes = decision["probe"], options.probes or {}
        is_wanted = decision["decision"] == "PROBE" or (decision["decision"] == "ASK" and options.probe_on_ask)
        if "approval" in decision or self._parent or not (is_wanted and probe and probe["name"] in probes):
            return decision
        result = await self._run(probe["name"], probes[probe["name"]], probe["args"], self._call)
        self._call.probe = Probe(probe["name"], probe["args"], result)
        self._parent = decision["id"]
        return await self._check_fresh(asks)

    async def _check_fresh(self, asks: bool) -> CheckReply:
        """Refreshes the session and checks. With `refresh="stale"`, it refreshes only if a first check asks for it."""
        if self._session and self._session.read and self._session.refresh == "stale":
            decision = await self._check(asks)
            if not _wants_refresh(decision):
                return decision
        await self._refresh([])
        return await self._check(asks)

    async def _check(self, asks: bool) -> CheckReply:
        options, session, unused = self._options, self._session, self._pass
        fields = given(**(await self._read("fields") or {}))
        score = fields.pop("score", None)
        base_metadata = await self._read("metadata")
        if base_metadata is not None or "metadata" in fields:
            fields["metadata"] = given(**{**(base_metadata or {}), **fields.get("metadata", {})})
        request = fields | {
            "gate": options.gate,
            "doer": fields.get("doer", options.doer),
            "group": fields["group"] if "group" in fields else await self._group(),
            "context": await self._read("context"),
            "candidates": [given(**self.action, score=score)],
            "callId": self._call.call_id,
            "turn": self.named.turn,
            "session": session and session.id,
            "actor": session and session.actor,
            "overrideToken": self._approval and self._approval.get("overrideToken"),
            "renews": unused and unused["id"],
            "incidental": fields.get("incidental") or added_to(self.attempt.proposed, self.action["args"]),
            "askOn": sorted(set(options.ask_on)) if asks else [],
            "resumed": bool(self.named.resumed or self._approval or (unused and "override" in unused)) or None,
            **({"stage": 2, "parent": self._parent} if self._parent else {}),
        }
        if options.transcript:
            messages = self.attempt.messages if options.transcript is True else await self._read("transcript")
            request["transcript"] = tail_of(list(messages or ()), BODY_BYTES - len(to_wire(request))) or None
        decision = await self._note_outage(self._client.check(given(**request)))
        self.named.decision, self._decided_at = decision, time.time()
        if decision["decision"] == "PASS":
            self._pass, self._is_renewed = decision, unused is not None
        elif decision["reasonCode"] == "INVALID_CONTEXT":
            await self._report(_invalid_context(decision, request["context"]))
        # A slow `on_decision` could make a renewed pass expire too, so it is told of that pass only in `finish`.
        if not (self._is_renewed and decision is self._pass):
            await self._notify("on_decision", decision)
        return decision

    async def _note_outage(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except GateError as error:
            # Only a new call may run unchecked, since an outage must not cancel an earlier objection. A 4xx is not an
            # outage, because an agent could cause one on purpose.
            is_new = self.named.decision is None and not self.named.resumed
            is_malformed = error.code == "UnexpectedReply" and error.status < 400
            self._met_outage_while_new = is_new and (error.is_outage or is_malformed)
            raise

    async def _refresh(self, done: list[str]) -> None:
        if not (self._session and self._session.read):
            return
        began = time.monotonic()
        world = await self._run("session.read", self._session.read)
        read_ms = int(1000 * (time.monotonic() - began))
        update = {"actors": world["actors"], "state": world["state"], "done": done, "readMs": read_ms}
        await self._note_outage(self._client.put_session(self._options.gate, self._session.id, update))

    async def _report_done(self, passed: CheckReply) -> None:
        try:
            await self._refresh([passed["id"]])
        except Exception as error:
            await self._report(error)
        if self._is_renewed:
            await self._notify("on_decision", passed)

    def _refuse(self, why: Why, feedback: str, error: Exception | None = None) -> Refusal:
        return Refusal(feedback, RefusalDetails(why, self._call.call_id, self.named.decision, self._approval, error))

    async def _run(self, name: str, callback: Callable[..., object], *args: object) -> Any:
        return await self._waiting.call(f'"{name}"', functools.partial(callback, *args), self._options.callback_timeout)

    async def _read(self, name: str) -> Any:
        """The value of an option that may be a function of the call."""
        option = getattr(self._options, name)
        return await self._run(name, option, self._call) if callable(option) else option

    async def _notify(self, name: str, payload: object) -> None:
        """Calls `on_decision` or `on_approval` with a copy. An error there is reported, and the call continues."""
        try:
            if (observer := getattr(self._options, name)) is not None:
                await self._run(name, observer, copy.deepcopy(payload), self._call)
        except Exception as error:
            await self._report(error)

    async def _report(self, error: Exception) -> None:
        if self._options.on_error is not None:
            try:
                await self._run("on_error", self._options.on_error, error)
                return
            except Exception as failure:
                error = failure
        # A GateError's message is enough, so its traceback is not logged.
        logger.error('"%s": %s', self._call.action, error, exc_info=None if isinstance(error, GateError) else error)
