"""A schema's default, such as an idempotency key, may be new each time that a paused call is parsed."""

import copy
import importlib
from contextlib import suppress
from typing import Any

from ._json import same_json
from ._values import copy_and_json, fields_of, text_types

MOST_OPTIONS = 16
LONGEST_PATH = 128


def restored(value: Any, earlier: Any) -> Any:
    """`value`, with what differs taken from `earlier`: the JSON of the same proposal, as it was parsed before.

    The result is checked like any argument. Where this falls short it is another action, and a person is asked again.
    """
    kind = type(value)
    if same_json(copy_and_json(value, "")[1], earlier):
        return value
    if kind in (list, tuple) and isinstance(earlier, list) and len(value) == len(earlier):
        return kind(map(restored, value, earlier))
    if kind is dict and isinstance(earlier, dict):
        return {key: restored(item, earlier[key]) if key in earlier else item for key, item in value.items()}
    if (fields := fields_of(kind)) and isinstance(earlier, dict):
        value = copy.copy(value)
        for name, key, _ in fields:
            if key in earlier:
                object.__setattr__(value, name, restored(getattr(value, name), earlier[key]))
    elif isinstance(value, (str, int, float, *text_types())):
        # Only adapters pause, and each of their frameworks brings Pydantic.
        with suppress(Exception):
            return importlib.import_module("pydantic").TypeAdapter(kind).validate_python(earlier)
    return value


def _paths_added(args: Any, proposed: Any) -> list[str]:
    if isinstance(args, list) and isinstance(proposed, list):
        return [path for pair in zip(args, proposed, strict=False) for path in _paths_added(*pair)]
    if not (isinstance(args, dict) and isinstance(proposed, dict)):
        return []
    # Where the schema has dropped or renamed something, what is new may be the very thing that the model asked for.
    if any(name not in args and item is not None for name, item in proposed.items()):
        return []
    paths = []
    for name, item in args.items():
        is_added = proposed.get(name) is None
        paths += [name] if is_added else [f"{name}.{path}" for path in _paths_added(item, proposed[name])]
    return paths


def added_to(proposed: object, args: dict[str, Any]) -> dict[str, list[str]] | None:
    """What the schema added to the model's arguments, so that a new default does not make a denied call a new one."""
    paths = [path for path in dict.fromkeys(_paths_added(args, proposed)) if 0 < len(path) <= LONGEST_PATH]
    return {"options": paths[:MOST_OPTIONS]} if paths else None
