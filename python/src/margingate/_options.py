from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ._client import AsyncClient
from ._replies import ApprovalStatus, CheckReply
from ._waiting import Waiting

T = TypeVar("T")


@dataclass(frozen=True)
class Probe:
    """A probe that has run, and what it returned."""

    name: str
    args: dict[str, Any]
    result: Any


@dataclass
class Call:
    """What the callbacks are told about one call. `args` is a copy, and `injected` holds what the gate is not sent."""

    action: str
    call_id: str
    args: dict[str, Any] = field(default_factory=dict, repr=False)
    injected: dict[str, Any] = field(default_factory=dict, repr=False)
    probe: Probe | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Session:
    """`read` gives the world as it is now, as `{"actors": [...], "state": ...}`.

    With it, a stale session is refreshed, and a move is done when its function ends. `actor` defaults to the key's.
    A `refresh` of "always" reads before every check; otherwise a state is trusted until the gate's `maxStateAgeMs`.
    """

    id: str
    actor: str | None = None
    read: Callable[[], Mapping[str, Any] | Awaitable[Mapping[str, Any]]] | None = None
    refresh: Literal["stale", "always"] = "stale"

    def __post_init__(self) -> None:
        if self.refresh not in ("stale", "always"):
            raise ValueError('refresh: expected "stale" or "always"')
        if self.refresh == "always" and self.read is None:
            raise ValueError('refresh: "always" needs read')


OfCall = Callable[[Call], T | Awaitable[T]]
Metadata = Mapping[str, str | None]


@dataclass(frozen=True)
class Options:
    """What `guard` was given."""

    client: AsyncClient
    waiting: Waiting
    # Where a denial holds if no group names the task.
    scope: str
    gate: str
    action: str
    call_id: OfCall[str | None] | None
    doer: str | None
    group: str | OfCall[str | None] | None
    metadata: Metadata | OfCall[Metadata | None] | None
    context: OfCall[object] | None
    fields: OfCall[Mapping[str, Any]] | None
    session: Session | OfCall[Session] | None
    probes: Mapping[str, Callable[[dict[str, Any], Call], object]]
    probe_on_ask: bool
    ask_on: Collection[str]
    ask_if: Callable[[CheckReply], bool | Awaitable[bool]] | None
    wait: float
    run_unchecked_when_gate_is_down: bool
    on_decision: Callable[[CheckReply, Call], object] | None
    on_approval: Callable[[ApprovalStatus, Call], object] | None
    on_error: Callable[[Exception], object] | None
