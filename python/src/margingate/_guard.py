import functools
import inspect
import weakref
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar, overload

from ._arguments import Arguments, Parameters
from ._clear import Attempt, GatedCall, logger
from ._options import Options, Session, ToolCall
from ._refusal import Refusal
from ._waiting import Asyncio, Blocking, Waiting, run_blocking

P = ParamSpec("P")
T = TypeVar("T")


class _Block:
    """A `tool_call` block. It lives while the block, or a task started inside it, could still make the call."""

    def __init__(self, named: ToolCall) -> None:
        self.named = named
        if named.resumed:
            weakref.finalize(self, _warn_if_unused, named)


def _warn_if_unused(named: ToolCall) -> None:
    if not named._taken.locked():
        logger.warning(
            'tool_call("%s"): no guarded call was resumed in this block. A call that is awaited after the block, or'
            " made in another thread, counts as a new call. Make and await the call inside the block.",
            named.call_id,
        )


_block: ContextVar[_Block | None] = ContextVar("margingate.tool_call", default=None)


@contextmanager
def _naming(named: ToolCall | None) -> Iterator[None]:
    token = _block.set(_Block(named) if named else None)
    try:
        yield
    finally:
        _block.reset(token)


@contextmanager
def tool_call(call_id: str | None = None, *, resumed: bool = False, turn: str | None = None) -> Iterator[ToolCall]:
    """Gives an id to the one guarded call that is made inside the block, and records that call's last decision.

    With `resumed=True`, the call continues from its earlier approval, in any process and even if the context has
    changed. `turn` is the id of the model's message, for providers that reuse call ids in each message. Pass the same
    `turn` on resuming.

    The block's id takes precedence over the `call_id` option, and over the id that an adapter's framework gives.
    """
    if resumed and not call_id:
        raise ValueError("tool_call: resumed=True needs the id of the earlier call. Pass it as the first argument")
    named = ToolCall(call_id, resumed, turn)
    with _naming(named):
        yield named


@contextmanager
def gated_call(options: Options, waiting: Waiting, attempt: Attempt, own: ToolCall) -> Iterator[GatedCall]:
    """Starts a gated call. `own` has the framework's ids, which are used unless a `tool_call` block gives an id."""
    block = _block.get()
    named = block.named if block else own
    if not named._taken.acquire(blocking=False):
        raise RuntimeError("this tool_call block has already been used for a call. Give each call its own block")
    if not named.call_id:
        named.call_id, named.resumed, named.turn = own.call_id, own.resumed, named.turn or own.turn
    with outside_any_call():
        yield GatedCall(options, waiting, attempt, named)


def outside_any_call() -> AbstractContextManager[None]:
    """Hides the current `tool_call` block, so that a nested guarded call does not reuse its id."""
    return _naming(None)


def require_own_transcript(options: Options) -> None:
    if options.transcript is True:
        raise TypeError(
            "transcript: True works only with an adapter that can read the conversation."
            " Pass a function that returns the messages"
        )


def require_function(function: Callable[..., object]) -> None:
    is_function = inspect.isroutine(function) or isinstance(function, functools.partial)
    if not is_function or isinstance(function, staticmethod | classmethod):
        raise TypeError(f"guard takes a function, not a {type(function).__name__}: put it below the other decorators")
    for layer in (function, inspect.unwrap(function)):
        if inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer):
            raise TypeError(
                "guard cannot wrap a generator, which could run long after its check. Return a list instead"
            )


def require_plain_callbacks(options: Options) -> None:
    read = options.session.read if isinstance(options.session, Session) else None
    for name, callback in [*vars(options).items(), *(options.probes or {}).items(), ("read", read)]:
        if inspect.iscoroutinefunction(callback):
            raise TypeError(
                f"{name}: this callback is async, and the guard of a synchronous function cannot await it."
                " Make the callback synchronous, or the function async"
            )


class guard(Options):
    """A decorator that runs a function only when the gate passes the call. Otherwise the call returns a `Refusal`.

    The function gets copies of the arguments that were checked. Generators cannot be guarded.

    The options `call_id`, `context` and `fields` are callbacks that receive the `Call`. `group`, `metadata`,
    `transcript` and `session` may be such callbacks too. A call is refused if one of them, or a probe, raises or times
    out.

    Args:
        client: A `Client` or an `AsyncClient`. Either works for both sync and async functions.
        gate: The gate's name.
        action: The action's name. Default: the function's name.
        injected: Parameters that are not sent to the gate, such as a framework's context. Callbacks can read them.
        call_id: Returns the call's id, if no `tool_call` block gives one. A call with the same id and an equal context
            uses the earlier call's approval.
        doer: Your name for the agent's model and prompt. It selects the calibrated threshold.
        group: The id of the task or conversation. Denials and refusals apply throughout a group. A `weight` cannot be
            calibrated on grouped calls, so give an adapter `lambda call: None` for a gate that has one.
        metadata: Extra facts for rules and approvers. An approval applies only while the metadata stays the same.
        context: Returns the facts that the gate needs. It is called before every check, so that they are current.
        transcript: Returns the messages before the call, for approvers and reviewers to read. They may be dicts,
            Pydantic models, dataclasses or `(role, content)` pairs. About the last 64 KiB are sent, without images,
            reasoning or tools' artifacts. A message that cannot be sent is replaced by a note.
        fields: Returns further fields of the check, under their HTTP API names, such as a supplied `score`.
        session: The `Session`, for a gate with a world.
        probes: Functions of `(args, call)` that run the gate's probes, by name. If the gate wants a probe that is
            missing, the call is refused, and the feedback names the probe for the model.
        probe_on_ask: Also run the probe that an ASK names, to collect episodes. A pass after that has no bound.
        ask_on: The decisions that a person is asked about. Default: ASK and REJECT_STATE.
        ask_if: Narrows `ask_on`. If it returns false for a decision, the call is refused without asking a person.
        wait: Seconds to wait for a person. Default: until the approval expires, or 0 in an adapter that pauses.
        callback_timeout: Seconds allowed for each callback. Default: 30. Each synchronous callback runs in its own
            thread, with a copy of the caller's context variables. With `math.inf`, the callbacks of a synchronous
            function run in the caller's thread instead.
        run_unchecked_when_gate_is_down: Run a call without a check if its first check fails through an outage. This
            removes the gate's protection, so use it only while evaluating margingate.
        on_decision: Called with `(decision, call)` after every check. If it fails or times out, the call continues.
        on_approval: Called with `(approval, call)` when a person's answer is needed. It too cannot stop the call.
        on_error: Receives errors, whose causes the model is never shown. Default: the "margingate" logger.
    """

    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, T]], /
    ) -> Callable[P, Coroutine[Any, Any, T | Refusal]]: ...
    @overload
    def __call__(self, function: Callable[P, T], /) -> Callable[P, T | Refusal]: ...
    def __call__(self, function: Callable[..., Any], /) -> Callable[..., Any]:
        require_function(function)
        action = self.action or str(getattr(function, "__name__", ""))
        if action in ("", "<lambda>"):
            raise TypeError('action: this function has no name to use for the action. Pass action="NAME"')
        require_own_transcript(self)
        parameters = Parameters(function, self.injected, action)

        def guarded(*args: object, **kwargs: object) -> object:
            arguments = Arguments(parameters, args, kwargs)
            with gated_call(self, Blocking(), Attempt(action), ToolCall()) as call:
                try:
                    if (refusal := run_blocking(call.clear(arguments))) is not None:
                        return refusal
                    result = function(*arguments.bound.args, **arguments.bound.kwargs)
                    if inspect.iscoroutine(result):
                        # The coroutine could run at any later time, after the action has been reported as done.
                        result.close()
                        raise TypeError(f'"{action}" returned a coroutine: put @guard directly above the async def')
                    return result
                finally:
                    run_blocking(call.finish())

        async def guarded_async(*args: object, **kwargs: object) -> object:
            arguments = Arguments(parameters, args, kwargs)
            with gated_call(self, Asyncio(), Attempt(action), ToolCall()) as call:
                try:
                    if (refusal := await call.clear(arguments)) is not None:
                        return refusal
                    return await function(*arguments.bound.args, **arguments.bound.kwargs)
                finally:
                    await call.finish()

        if inspect.iscoroutinefunction(function):
            return functools.wraps(function)(guarded_async)
        require_plain_callbacks(self)
        return functools.wraps(function)(guarded)
