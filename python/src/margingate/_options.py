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
    """What the callbacks are told about one call. `args` is a copy, and `injected` holds what the gate is not sent.

    `args` is JSON data, as the gate sees it. `runtime` is the framework's own context, under an adapter.
    """

    action: str
    call_id: str
    args: dict[str, Any] = field(default_factory=dict, repr=False)
    injected: dict[str, Any] = field(default_factory=dict, repr=False)
    probe: Probe | None = field(default=None, repr=False)
    runtime: Any = field(default=None, repr=False)


@dataclass(eq=False)
class ToolCall:
    """What `tool_call` gives. Once the call has ended, `decision` is its last one: keep its "id" for the outcome."""

    call_id: str | None = None
    resumed: bool = False
    turn: str | None = None
    decision: CheckReply | None = field(default=None, init=False, repr=False)
    _taken: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)


@dataclass(frozen=True)
class Session:
    """`read` gives the world as it is now, as `{"actors": [...], "state": ...}`.

    It is called before every check, and when the function ends, to report its move done. With a `refresh` of "stale",
    a state is trusted until the gate's `maxStateAgeMs` instead. `actor` defaults to the key's.
    """

    id: str
    actor: str | None = None
    read: Callable[[], Mapping[str, Any] | Awaitable[Mapping[str, Any]]] | None = None
    refresh: Literal["stale", "always"] | None = None

    def __post_init__(self) -> None:
        if self.refresh not in ("stale", "always", None):
            raise ValueError('refresh: expected "stale" or "always"')
        if self.refresh == "always" and self.read is None:
            raise ValueError('refresh: "always" needs read')


OfCall = Callable[[Call], T | Awaitable[T]]
Metadata = Mapping[str, str | None]


@dataclass(frozen=True, eq=False, repr=False)
class Options:
    """What `guard` takes, and its docstring describes."""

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
            raise TypeError("transcript: expected True, or a function that gives the messages")
        if not self.callback_timeout > 0:
            raise ValueError("callback_timeout: expected a positive number of seconds")
