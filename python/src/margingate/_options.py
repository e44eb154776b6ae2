import threading
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeVar

from ._client import AsyncClient, Client
from ._replies import ApprovalStatus, CheckReply

T = TypeVar("T")


@dataclass(frozen=True)
class Probe:
    """A probe that has run, and what it returned."""

    name: str
    args: dict[str, Any]
    result: Any


@dataclass
class Call:
    """The tool call, as callbacks receive it.

    `args` is a copy of the arguments as JSON data, as the gate sees them. `injected` contains the arguments that are
    not sent to the gate, including `self`. `probe` is set once a probe has run.

    `runtime` is set by adapters. It is the tool's config in LangGraph, the `Context` in mcp, and the
    `RunContextWrapper` in OpenAI Agents.
    """

    action: str
    call_id: str
    args: dict[str, Any] = field(default_factory=dict, repr=False)
    injected: dict[str, Any] = field(default_factory=dict, repr=False)
    probe: Probe | None = field(default=None, repr=False)
    runtime: Any = field(default=None, repr=False)


@dataclass(eq=False)
class ToolCall:
    """The value of a `tool_call` block.

    When the call has ended, `decision` is its last decision. Keep `decision["id"]` to report the outcome later.
    """

    call_id: str | None = None
    resumed: bool = False
    turn: str | None = None
    decision: CheckReply | None = field(default=None, init=False, repr=False)
    _taken: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)


@dataclass(frozen=True)
class Session:
    """The session, for a gate with a world. `actor` defaults to the key's actor.

    `read` returns the world's current state, as `{"actors": [...], "state": ...}`. It is called before every check, and
    again when the function ends, to report that the action is done. That report delays the function's result by at most
    5 seconds, and then continues in the background.

    With `refresh="stale"`, the last state is trusted for the gate's `maxStateAgeMs`, even if the world has changed.
    """

    id: str
    actor: str | None = None
    read: Callable[[], Mapping[str, Any] | Awaitable[Mapping[str, Any]]] | None = None
    refresh: Literal["stale", "always"] | None = None

    def __post_init__(self) -> None:
        if self.refresh not in ("stale", "always", None):
            raise ValueError('refresh: expected "stale" or "always"')
        if self.refresh == "always" and self.read is None:
            raise ValueError('refresh: "always" needs a read function. Add one, or remove refresh')


OfCall = Callable[[Call], T | Awaitable[T]]
Metadata = Mapping[str, str | None]


@dataclass(frozen=True, eq=False, repr=False)
class Options:
    """The options of `guard`, which are described in its docstring."""

    client: Client | AsyncClient
    gate: str
    _: KW_ONLY
    action: str | None = None
    injected: Collection[str] = ()
    call_id: OfCall[str | None] | None = None
    doer: str | None = None
    group: str | OfCall[str | None] | None = None
    metadata: Metadata | OfCall[Metadata | None] | None = None
    context: OfCall[object] | None = None
    transcript: bool | OfCall[Sequence[object] | None] = False
    fields: OfCall[Mapping[str, Any]] | None = None
    session: Session | OfCall[Session] | None = None
    probes: Mapping[str, Callable[[dict[str, Any], Call], object]] | None = None
    probe_on_ask: bool = False
    ask_on: Collection[Literal["ASK", "REJECT_STATE", "REJECT_ACTION"]] = ("ASK", "REJECT_STATE")
    ask_if: Callable[[CheckReply], bool | Awaitable[bool]] | None = None
    wait: float | None = None
    callback_timeout: float = 30
    run_unchecked_when_gate_is_down: bool = False
    on_decision: Callable[[CheckReply, Call], object] | None = None
    on_approval: Callable[[ApprovalStatus, Call], object] | None = None
    on_error: Callable[[Exception], object] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.client, Client | AsyncClient):
            raise TypeError('guard takes a client and a gate\'s name, as in @guard(client, "tank")')
        if not set(self.ask_on) <= {"ASK", "REJECT_STATE", "REJECT_ACTION"}:
            raise ValueError('ask_on: expected a list of "ASK", "REJECT_STATE" or "REJECT_ACTION"')
        if self.wait is not None and not self.wait >= 0:
            raise ValueError("wait: expected a number of seconds, 0 or more")
        if not (isinstance(self.transcript, bool) or callable(self.transcript)):
            raise TypeError("transcript: expected True, or a function that returns the messages")
        if not self.callback_timeout > 0:
            raise ValueError("callback_timeout: expected a positive number of seconds")
