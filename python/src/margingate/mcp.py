"""Puts a gate in front of the tools of a server that is made with the official `mcp` package."""

import functools
import inspect
import json
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from anyio import to_thread
from mcp.types import CallToolResult

from ._adapter import closed, proposal_of, summary_of, taking
from ._arguments import Arguments, Parameters
from ._clear import Attempt
from ._guard import gated_call, require_function, require_own_transcript
from ._options import Options, ToolCall
from ._refusal import Refusal
from ._waiting import Asyncio

__all__ = ["gate_tools"]

# Many clients give up on a request after a minute.
WAIT_S = 45
# For each tool. Past that, the oldest call is asked about anew if it is made again.
MOST_PAUSED = 1000
RETRY = "To find out their answer, make the same call again, with the same arguments."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ServerOptions(Options):
    only: Collection[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_own_transcript(self)
        if self.wait is None:
            object.__setattr__(self, "wait", WAIT_S)


_groups: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def _group_of(context: Any) -> str | None:
    try:
        session, request = context.session, context.request_context.request
    except (AttributeError, ValueError):
        # The server's own code has called the tool.
        return None
    # A stateless server makes a session for each request.
    if request is not None and "mcp-session-id" not in request.headers and "session_id" not in request.query_params:
        return None
    # mcp 2 makes one for each request too. What lasts is the channel to the client, where it has one.
    if (connection := getattr(session, "_connection", None)) is not None:
        if not connection.has_standalone_channel:
            return None
        session = connection.outbound
    # Not the session's id, with which a reader of the ledger could join the session.
    return _groups.setdefault(session, str(uuid.uuid4()))


def _result_of(refusal: Refusal, can_retry: bool) -> CallToolResult:
    text = f"{refusal} {RETRY}" if refusal.details.why == "pending" and can_retry else refusal.feedback
    content = [{"type": "text", "text": text}]
    return CallToolResult.model_validate({"content": content, "isError": True, "_meta": summary_of(refusal)})


def _gate(tool: Any, options: Options) -> None:
    if "run" in vars(tool):
        raise ValueError(f'"{tool.name}" already has a gate, and a tool takes one: use `only` to share the tools out')
    original = tool.model_copy()
    require_function(tool.fn)
    parameters = Parameters(tool.fn, options.injected, tool.name, framework=[tool.context_kwarg])
    # mcp 2 gives a plain function a thread, and fills in some parameters from resolvers.
    needs_thread = not tool.is_async and hasattr(tool.fn_metadata, "call_fn")
    resolved = getattr(tool, "resolved_params", {}).keys() - parameters.injected

    # A retry comes under a new id, so the calls that wait for a person are kept by their group and proposal.
    waiting: dict[str, dict[str, Any]] = {}

    async def run(arguments: dict[str, Any], context: Any = None, *more: Any, **named: Any) -> Any:
        proposed: Any = None
        refusal: Refusal | None = None
        key: str | None = None
        paused: dict[str, Any] | None = None

        def recall(group: str | None) -> dict[str, Any] | None:
            nonlocal key, paused
            # With no group, it may be anybody's call.
            if group is not None and proposed is not None:
                key = json.dumps([group, proposed], sort_keys=True)
                paused = waiting.pop(key, None)
            return paused

        async def checked(**parsed: object) -> object:
            nonlocal refusal, proposed
            # A resolver's new answer is another call, and not a default to be put back.
            proposed = proposal_of(arguments | {name: parsed[name] for name in resolved})
            attempt = Attempt(tool.name, _group_of(context), runtime=context, proposed=proposed, recall=recall)
            values = Arguments(parameters, (), parsed)
            with gated_call(options, Asyncio(), attempt, ToolCall()) as call:
                try:
                    refusal = await call.clear(values)
                    if refusal is not None:
                        # A result would be held to the tool's output schema.
                        raise PermissionError(refusal)
                    work = functools.partial(original.fn, *values.bound.args, **values.bound.kwargs)
                    result = await to_thread.run_sync(work) if needs_thread else work()
                    return await result if inspect.isawaitable(result) else result
                finally:
                    # If no answer came from the gate, the approval is still to be claimed.
                    if key and (pause := call.pending() or (None if call.named.decision else paused)):
                        waiting[key] = pause
                        if len(waiting) > MOST_PAUSED:
                            del waiting[next(iter(waiting))]
                    await call.finish()

        try:
            gated = original.model_copy(update={"fn": checked, "is_async": True})
            return await gated.run(arguments, context, *more, **named)
        except Exception:
            if refusal is None:
                raise
            return _result_of(refusal, can_retry=key is not None or options.call_id is not None)

    object.__setattr__(tool, "run", run)
    tool.fn = closed(tool.fn, "by its server")


@taking(ServerOptions)
def gate_tools(server: Any, options: ServerOptions) -> None:
    """Gates every tool that an `MCPServer` or `FastMCP` has or is later given, or else those that `only` names.

    After the server come the arguments of `guard`. A call is held for `wait` seconds, 45 by default, while a person is
    asked. After that the model is told to make it again.
    """
    manager = server._tool_manager
    tools = {tool.name: tool for tool in manager.list_tools()}
    names = [options.only] if isinstance(options.only, str) else options.only
    if unknown := sorted(set(names or ()) - tools.keys()):
        raise ValueError(f'only: the server has no tool "{unknown[0]}" yet')
    for name in tools if names is None else set(names):
        _gate(tools[name], options)
    add_tool = manager.add_tool

    def add_gated_tool(*args: Any, **kwargs: Any) -> Any:
        tool = add_tool(*args, **kwargs)
        # Under a name that is taken, the server keeps the tool that it has.
        if tool is not tools.get(tool.name) and (names is None or tool.name in names):
            try:
                _gate(tool, options)
            except BaseException:
                manager.remove_tool(tool.name)
                raise
            tools[tool.name] = tool
        return tool

    manager.add_tool = add_gated_tool
