"""Values that only pydantic 2 can write as JSON. It is used if it is installed."""
from __future__ import annotations

import dataclasses
import datetime
import functools
import hashlib
import importlib
import json
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

MASK = "**********"  # What pydantic writes in place of a secret.


@functools.cache
def _adapter() -> Any:
    try:
        return importlib.import_module("pydantic").TypeAdapter(Any)
    except (ImportError, AttributeError):
        return None


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, (list, tuple, deque, Set)):
        return list(value)
    if dataclasses.is_dataclass(value):
        return (getattr(value, field.name) for field in dataclasses.fields(value))
    return list(vars(value).values()) if hasattr(value, "model_dump") else ()


def _has_iterator(value: Any) -> bool:
    return isinstance(value, Iterator) or any(map(_has_iterator, _parts(value)))


def _secret(value: Any, is_compared: bool) -> str:
    if not is_compared or not hasattr(value, "get_secret_value"):
        raise ValueError("pydantic would write a mask in place of a secret")
    return hashlib.sha256(repr(value.get_secret_value()).encode()).hexdigest()


def _mended(value: Any, dumped: Any, is_compared: bool) -> Any:
    """Undoes what pydantic loses, and what it writes differently in each process."""
    if getattr(value, "__pydantic_root_model__", False):
        value = value.root
    if dumped == MASK and not isinstance(value, str):
        return _secret(value, is_compared)
    if isinstance(value, float) and not math.isfinite(value) and not isinstance(dumped, str):
        raise ValueError("NaN and infinity have no JSON form")
    if isinstance(value, (datetime.datetime, datetime.time)):
        return value  # The same text, whatever else the value holds.
    if not isinstance(dumped, (dict, list)):
        return dumped
    if isinstance(value, (Mapping, list, tuple, deque, Set)) and len(value) == len(dumped):
        parts = list(_parts(value))
    else:
        parts = [
            getattr(value, name, None) if isinstance(dumped, dict) else None for name in dumped
        ]
    if isinstance(dumped, dict):
        pairs = zip(parts, dumped.items())
        return {name: _mended(part, each, is_compared) for part, (name, each) in pairs}
    items = [_mended(part, each, is_compared) for part, each in zip(parts, dumped)]
    if isinstance(value, Set):
        items.sort(key=lambda item: json.dumps(item, default=str))
    return items


def dump(value: Any, is_compared: bool, failure: TypeError) -> Any:
    """Raises `failure` unless pydantic can do better. `is_compared` is for args."""
    # Dumping an iterator would use it up before the work has seen it.
    if not _adapter() or _has_iterator(value):
        raise failure
    try:
        dumped = _adapter().dump_python(value, mode="json")
    except Exception:
        # pydantic's own message may quote the value.
        raise failure from None
    return _mended(value, dumped, is_compared)
