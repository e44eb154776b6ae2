"""Puts a gate in front of a function tool of the OpenAI Agents SDK."""

import asyncio
import functools
import inspect
import json
import uuid
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agents import FunctionTool, RunContextWrapper, function_tool, get_current_trace
from agents.function_schema import function_schema
from agents.run_context import _ApprovalRecord
from agents.tool_context import ToolContext

from ._adapter import AdapterOptions, pause_of, proposal_of
from ._arguments import Arguments, Parameters
from ._clear import Attempt, GatedCall
from ._guard import gated_call, outside_any_call, require_function
from ._json import same_json
from ._options import ToolCall
from ._refusal import Refusal
from ._waiting import Asyncio

__all__ = ["gated_tool"]

CONTEXT = "margingate_context"


def _notes(run: RunContextWrapper[Any], topic: str) -> list[str]:
    """The adapter's notes, stored under a made-up tool name in the run's approvals, so that they survive a pause."""
    notes = run._approvals.setdefault(f"margingate/{topic}", _ApprovalRecord()).approved
    assert isinstance(notes, list)
    return notes


def _id_of(run: RunContextWrapper[Any]) -> str:
    if not (ids := _notes(run, "run")):
        ids.append(str(uuid.uuid4()))
    return ids[0]


def _group_of(run: RunContextWrapper[Any]) -> str:
    """The trace's group id, or else its id. With tracing off, all runs share a trace, so the run's id is used."""
    trace = get_current_trace()
    if trace is None or trace.trace_id == "no-op":
        return _id_of(run)
    return str(getattr(trace, "group_id", None) or trace.trace_id)


class _Checked(NamedTuple):
    call: GatedCall
    arguments: Arguments
    refusal: Refusal | None


# The SDK can pause only before a tool starts, so the check happens then, and its result is kept here for the run. Both
# steps happen in the call's own asyncio task.
_held: ContextVar[dict[object, _Checked] | None] = ContextVar("margingate.held", default=None)


class _GatedFunction:
    def __init__(self, function: Callable[..., Any], options: "gated_tool") -> None:
        self._function, self._options = function, options
        self._schema = function_schema(function, use_docstring_info=False, strict_json_schema=False)
        self.name: str = options.action or options.tool.get("name_override") or self._schema.name
        self._context = list(self._schema.signature.parameters)[:1] if self._schema.takes_context else []
        self._parameters = Parameters(function, options.injected, self.name, framework=self._context)

    def _bind(self, run: RunContextWrapper[Any], args: Any, kwargs: dict[str, Any]) -> Arguments:
        return Arguments(self._parameters, (run, *args) if self._context else tuple(args), kwargs)

    def _note_of(self, run: RunContextWrapper[Any], call_id: str, proposed: object) -> str | None:
        for note in _notes(run, "paused"):
            paused = json.loads(note)
            if (paused["action"]["name"], paused["id"]) == (self.name, call_id) and same_json(
                paused["proposed"], proposed
            ):
                return note
        return None

    async def _check(self, run: RunContextWrapper[Any], call_id: str, proposed: Any, arguments: Arguments) -> _Checked:
        note = self._note_of(run, call_id, proposed)
        paused = json.loads(note) if note else None
        group = paused["group"] if paused else _group_of(run)
        attempt = Attempt(self.name, group, run.turn_input, run, proposed, lambda _: paused)
        # The SDK gives messages no id, so the turn is the count of model requests.
        named = ToolCall(call_id, turn=f"{_id_of(run)}:{run.usage.requests}")
        with gated_call(self._options, Asyncio(), attempt, named) as call:
            refusal = await call.clear(arguments)
        if note in _notes(run, "paused") and not (refusal and refusal.details.why == "failed"):
            _notes(run, "paused").remove(note)
        if pause := pause_of(call, refusal):
            _notes(run, "paused").append(json.dumps({**pause, "approval": None, "id": call_id, "group": group}))
        return _Checked(call, arguments, refusal)

    async def needs_approval(self, run: RunContextWrapper[Any], given: dict[str, Any], call_id: str) -> bool:
        own = self._options.tool.get("needs_approval", False)
        needs_own_approval = own(run, given, call_id) if callable(own) else own
        if await needs_own_approval if inspect.isawaitable(needs_own_approval) else needs_own_approval:
            return True
        # The SDK does not pause for a call id that it already has an answer for, so leave the check to `run`.
        if (answer := run.is_tool_approved(self.name, call_id)) is not None or not self._options.pause:
            return answer is False
        try:
            arguments = self._bind(run, *self._schema.to_call_args(self._schema.params_pydantic_model(**given)))
        except Exception:
            # The SDK will parse the arguments again, and tell the model what is wrong.
            return False
        checked = await self._check(run, call_id, proposal_of(given), arguments)
        if checked.refusal is not None and checked.refusal.details.why == "pending":
            await checked.call.finish()
            return True
        _held.set({(self, call_id): checked})
        return False

    async def run(self, context: ToolContext[Any], args: Any, kwargs: dict[str, Any]) -> object:
        """Only this runs the function, so skipping or answering the SDK's own approval cannot bypass the gate."""
        call_id, proposed = context.tool_call_id, proposal_of(json.loads(context.tool_arguments or "{}") or {})
        held = (_held.get() or {}).pop((self, call_id), None)
        if held and not same_json(held.call.attempt.proposed, proposed):
            held = None
        call, arguments, refusal = held or await self._check(
            context, call_id, proposed, self._bind(context, args, kwargs)
        )
        try:
            if held and refusal is None:
                refusal = await call.renew()
            if refusal is not None:
                return refusal
            arguments.bound.arguments.update(dict.fromkeys(self._context, context))
            work = functools.partial(self._function, *arguments.bound.args, **arguments.bound.kwargs)
            with outside_any_call():
                return await (work() if inspect.iscoroutinefunction(self._function) else asyncio.to_thread(work))
        finally:
            await call.finish()

    def for_sdk(self) -> Callable[..., Any]:
        """A wrapper with the function's signature, which always takes the context as its first parameter."""

        @functools.wraps(self._function)
        async def gated(context: ToolContext[Any], /, *args: object, **kwargs: object) -> object:
            return await self.run(context, args, kwargs)

        if not self._context:
            signature = self._schema.signature
            first = inspect.Parameter(CONTEXT, inspect.Parameter.POSITIONAL_ONLY, annotation=ToolContext)
            vars(gated)["__signature__"] = signature.replace(parameters=[first, *signature.parameters.values()])
            gated.__annotations__ = {CONTEXT: ToolContext, **gated.__annotations__}
        return gated


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class gated_tool(AdapterOptions):
    """Use this decorator in place of the SDK's `function_tool`, and pass that function's arguments in `tool`.

    The other options are those of `guard`. `transcript=True` sends the run's input. With `pause=False`, a call waits
    for a person instead of interrupting the run.
    """

    tool: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, function: Callable[..., Any], /) -> FunctionTool:
        require_function(function)
        gated = _GatedFunction(function, self)
        settings: dict[str, Any] = {**self.tool, "name_override": gated.name, "needs_approval": gated.needs_approval}
        made: FunctionTool = function_tool(gated.for_sdk(), **settings)
        return made
