"""What the adapters share."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from ._clear import GatedCall
from ._error import GateError
from ._json import given
from ._options import Options
from ._refusal import Refusal
from ._values import copy_and_json

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S", bound=Options)

REFUSAL_KEY = "margingate/refusal"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdapterOptions(Options):
    """`guard`'s options. With `pause`, a call that needs a person pauses the run, and otherwise it waits in place."""

    pause: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pause and self.wait is None:
            object.__setattr__(self, "wait", 0)


def taking(options: Callable[P, S]) -> Callable[[Callable[[T, S], R]], Callable[Concatenate[T, P], R]]:
    """Lets a function of something and its options be called with the options spread out, and keeps their types."""

    def decorate(adapt: Callable[[T, S], R]) -> Callable[Concatenate[T, P], R]:
        @functools.wraps(adapt, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
        def spread(subject: T, /, *args: P.args, **kwargs: P.kwargs) -> R:
            chosen = options(*args, **kwargs)
            if chosen.action is not None:
                raise TypeError("action: each tool's name is its action's")
            return adapt(subject, chosen)

        del spread.__wrapped__
        return spread

    return decorate


def closed(function: Callable[..., Any], advice: str) -> Callable[..., Any]:
    """In place of a tool's function, which would be a way round the gate. Frameworks still read its annotations."""

    @functools.wraps(function)
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(f"a gated tool is run {advice}")

    return refuse


def proposal_of(arguments: Mapping[str, Any]) -> Any:
    """The model's own arguments, before any schema. None if they are not data, as when a program made the call."""
    try:
        return copy_and_json(dict(arguments), "")[1]
    except GateError:
        return None


def pause_of(call: GatedCall, refusal: Refusal | None) -> dict[str, Any] | None:
    return call.pending() if refusal is not None and refusal.details.why == "pending" else None


def summary_of(refusal: Refusal) -> dict[str, Any]:
    """What may be stored beside a conversation. It has no scores and no tokens."""
    why, decision, approval = refusal.details.why, refusal.details.decision, refusal.details.approval
    return {REFUSAL_KEY: given(why=why, decisionId=decision and decision["id"], approvalId=approval and approval["id"])}
