"""Code that the framework adapters share."""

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
    """The options of `guard`, plus `pause`.

    If `pause` is true, a call that needs a person pauses the run. Otherwise the call waits, as it does in `guard`.
    """

    pause: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pause and self.wait is None:
            object.__setattr__(self, "wait", 0)


def spread_options(options: Callable[P, S]) -> Callable[[Callable[[T, S], R]], Callable[Concatenate[T, P], R]]:
    """Turns `f(subject, options)` into a function that takes the options as separate, typed arguments."""

    def decorate(adapt: Callable[[T, S], R]) -> Callable[Concatenate[T, P], R]:
        @functools.wraps(adapt, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
        def spread(subject: T, /, *args: P.args, **kwargs: P.kwargs) -> R:
            chosen = options(*args, **kwargs)
            if chosen.action is not None:
                raise TypeError("action: an adapter uses each tool's name as the action's name. Remove this option")
            return adapt(subject, chosen)

        del spread.__wrapped__
        return spread

    return decorate


def disabled(function: Callable[..., Any], advice: str) -> Callable[..., Any]:
    """Replaces a tool's function, which would bypass the gate. It keeps the annotations, which frameworks read."""

    @functools.wraps(function)
    def refuse(*_: object, **__: object) -> NoReturn:
        raise TypeError(f"calling a gated tool's function directly would bypass the gate. Run the tool {advice}")

    return refuse


def proposal_of(arguments: Mapping[str, Any]) -> Any:
    """The model's arguments before parsing. None if they are not JSON data, as when a program made the call."""
    try:
        return copy_and_json(dict(arguments), "")[1]
    except GateError:
        return None


def pause_of(call: GatedCall, refusal: Refusal | None) -> dict[str, Any] | None:
    return call.pending() if refusal is not None and refusal.details.why == "pending" else None


def summary_of(refusal: Refusal) -> dict[str, Any]:
    """A summary of a refusal that is safe to store with a conversation, because it has no scores or tokens."""
    why, decision, approval = refusal.details.why, refusal.details.decision, refusal.details.approval
    return {REFUSAL_KEY: given(why=why, decisionId=decision and decision["id"], approvalId=approval and approval["id"])}
