"""A schema may generate a default, such as an idempotency key, that differs each time a paused call is parsed."""

import copy
import importlib
from contextlib import suppress
from typing import Any

from ._json import same_json
from ._values import copy_and_json, fields_of, text_types

MOST_OPTIONS = 16
LONGEST_PATH = 128


def restored(value: Any, earlier: Any) -> Any:
    """Restores the defaults in `value` from `earlier`, which is the same argument's JSON from before the pause.

    The result is checked like any argument. If a default cannot be restored, the action differs from the approved one,
    and a person is asked again.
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
        # Pydantic is available here: only adapters pause, and all of their frameworks depend on it.
        with suppress(Exception):
            return importlib.import_module("pydantic").TypeAdapter(kind).validate_python(earlier)
    return value


def _paths_added(args: Any, proposed: Any) -> list[str]:
    if isinstance(args, list) and isinstance(proposed, list):
        return [path for pair in zip(args, proposed, strict=False) for path in _paths_added(*pair)]
    if not (isinstance(args, dict) and isinstance(proposed, dict)):
        return []
    # If the schema dropped or renamed a field, an added field may be the model's own value under a new name.
    if any(name not in args and item is not None for name, item in proposed.items()):
        return []
    paths = []
    for name, item in args.items():
        is_added = proposed.get(name) is None
        paths += [name] if is_added else [f"{name}.{path}" for path in _paths_added(item, proposed[name])]
    return paths


def added_to(proposed: object, args: dict[str, Any]) -> dict[str, list[str]] | None:
    """Lists the fields that the schema added, so that a newly generated default cannot evade a denial."""
    paths = [path for path in dict.fromkeys(_paths_added(args, proposed)) if 0 < len(path) <= LONGEST_PATH]
    return {"options": paths[:MOST_OPTIONS]} if paths else None
