import inspect
from collections.abc import Callable, Collection
from typing import Any

from ._error import GateError
from ._json import ARGUMENTS, exact_copy, plain


class Parameters:
    """A function's parameters, and which of them are no part of the action."""

    def __init__(self, function: Callable[..., object], injected: Collection[str]) -> None:
        self.signature = inspect.signature(function)
        self.injected = {injected} if isinstance(injected, str) else set(injected)
        self._owner = getattr(function, "__qualname__", "").rpartition(".")[0]
        parameters = self.signature.parameters
        unknown = sorted(self.injected - parameters.keys())
        if unknown and not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            raise TypeError(f'injected: the function has no parameter "{unknown[0]}"')

    def is_receiver(self, name: str, value: object) -> bool:
        """The name alone does not tell: `cls` may be a ticket's class, which the gate has to see."""
        if name not in ("self", "cls") or name != next(iter(self.signature.parameters)):
            return False
        classes = type(value).__mro__ + (value.__mro__ if isinstance(value, type) else ())
        return any(each.__qualname__ == self._owner for each in classes)


class Arguments:
    """One call's arguments. A call that does not fit the signature raises TypeError, as it would with no guard."""

    def __init__(self, parameters: Parameters, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        self._parameters = parameters
        self.bound = parameters.signature.bind(*args, **kwargs)
        self.bound.apply_defaults()

    def snapshot(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Puts copies in `bound`, out of the caller's reach. Gives them as JSON data, and then the injected ones."""
        parameters, values = self._parameters, self.bound.arguments
        checked: dict[str, Any] = {}
        injected: dict[str, Any] = {}
        for parameter in parameters.signature.parameters.values():
            is_spread = parameter.kind is parameter.VAR_KEYWORD and parameter.name not in parameters.injected
            holder = values[parameter.name] if is_spread else values
            for name in list(holder) if is_spread else [parameter.name]:
                value = holder[name]
                if name in checked or name in injected:
                    raise GateError("InvalidArgument", f'two arguments are called "{name}"', field=ARGUMENTS)
                if name in parameters.injected or parameters.is_receiver(name, value):
                    injected[name] = value
                # `note=None` is Python's optional argument, and a gate's optional field takes no null.
                elif value is not None or parameter.default is not None:
                    holder[name] = exact_copy(value, name)
                    checked[name] = plain(holder[name])
        return checked, injected
