import asyncio
import functools
import inspect
import math
import threading
import uuid
import weakref
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, overload

from ._arguments import Arguments, Parameters
from ._clear import GatedCall, logger
from ._client import AsyncClient, Client, waiting_by
from ._options import Call, Metadata, OfCall, Options, Session
from ._refusal import Refusal
from ._replies import ApprovalStatus, CheckReply
from ._waiting import Asyncio, Blocking, Waiting, run_blocking

P = ParamSpec("P")
T = TypeVar("T")


class ToolCall:
    """What `tool_call` gives. Once the call has ended, `decision` is its last one: keep its "id" for the outcome."""

    def __init__(self, call_id: str | None = None, resumed: bool = False, turn: str | None = None) -> None:
        if resumed and not call_id:
            raise ValueError("a call that is resumed needs its id")
        self.call_id = call_id
        self.resumed = resumed
        self.turn = turn
        self.decision: CheckReply | None = None
        self._taken = threading.Lock()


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
    named = ToolCall(call_id, resumed, turn)
    with _naming(named):
        yield named


@contextmanager
def _gated_call(options: Options) -> Iterator[GatedCall]:
    block = _block.get()
    named = block.named if block else ToolCall()
    if not named._taken.acquire(blocking=False):
        raise RuntimeError("a tool_call block names one call, and it has been made: give each call its own block")
    call = GatedCall(options, named.call_id, named.resumed, named.turn)
    try:
        # A guarded call that this one makes is another call.
        with _naming(None):
            yield call
    finally:
        named.call_id, named.decision = call.call.call_id, call.decision


def _guard_plain(function: Callable[..., object], parameters: Parameters, options: Options) -> Callable[..., object]:
    @functools.wraps(function)
    def guarded(*args: object, **kwargs: object) -> object:
        arguments = Arguments(parameters, args, kwargs)
        with _gated_call(options) as call:
            try:
                if (refusal := run_blocking(call.clear(arguments))) is not None:
                    return refusal
                result = function(*arguments.bound.args, **arguments.bound.kwargs)
                if inspect.iscoroutine(result):
                    # It would run at any later time, with its move already reported done.
                    result.close()
                    raise TypeError(f'"{options.action}" returned a coroutine: put guard right above the async def')
                return result
            finally:
                run_blocking(call.finish())

    return guarded


def _guard_async(function: Callable[..., Any], parameters: Parameters, options: Options) -> Callable[..., object]:
    @functools.wraps(function)
    async def guarded(*args: object, **kwargs: object) -> object:
        arguments = Arguments(parameters, args, kwargs)
        with _gated_call(options) as call:
            try:
                if (refusal := await call.clear(arguments)) is not None:
                    return refusal
                # A cancellation that a callback asked for arrives only at a suspension.
                await asyncio.sleep(0)
                return await function(*arguments.bound.args, **arguments.bound.kwargs)
            finally:
                await call.finish()

    return guarded


def _require_function(function: Callable[..., object]) -> None:
    is_function = inspect.isroutine(function) or isinstance(function, functools.partial)
    if not is_function or isinstance(function, staticmethod | classmethod):
        raise TypeError(f"guard takes a function, not a {type(function).__name__}: put it below the other decorators")
    for layer in (function, inspect.unwrap(function)):
        if inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer):
            raise TypeError("guard takes no generator, which could run long after its check: return a list instead")


def _require_plain_callbacks(options: Options) -> None:
    read = options.session.read if isinstance(options.session, Session) else None
    for name, callback in [*vars(options).items(), *options.probes.items(), ("read", read)]:
        if inspect.iscoroutinefunction(callback):
            raise TypeError(f"{name}: a plain function's guard cannot await it: make both plain, or the function async")


class Decorator(Protocol):
    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, T]], /
    ) -> Callable[P, Coroutine[Any, Any, T | Refusal]]: ...
    @overload
    def __call__(self, function: Callable[P, T], /) -> Callable[P, T | Refusal]: ...


def guard(
    client: Client | AsyncClient,
    gate: str,
    *,
    action: str | None = None,
    injected: Collection[str] = (),
    call_id: OfCall[str | None] | None = None,
    doer: str | None = None,
    group: str | OfCall[str | None] | None = None,
    metadata: Metadata | OfCall[Metadata | None] | None = None,
    context: OfCall[object] | None = None,
    fields: OfCall[Mapping[str, Any]] | None = None,
    session: Session | OfCall[Session] | None = None,
    probes: Mapping[str, Callable[[dict[str, Any], Call], object]] | None = None,
    probe_on_ask: bool = False,
    ask_on: Collection[Literal["ASK", "REJECT_STATE", "REJECT_ACTION"]] = ("ASK", "REJECT_STATE"),
    ask_if: Callable[[CheckReply], bool | Awaitable[bool]] | None = None,
    wait: float = math.inf,
    run_unchecked_when_gate_is_down: bool = False,
    on_decision: Callable[[CheckReply, Call], object] | None = None,
    on_approval: Callable[[ApprovalStatus, Call], object] | None = None,
    on_error: Callable[[Exception], object] | None = None,
) -> Decorator:
    """Runs a function only when the gate passes the call, with what was checked. Otherwise it returns a `Refusal`.

    Args:
        client: Either kind serves both plain and async functions.
        gate: The gate's name.
        action: The action's name. Default: the function's.
        injected: Parameters that the gate is not sent, such as a framework's context. Callbacks get them.
        call_id: Gives a call's id, unique within its group. The call then first looks for an earlier approval.
        doer: The model and prompt, which picks the calibration.
        group: The task, within which attempts are counted.
        metadata: For rules and approvers. An approval holds only while it stays the same.
        context: Called before every check, so that one after a probe or a long wait sees the present.
        fields: More of the check, under its names on the wire, and the candidate's `score`.
        session: For a gate with a world.
        probes: By name. One that is missing is left to the model, whose feedback names it.
        probe_on_ask: Also runs a probe that an ASK names. No bound covers what follows.
        ask_on: The decisions that are put to a person.
        ask_if: Narrows `ask_on`.
        wait: Seconds to wait for a person. Default: until the approval expires.
        run_unchecked_when_gate_is_down: For a trial only: a call runs if its first check meets an outage.
        on_decision: Called after every check.
        on_approval: Called when a person's answer is needed.
        on_error: Gets what the model is never shown. Default: the "margingate" logger.
    """
    if not isinstance(client, Client | AsyncClient):
        raise TypeError('guard takes a client and a gate\'s name, as in @guard(client, "tank")')
    if not set(ask_on) <= {"ASK", "REJECT_STATE", "REJECT_ACTION"}:
        raise ValueError('ask_on: expected a list of "ASK", "REJECT_STATE" or "REJECT_ACTION"')
    if not wait >= 0:
        raise ValueError("wait: expected a number of seconds, 0 or more")

    def decorate(function: Callable[..., Any], /) -> Callable[..., Any]:
        _require_function(function)
        name = action or str(getattr(function, "__name__", ""))
        if name in ("", "<lambda>"):
            raise TypeError("action: a function with no name needs one")
        parameters = Parameters(function, injected)
        is_async = inspect.iscoroutinefunction(function)
        waiting: Waiting = Asyncio() if is_async else Blocking()
        options = Options(
            client=waiting_by(waiting, client),
            waiting=waiting,
            scope=str(uuid.uuid4()),
            gate=gate,
            action=name,
            call_id=call_id,
            doer=doer,
            group=group,
            metadata=metadata,
            context=context,
            fields=fields,
            session=session,
            probes=probes or {},
            probe_on_ask=probe_on_ask,
            ask_on=frozenset(ask_on),
            ask_if=ask_if,
            wait=wait,
            run_unchecked_when_gate_is_down=run_unchecked_when_gate_is_down,
            on_decision=on_decision,
            on_approval=on_approval,
            on_error=on_error,
        )
        if is_async:
            return _guard_async(function, parameters, options)
        _require_plain_callbacks(options)
        return _guard_plain(function, parameters, options)

    return decorate
