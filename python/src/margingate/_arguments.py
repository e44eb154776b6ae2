import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from ._annotations import require_sendable, resolved
from ._defaults import restored
from ._error import GateError
from ._values import ARGUMENTS, copy_and_json, from_pydantic


def _is_field(default: object) -> bool:
    """Whether a default is a Pydantic `Field(...)`, which only describes the real default."""
    return isinstance(default, from_pydantic("pydantic.fields", "FieldInfo"))


class Parameters:
    """A function's parameters, and which of them are not sent to the gate."""

    def __init__(
        self,
        function: Callable[..., object],
        injected: Collection[str],
        action: str,
        framework: Iterable[str | None] | None = None,
    ) -> None:
        """`framework` lists the parameters that an adapter's framework fills in.

        An adapter shares `injected` between its tools, so unknown names are then allowed in it.
        """
        self.signature = inspect.signature(function)
        self.injected = {injected} if isinstance(injected, str) else set(injected)
        self._owner = getattr(function, "__qualname__", "").rpartition(".")[0]
        parameters = self.signature.parameters
        unknown = sorted(self.injected - parameters.keys())
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        if unknown and not takes_any and framework is None:
            raise TypeError(f'injected: the function has no parameter "{unknown[0]}". Correct or remove that name')
        self.injected.update(filter(None, framework or ()))
        # `note=None` means "omitted" in Python, and a gate's optional field does not accept null.
        self.optional: set[str] = set()
        namespace = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
        for at, (name, parameter) in enumerate(parameters.items()):
            if (parameter.default.default if _is_field(parameter.default) else parameter.default) is None:
                self.optional.add(name)
            if name not in self.injected and not (at == 0 and name in ("self", "cls")):
                require_sendable(action, name, resolved(parameter.annotation, namespace))

    def is_receiver(self, name: str, value: object) -> bool:
        """Whether this is a method's `self` or `cls`. An ordinary parameter can have either name, and must be sent."""
        if name not in ("self", "cls") or name != next(iter(self.signature.parameters)):
            return False
        classes = type(value).__mro__ + (value.__mro__ if isinstance(value, type) else ())
        return any(each.__qualname__ == self._owner for each in classes)


class Arguments:
    """One call's arguments. If they do not fit the signature, this raises TypeError as the function would."""

    def __init__(self, parameters: Parameters, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        self._parameters = parameters
        self.bound = parameters.signature.bind(*args, **kwargs)
        self.bound.apply_defaults()
        values = self.bound.arguments
        for name, value in values.items():
            if _is_field(value):
                if value.is_required():
                    raise TypeError(f"missing a required argument: {name!r}")
                takes_data = getattr(value, "default_factory_takes_validated_data", False)
                data = {"validated_data": dict(values)} if takes_data else {}
                values[name] = value.get_default(call_default_factory=True, **data)

    def snapshot(self, earlier: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Replaces the values in `bound` with copies, so that the caller cannot change them after the check.

        Returns the arguments as JSON data, and the injected arguments. For a resumed call, `earlier` is the JSON data
        from before the pause.
        """
        parameters, values = self._parameters, self.bound.arguments
        checked: dict[str, Any] = {}
        injected: dict[str, Any] = {}
        for parameter in parameters.signature.parameters.values():
            is_spread = parameter.kind is parameter.VAR_KEYWORD and parameter.name not in parameters.injected
            holder = values[parameter.name] if is_spread else values
            for name in list(holder) if is_spread else [parameter.name]:
                value = holder[name]
                if name in checked or name in injected:
                    message = f'two arguments are called "{name}", and the gate needs unique names. Rename one'
                    raise GateError("InvalidArgument", message, field=ARGUMENTS)
                if name in parameters.injected or parameters.is_receiver(name, value):
                    injected[name] = value
                elif value is not None or name not in parameters.optional:
                    holder[name], checked[name] = copy_and_json(value, name)
                    if name in earlier:
                        holder[name], checked[name] = copy_and_json(restored(holder[name], earlier[name]), name)
        return checked, injected
