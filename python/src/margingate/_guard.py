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
    """Lives as long as a call could take its name: within its block, or in a task that was started there."""

    def __init__(self, named: ToolCall) -> None:
        self.named = named
        if named.resumed:
            weakref.finalize(self, _warn_if_untaken, named)


def _warn_if_untaken(named: ToolCall) -> None:
    if not named._taken.locked():
        logger.warning(
            'tool_call("%s"): no guarded call was resumed in this block. One that is awaited after it, or made in'
            " another thread, is a new call that knows nothing of its approval or denial.",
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
    """Names the one guarded call in its block. With `resumed`, in any process, that call picks up its approval.

    `turn` names the model's message, if its provider numbers each one's calls anew. Give it again on resuming.
    """
    if resumed and not call_id:
        raise ValueError("a call that is resumed needs its id")
    named = ToolCall(call_id, resumed, turn)
    with _naming(named):
        yield named


@contextmanager
def gated_call(options: Options, waiting: Waiting, attempt: Attempt, own: ToolCall) -> Iterator[GatedCall]:
    """`own` is the framework's name for the call. A `tool_call` block that gives an id comes first."""
    block = _block.get()
    named = block.named if block else own
    if not named._taken.acquire(blocking=False):
        raise RuntimeError("a tool_call block names one call, and it has been made: give each call its own block")
    if not named.call_id:
        named.call_id, named.resumed, named.turn = own.call_id, own.resumed, named.turn or own.turn
    with outside_any_call():
        yield GatedCall(options, waiting, attempt, named)


def outside_any_call() -> AbstractContextManager[None]:
    """A guarded call that another one makes is a call of its own."""
    return _naming(None)


def require_own_transcript(options: Options) -> None:
    if options.transcript is True:
        raise TypeError("transcript: tools get no conversation here, so give a function for it")


def require_function(function: Callable[..., object]) -> None:
    is_function = inspect.isroutine(function) or isinstance(function, functools.partial)
    if not is_function or isinstance(function, staticmethod | classmethod):
        raise TypeError(f"guard takes a function, not a {type(function).__name__}: put it below the other decorators")
    for layer in (function, inspect.unwrap(function)):
        if inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer):
            raise TypeError("guard takes no generator, which could run long after its check: return a list instead")


def require_plain_callbacks(options: Options) -> None:
    read = options.session.read if isinstance(options.session, Session) else None
    for name, callback in [*vars(options).items(), *(options.probes or {}).items(), ("read", read)]:
        if inspect.iscoroutinefunction(callback):
            raise TypeError(f"{name}: a plain function's guard cannot await it: make both plain, or the function async")


class guard(Options):
    """Runs a function only when the gate passes the call, with what was checked. Otherwise it returns a `Refusal`.

    Args:
        client: Either kind serves both plain and async functions.
        gate: The gate's name.
        action: The action's name. Default: the function's.
        injected: Parameters that the gate is not sent, such as a framework's context. Callbacks get them.
        call_id: Gives a call's id. Under that id and an equal context, a call picks up its earlier approval.
        doer: The model and prompt, which picks the calibration.
        group: The task, within which denials and refusals hold.
        metadata: For rules and approvers. An approval holds only while it stays the same.
        context: Called before every check, so that one after a probe or a long wait sees the present.
        transcript: Gives the messages before the call, for approvers and reviewers. Their end is sent.
        fields: More of the check, under its names on the wire, and the candidate's `score`.
        session: For a gate with a world.
        probes: By name. One that is missing is left to the model, whose feedback names it.
        probe_on_ask: Also runs a probe that an ASK names. No bound covers what follows.
        ask_on: The decisions that are put to a person.
        ask_if: Narrows `ask_on`.
        wait: Seconds to wait for a person. Default: until the approval expires.
        callback_timeout: Seconds for each callback. With `math.inf`, a plain function's stay in the caller's thread.
        run_unchecked_when_gate_is_down: For a trial only: a call runs if its first check meets an outage.
        on_decision: Called after every check.
        on_approval: Called when a person's answer is needed.
        on_error: Gets what the model is never shown. Default: the "margingate" logger.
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
            raise TypeError("action: a function with no name needs one")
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
                        # It would run at any later time, with its move already reported done.
                        result.close()
                        raise TypeError(f'"{action}" returned a coroutine: put guard right above the async def')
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
