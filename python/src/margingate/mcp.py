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

from ._adapter import disabled, proposal_of, spread_options, summary_of
from ._arguments import Arguments, Parameters
from ._clear import Attempt
from ._guard import gated_call, require_function, require_own_transcript
from ._options import Options, ToolCall
from ._refusal import Refusal
from ._waiting import Asyncio

__all__ = ["gate_tools"]

# Many clients give up on a request after a minute.
WAIT_S = 45
# The most paused calls that are remembered for each tool. If a forgotten call is repeated, it counts as a new call.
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
    # mcp 2 makes a session object for each request, so identify the client by its channel, if it has one.
    if (connection := getattr(session, "_connection", None)) is not None:
        if not connection.has_standalone_channel:
            return None
        session = connection.outbound
    # Use a random id, because the real session id would let anyone who reads the ledger join the session.
    return _groups.setdefault(session, str(uuid.uuid4()))


def _result_of(refusal: Refusal, can_retry: bool) -> CallToolResult:
    text = f"{refusal} {RETRY}" if refusal.details.why == "pending" and can_retry else refusal.feedback
    content = [{"type": "text", "text": text}]
    return CallToolResult.model_validate({"content": content, "isError": True, "_meta": summary_of(refusal)})


def _gate(tool: Any, options: Options) -> None:
    if "run" in vars(tool):
        raise ValueError(f'"{tool.name}" already has a gate. Use `only` to give each gate different tools')
    original = tool.model_copy()
    require_function(tool.fn)
    parameters = Parameters(tool.fn, options.injected, tool.name, framework=[tool.context_kwarg])
    # mcp 2 runs a synchronous function in a thread, and fills in some parameters from resolvers.
    needs_thread = not tool.is_async and hasattr(tool.fn_metadata, "call_fn")
    resolved = getattr(tool, "resolved_params", {}).keys() - parameters.injected

    # A retry has a new request id, so calls that are waiting for a person are keyed by group and arguments.
    waiting: dict[str, dict[str, Any]] = {}

    async def run(arguments: dict[str, Any], context: Any = None, *more: Any, **named: Any) -> Any:
        proposed: Any = None
        refusal: Refusal | None = None
        key: str | None = None
        paused: dict[str, Any] | None = None

        def recall(group: str | None) -> dict[str, Any] | None:
            nonlocal key, paused
            # With no group, a matching call could belong to another client.
            if group is not None and proposed is not None:
                key = json.dumps([group, proposed], sort_keys=True)
                paused = waiting.pop(key, None)
            return paused

        async def checked(**parsed: object) -> object:
            nonlocal refusal, proposed
            # Include resolved values, so that a changed one makes a new call instead of being restored like a default.
            proposed = proposal_of(arguments | {name: parsed[name] for name in resolved})
            attempt = Attempt(tool.name, _group_of(context), runtime=context, proposed=proposed, recall=recall)
            values = Arguments(parameters, (), parsed)
            with gated_call(options, Asyncio(), attempt, ToolCall()) as call:
                try:
                    refusal = await call.clear(values)
                    if refusal is not None:
                        # Raise, because a returned value would be validated against the tool's output schema.
                        raise PermissionError(refusal)
                    work = functools.partial(original.fn, *values.bound.args, **values.bound.kwargs)
                    result = await to_thread.run_sync(work) if needs_thread else work()
                    return await result if inspect.isawaitable(result) else result
                finally:
                    # If the gate did not reply, keep the paused call, since its approval is still unused.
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
    tool.fn = disabled(tool.fn, "through its server")


@spread_options(ServerOptions)
def gate_tools(server: Any, options: ServerOptions) -> None:
    """Gates the tools of an `MCPServer` or `FastMCP`, including tools that are added later.

    Call it as `gate_tools(server, client, gate, **options)`, with the options of `guard`. To gate only some tools,
    define them first and list their names in `only`. A tool can have only one gate.

    A call waits `wait` seconds for a person, 45 by default. After that, the model is told to repeat the call.
    `transcript` must be a function, since a server cannot see the conversation. In mcp 2, a value that `Resolve(...)`
    fills in is sent like any other argument, unless its parameter is listed in `injected`.
    """
    manager = server._tool_manager
    tools = {tool.name: tool for tool in manager.list_tools()}
    names = [options.only] if isinstance(options.only, str) else options.only
    if unknown := sorted(set(names or ()) - tools.keys()):
        raise ValueError(f'only: the server has no tool "{unknown[0]}". Define the tool before calling gate_tools')
    for name in tools if names is None else set(names):
        _gate(tools[name], options)
    add_tool = manager.add_tool

    def add_gated_tool(*args: Any, **kwargs: Any) -> Any:
        tool = add_tool(*args, **kwargs)
        # If the name is already taken, the server keeps and returns its existing tool.
        if tool is not tools.get(tool.name) and (names is None or tool.name in names):
            try:
                _gate(tool, options)
            except BaseException:
                manager.remove_tool(tool.name)
                raise
            tools[tool.name] = tool
        return tool

    manager.add_tool = add_gated_tool
