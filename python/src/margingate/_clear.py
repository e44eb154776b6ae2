"""Takes one call through check, probe and approval, step for step as client/clear.ts does."""

import copy
import functools
import json
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ._arguments import Arguments
from ._error import GateError
from ._ids import is_own_approval, question_of
from ._json import given
from ._options import Call, Options, Probe, Session
from ._refusal import Refusal, RefusalDetails, Why, advice_for
from ._replies import Action, ApprovalStatus, CheckReply

T = TypeVar("T")

# A token is refused if something new objects, and then a person is asked again.
APPROVALS_PER_CALL = 3

logger = logging.getLogger("margingate")


def _wants_refresh(decision: CheckReply) -> bool:
    """A hazard in an old state outranks its being stale, and would stand for good if nothing read the world again."""
    reason = decision["reasonCode"]
    reasons = [reason, *(objection["reasonCode"] for objection in decision["evaluation"].get("objections", []))]
    return decision["decision"] != "PASS" and ("STALE_METRICS" in reasons or reason == "UNKNOWN_SESSION")


class GatedCall:
    def __init__(self, options: Options, call_id: str | None, resumed: bool, turn: str | None) -> None:
        self._options = options
        self._client = options.client
        self._is_named = bool(call_id)
        self._resumed = resumed
        self._may_be_resumed = resumed
        self._turn = turn
        self.call = Call(options.action, call_id or str(uuid.uuid4()))
        self.decision: CheckReply | None = None
        self._action = Action(name=options.action, args={})
        self._approval: ApprovalStatus | None = None
        self._session: Session | None = None
        self._parent: str | None = None
        # Of the last check.
        self._fields: dict[str, Any] = {}
        # Read to name the call, and still fresh enough for its first check.
        self._unsent_fields: dict[str, Any] | None = None
        # As far as is known, neither the gate nor a person has been asked about this call.
        self._is_new = not resumed
        self._met_outage_while_new = False

    async def clear(self, arguments: Arguments) -> Refusal | None:
        """None is leave to run the function once, now. Whatever goes wrong is a refusal, except for a cancellation."""
        options, call = self._options, self.call
        try:
            self._action["args"], call.injected = arguments.snapshot()
            call.args = copy.deepcopy(self._action["args"])
            if not self._is_named and (call_id := await self._read(options.call_id)):
                # A framework that names its calls does not say which it has made before.
                call.call_id, self._may_be_resumed = call_id, True
            self._session = await self._read(options.session)
            return await self._pursue()
        except Exception as error:
            await self._report(error)
            if self._met_outage_while_new and options.run_unchecked_when_gate_is_down is True:
                return None
            return self._refuse("failed", f'Do not run "{options.action}". {advice_for(error)}', error)

    async def finish(self) -> None:
        """Reports a move done, however the call ended."""
        if self.decision and self.decision["decision"] == "PASS" and self._session:
            await self._options.waiting.shield(self._report_done(self.decision["id"]))

    async def _pursue(self) -> Refusal | None:
        if self._may_be_resumed:
            fields = await self._read_fields()
            earlier = await self._find_approval(fields["doer"], fields["group"])
            if earlier is None:
                # After a wait for a person they would be out of date.
                self._unsent_fields = fields
            else:
                self._is_new = False
                self._turn = earlier.get("turn", self._turn)
                # One that has expired binds nobody. Any other does, even if the gate would pass the call by now.
                if earlier["state"] != "expired" and (refusal := await self._await_approval(earlier)) is not None:
                    return refusal
        asked = 0
        while (decision := await self._decide())["decision"] != "PASS":
            if not await self._is_for_a_person(decision) or asked == APPROVALS_PER_CALL:
                return self._refuse("blocked", decision["feedback"])
            asked += 1
            opened = await self._open_approval(decision)
            if opened["state"] == "pending":
                await self._tell(self._options.on_approval, opened)
            if (refusal := await self._await_approval(opened)) is not None:
                return refusal
        return None

    async def _is_for_a_person(self, decision: CheckReply) -> bool:
        options = self._options
        if not (decision["overrideable"] and decision["decision"] in options.ask_on):
            return False
        return options.ask_if is None or bool(await options.waiting.call(options.ask_if, copy.deepcopy(decision)))

    async def _open_approval(self, decision: CheckReply) -> ApprovalStatus:
        task = self._fields.get("group") or self._options.scope
        question = question_of(task, self._action, self._fields.get("metadata", {}))
        return await self._client.open_approval(decision["id"], self._action, question=question)

    async def _find_approval(self, doer: str | None, group: str | None) -> ApprovalStatus | None:
        call_id, action, turn = self.call.call_id, self._action, self._turn
        find = functools.partial(
            self._client.find_approval, self._options.gate, call_id, action, doer=doer, group=group
        )
        found = await self._note_outage(find(turn=turn))
        if found or not self._resumed or turn is None:
            return found
        found = await self._note_outage(find())
        return found if found and is_own_approval(found, call_id, action["name"], group, turn) else None

    async def _await_approval(self, opened: ApprovalStatus) -> Refusal | None:
        """None if the approval has a token to spend."""
        approval = self._approval = await self._client.await_answer(opened, wait=self._options.wait)
        state, feedback, note = approval["state"], approval["feedback"], approval.get("note")
        if state == "denied" and note:
            return self._refuse(state, f"{feedback} Their note: {json.dumps(note, ensure_ascii=False)}.")
        if state != "approved":
            return self._refuse(state, feedback)
        return self._refuse("used", feedback) if approval["used"] else None

    async def _decide(self) -> CheckReply:
        options = self._options
        decision = await self._check_fresh()
        probe = decision["probe"]
        is_wanted = decision["decision"] == "PROBE" or (decision["decision"] == "ASK" and options.probe_on_ask)
        if not (is_wanted and probe and not self._parent and probe["name"] in options.probes):
            return decision
        result = await options.waiting.call(options.probes[probe["name"]], probe["args"], self.call)
        self.call.probe = Probe(probe["name"], probe["args"], result)
        self._parent = decision["id"]
        return await self._check_fresh()

    async def _check_fresh(self) -> CheckReply:
        """Refreshes the session first, or else once the gate has found it stale or unknown."""
        if self._session and self._session.refresh == "always":
            await self._refresh([])
            return await self._check()
        decision = await self._check()
        return await self._check() if _wants_refresh(decision) and await self._refresh([]) else decision

    async def _read(self, option: Any) -> Any:
        return await self._options.waiting.call(option, self.call) if callable(option) else option

    async def _read_fields(self) -> dict[str, Any]:
        options = self._options
        fields = given(**(await self._read(options.fields) or {}))
        stated = await self._read(options.metadata)
        if stated is not None or "metadata" in fields:
            fields["metadata"] = given(**{**(stated or {}), **fields.get("metadata", {})})
        if "group" not in fields:
            fields["group"] = await self._read(options.group)
        return {"doer": options.doer, **fields}

    async def _check(self) -> CheckReply:
        options, session = self._options, self._session
        fields = self._fields = self._unsent_fields or await self._read_fields()
        self._unsent_fields = None
        score = fields.pop("score", None)
        request = fields | {
            "gate": options.gate,
            "context": await self._read(options.context),
            "candidates": [given(**self._action, score=score)],
            "callId": self.call.call_id,
            "turn": self._turn,
            "session": session and session.id,
            "actor": session and session.actor,
            "overrideToken": self._approval and self._approval.get("overrideToken"),
            **({"stage": 2, "parent": self._parent} if self._parent else {}),
        }
        decision = await self._note_outage(self._client.check(given(**request)))
        self._is_new = False
        self.decision = decision
        await self._tell(options.on_decision, decision)
        return decision

    async def _note_outage(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except GateError as error:
            # An outage must not undo an objection, and an agent could bring about a 4xx.
            is_odd = error.code == "UnexpectedReply" and error.status < 400
            self._met_outage_while_new = self._is_new and (error.is_outage or is_odd)
            raise

    async def _refresh(self, done: list[str]) -> bool:
        """False if there is no way to read the world."""
        if not (self._session and self._session.read):
            return False
        began = time.monotonic()
        world = await self._options.waiting.call(self._session.read)
        read_ms = int(1000 * (time.monotonic() - began))
        update = {"actors": world["actors"], "state": world["state"], "done": done, "readMs": read_ms}
        await self._note_outage(self._client.put_session(self._options.gate, self._session.id, update))
        return True

    async def _report_done(self, decision_id: str) -> None:
        try:
            await self._refresh([decision_id])
        except Exception as error:
            await self._report(error)

    def _refuse(self, why: Why, feedback: str, error: Exception | None = None) -> Refusal:
        return Refusal(feedback, RefusalDetails(why, self.call.call_id, self.decision, self._approval, error))

    async def _tell(self, observer: Callable[[T, Call], object] | None, news: T) -> None:
        """An observer can change nothing, and its failure does not cost a call its pass."""
        try:
            if observer is not None:
                await self._options.waiting.call(observer, copy.deepcopy(news), self.call)
        except Exception as error:
            await self._report(error)

    async def _report(self, error: Exception) -> None:
        options = self._options
        if options.on_error is not None:
            try:
                await options.waiting.call(options.on_error, error)
                return
            except Exception as failure:
                error = failure
        # A GateError's message says all that its traceback would.
        logger.error('"%s": %s', options.action, error, exc_info=None if isinstance(error, GateError) else error)
