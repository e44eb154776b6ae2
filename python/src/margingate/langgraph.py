"""Puts a gate in front of LangChain's tools, and pauses the graph that runs them when a person is asked."""

import copy
import functools
import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langchain_core.tools.base import _get_runnable_config_param
from langgraph.types import interrupt

from ._adapter import AdapterOptions, disabled, pause_of, proposal_of, spread_options, summary_of
from ._annotations import require_sendable
from ._arguments import Arguments, Parameters
from ._clear import Attempt, GatedCall, needs_person
from ._graph import Task, finished_before, forked_from, interrupts_in, result_in
from ._guard import gated_call, require_function, require_plain_callbacks
from ._json import same_json
from ._options import ToolCall
from ._refusal import Refusal
from ._tool_node import ToolNode, running_under
from ._waiting import Asyncio, Blocking, Waiting, run_blocking

__all__ = ["ToolNode", "gate_tools"]


class _Request(NamedTuple):
    """Details of a call that a tool's `run` receives but does not pass on to `_run`."""

    proposed: Any = None
    call_id: str | None = None
    config: Any = None


_request: ContextVar[_Request | None] = ContextVar("margingate.request", default=None)


@contextmanager
def _requested(request: _Request | None) -> Iterator[None]:
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def _any_arguments(**arguments: object) -> None: ...


def _parameters_of(tool: BaseTool, method: Callable[..., Any], options: AdapterOptions) -> Parameters:
    """The parameters of `method`: those that the model supplies, and those that the framework adds."""
    shown, whole = (getattr(schema, "model_fields", {}) for schema in (tool.tool_call_schema, tool.get_input_schema()))
    hidden = {*tool._injected_args_keys, _get_runnable_config_param(method)}
    hidden |= {"run_manager"} & inspect.signature(method).parameters.keys()
    if not isinstance(tool.args_schema, dict):
        hidden |= whole.keys() - shown.keys()
    parameters = Parameters(_any_arguments, options.injected, tool.name, framework=hidden)
    for name, field in shown.items():
        if name not in parameters.injected:
            require_sendable(tool.name, name, field.annotation)
        if field.default is None:
            parameters.optional.add(name)
    return parameters


def _is_as_written(written: object, given: object) -> bool:
    """Whether `given` equals the value in the model's message. A non-JSON value cannot have come from the model."""
    try:
        return json.dumps(written, sort_keys=True) == json.dumps(given, sort_keys=True)
    except (TypeError, ValueError):
        return False


def _without_written(parameters: Parameters, written: dict[str, Any], given: dict[str, Any]) -> Parameters:
    """Sends an `InjectedToolArg` to the gate if the model supplied its value, which LangGraph allows."""
    names = parameters.injected & written.keys() & given.keys()
    narrowed = copy.copy(parameters)
    narrowed.injected = parameters.injected - {name for name in names if _is_as_written(written[name], given[name])}
    return narrowed


class _Call:
    """One call of a tool, whose input has been parsed."""

    def __init__(
        self, tool: BaseTool, options: AdapterOptions, parameters: Parameters, defaults: Any, args: Any, kwargs: Any
    ) -> None:
        self._tool, self._options = tool, options
        proposed, self._id, config = _request.get() or _Request()
        self._config = ensure_config(config)
        self._task = Task(self._config, self._id)
        given = proposed if isinstance(proposed, dict) else {"input": proposed}
        chosen = [options.injected] if isinstance(options.injected, str) else options.injected
        written = {name: item for name, item in self._task.written.items() if name not in chosen}
        parameters = _without_written(parameters, written, given)
        # If a tool takes a single string, the gate sees it under its name in the schema, as the model does.
        self._positional = [*tool.args, "input"][: len(args)] if args else []
        self.arguments = Arguments(parameters, (), defaults | dict(zip(self._positional, args, strict=True), **kwargs))
        self._proposed = proposal_of({name: item for name, item in given.items() if name not in parameters.injected})
        # With no id or no checkpointer, a paused call could not be found again.
        self._can_pause = bool(options.pause and self._id and self._task.saver)
        self._must_not_ask = self._can_pause and self._task.is_shared and options.wait == 0
        self.saver = self._task.saver
        self.checkpoint = self._task.checkpoint if self._can_pause else None
        self._paused: Any = None
        # The tool's earlier result, if it already ran before another call paused the graph.
        self.stored: object = None

    def read(self, saved: Any) -> None:
        """Looks for this call's interrupt in a checkpoint, and sets `checkpoint` to the next one to search."""
        for value in interrupts_in(saved) if saved else []:
            if isinstance(value, dict) and isinstance(value.get("action"), dict):
                names = value["action"].get("name"), value.get("callId"), value.get("turn")
                is_same_call = names == (self._tool.name, self._id, self._task.turn)
                if is_same_call and self._proposed is not None and same_json(value.get("proposed"), self._proposed):
                    self._paused = value
        if not self._paused and (result := result_in(finished_before(saved, self._config), self._id)):
            self.stored = self._returned(result)
        self.checkpoint = forked_from(saved) if saved and not self._paused else None

    @contextmanager
    def gated(self, waiting: Waiting) -> Iterator[GatedCall]:
        task, options = self._task, self._options
        if self._must_not_ask:
            options = replace(options, ask_on=())
        attempt = Attempt(
            self._tool.name, task.thread, task.conversation, self._config, self._proposed, lambda _: self._paused
        )
        named = ToolCall(self._id, turn=task.turn)
        with _requested(None), gated_call(options, waiting, attempt, named) as call:
            yield call

    def run(self, method: Callable[..., Any]) -> Any:
        values = dict(self.arguments.bound.kwargs)
        args = [values.pop(name) for name in self._positional]
        return method(*args, **values)

    def answer(self, call: GatedCall, refusal: Refusal) -> object:
        """Pauses the graph if the call is waiting for a person. Otherwise returns the refusal for the model."""
        content, decision = refusal.feedback, refusal.details.decision
        if self._can_pause and not self._task.is_shared:
            # Resume values are ignored, since only the gate can approve. `interrupt` returns each earlier resume value
            # in order, so call it until it raises.
            while pause := pause_of(call, refusal):
                with running_under(self._config):
                    interrupt(pause)
        elif self._must_not_ask and decision and needs_person(decision, self._options.ask_on):
            content += " To ask, make this call by itself."
        result: object = refusal
        if self._id:
            names: dict[str, Any] = {"name": self._tool.name, "tool_call_id": self._id}
            result = ToolMessage(content, status="error", response_metadata=summary_of(refusal), **names)
        return self._returned(result)

    def _returned(self, result: object) -> object:
        return (result, None) if self._tool.response_format == "content_and_artifact" else result


def _require_usual_entry(tool: BaseTool) -> None:
    """The check is in `_run` and `_arun`, so reject a tool whose own entry point might never call them."""
    for name in ("invoke", "ainvoke", "run", "arun"):
        module = str(getattr(getattr(tool, name), "__module__", ""))
        if module != __name__ and not module.startswith("langchain_core."):
            raise TypeError(
                f'"{tool.name}" has its own {name} method, which could bypass the gate.'
                " Call the tool from a @tool function, and gate that function"
            )


def _defaults_of(tool: BaseTool, function: Callable[..., Any]) -> dict[str, Any]:
    """The function's defaults. LangChain fills them in only if the tool's Pydantic schema has them too."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return {}
    defaults = {name: each.default for name, each in parameters.items() if name in tool.args}
    return {name: each for name, each in defaults.items() if each is not None and each is not inspect.Parameter.empty}


def _gated(tool: BaseTool, options: AdapterOptions) -> BaseTool:
    if not isinstance(tool, BaseTool):
        raise TypeError(f"gate_tools takes tools, not a {type(tool).__name__}: put @tool above each function")
    _require_usual_entry(tool)
    functions = {name: function for name in ("func", "coroutine") if (function := getattr(tool, name, None))}
    for function in functions.values():
        if inspect.isroutine(function):
            require_function(function)
    if list(functions) == ["func"]:
        require_plain_callbacks(options)
    base: Any = type(tool)
    # LangChain reads this method's signature to decide what to pass to `_arun`.
    awaited = base._run if base._arun is BaseTool._arun else base._arun
    plain_parameters, async_parameters = (_parameters_of(tool, method, options) for method in (base._run, awaited))
    plain_defaults = _defaults_of(tool, functions.get("func", base._run))
    async_defaults = _defaults_of(tool, functions.get("coroutine") or functions.get("func", awaited))

    def run(self: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with _requested(_Request(copy.copy(tool_input), kwargs.get("tool_call_id"), kwargs.get("config"))):
            return base.run(self, tool_input, *args, **kwargs)

    async def arun(self: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        with _requested(_Request(copy.copy(tool_input), kwargs.get("tool_call_id"), kwargs.get("config"))):
            return await base.arun(self, tool_input, *args, **kwargs)

    @functools.wraps(base._run)
    def _run(self: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
        made = _Call(self, options, plain_parameters, plain_defaults, args, kwargs)
        while made.checkpoint:
            made.read(made.saver.get_tuple(made.checkpoint))
        if made.stored:
            return made.stored
        with made.gated(Blocking()) as call:
            try:
                refusal = run_blocking(call.clear(made.arguments))
                return made.run(tool._run) if refusal is None else made.answer(call, refusal)
            finally:
                run_blocking(call.finish())

    @functools.wraps(awaited)
    async def _arun(self: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
        made = _Call(self, options, async_parameters, async_defaults, args, kwargs)
        while made.checkpoint:
            made.read(await made.saver.aget_tuple(made.checkpoint))
        if made.stored:
            return made.stored
        with made.gated(Asyncio()) as call:
            try:
                refusal = await call.clear(made.arguments)
                return await made.run(tool._arun) if refusal is None else made.answer(call, refusal)
            finally:
                await call.finish()

    methods = {"run": run, "arun": arun, "_run": _run, "_arun": _arun, "__module__": __name__}
    gated = tool.model_copy(update={name: disabled(each, "with invoke or ainvoke") for name, each in functions.items()})
    object.__setattr__(gated, "__class__", type(base)(base.__name__, (base,), methods))
    return gated


@spread_options(AdapterOptions)
def gate_tools(tools: Iterable[BaseTool], options: AdapterOptions) -> list[BaseTool]:
    """Returns gated copies of the tools, for `create_agent` or a `ToolNode`.

    Call it as `gate_tools(tools, client, gate, **options)`, with the options of `guard`. `transcript=True` sends the
    messages before the call. With `pause=False`, a call waits for a person instead of pausing the graph.

    An interrupt's value contains `approval`, `action` and `callId`. A refusal is a `ToolMessage` with the status
    "error", whose `response_metadata["margingate/refusal"]` contains `why`, `decisionId` and `approvalId`.
    """
    return [_gated(tool, options) for tool in tools]
