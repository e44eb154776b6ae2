"""Finds parameter types that can never be sent to the gate. Uncertain types are checked by value, on each call."""

import inspect
import sys
import types
import typing
from collections.abc import Mapping
from enum import Enum
from typing import Annotated, Any, Literal, Union

from ._values import fields_of, from_pydantic, is_model, text_types

NONE = type(None)
JSON_TYPES = (NONE, bool, int, float, str, list, tuple, set, frozenset, dict)


def resolved(annotation: object, namespace: Mapping[str, Any]) -> Any:
    """Resolves one annotation on its own, since the others may refer to names that are not defined yet."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, dict(namespace))["it"]
    except Exception:
        return Any


def _field_types(kind: Any, names: list[str]) -> list[Any]:
    if is_model(kind):
        return [field.annotation for field in kind.model_fields.values()]
    found = {
        name: resolved(annotation, getattr(sys.modules.get(base.__module__), "__dict__", {}))
        for base in reversed(kind.__mro__)
        for name, annotation in inspect.get_annotations(base).items()
    }
    return [found.get(name, Any) for name in names]


def _may_be_sent(kind: Any, seen: frozenset[object]) -> bool:
    """Whether a value annotated with this class could be JSON data, although the class itself is not."""
    if issubclass(kind, from_pydantic("pydantic.types", "_SecretBase", "Secret", "SecretStr", "SecretBytes")):
        return False
    # A Pydantic marker type, such as EmailStr, whose values are plain strings.
    is_marker = hasattr(kind, "__get_pydantic_core_schema__") and not is_model(kind)
    is_own_base = inspect.isabstract(kind) and kind.__module__.partition(".")[0] not in sys.stdlib_module_names
    if is_marker or is_own_base or getattr(kind, "_is_protocol", False):
        return True
    if any(issubclass(known, kind) for known in (*JSON_TYPES, *text_types())):
        return True
    return kind.__module__.partition(".")[0] not in sys.stdlib_module_names and any(
        unsendable(subclass, seen) is None for subclass in type.__subclasses__(kind)
    )


def unsendable(annotation: Any, seen: frozenset[object] = frozenset()) -> type | None:
    """The class within an annotation that cannot be sent to the gate, if there is one."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return unsendable(arguments[0], seen)
    if origin is Union or origin is types.UnionType:
        found = [unsendable(each, seen) for each in arguments if each is not NONE]
        return found[0] if all(found) else None
    if hasattr(annotation, "__supertype__"):
        return unsendable(annotation.__supertype__, seen)
    kind: Any = origin or annotation
    if kind in (Any, Literal, inspect.Parameter.empty) or not isinstance(kind, type) or kind in seen:
        return None
    seen |= {kind}
    if issubclass(kind, (Enum, *text_types())):
        return None
    if (fields := fields_of(kind)) is not None:
        parts = _field_types(kind, [field.name for field in fields])
    elif issubclass(kind, tuple) and hasattr(kind, "_make"):
        parts = _field_types(kind, list(kind._fields))  # type: ignore[attr-defined]
    elif issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
        parts = _field_types(kind, list(kind.__required_keys__))
    elif kind in JSON_TYPES or _may_be_sent(kind, seen):
        # Forget the container, so that a list of lists is not mistaken for a recursive type.
        parts, seen = list(arguments), seen - {kind}
    else:
        return kind
    return next(filter(None, (unsendable(part, seen) for part in parts)), None)


def require_sendable(action: str, name: str, annotation: object) -> None:
    if kind := unsendable(annotation):
        raise TypeError(
            f'"{action}": the parameter "{name}" contains a {kind.__name__}, which cannot be sent to the gate.'
            " Give it another type, or list it in `injected` if the gate need not see it."
        )
