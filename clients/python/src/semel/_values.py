"""Python's values as JSON."""
from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Mapping
from typing import Any

from . import _pydantic
from ._errors import invalid


def _plain(value: Any) -> Any:
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, uuid.UUID)):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump()
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form")


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    named = dict(pairs)
    if len(named) < len(pairs):
        raise ValueError("two keys of one dict are the same text")
    return named


_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
)
_decoder = json.JSONDecoder(object_pairs_hook=_distinct)


def encode(value: Any) -> bytes:
    return _encoder.encode(value).encode()


def _encode_any(value: Any, field: str) -> bytes:
    try:
        return encode(value)
    except TypeError as failure:
        return encode(_pydantic.dump(value, field == "args", failure))


def _comes_back_as_it_is(value: Any) -> bool:
    return type(value) is str and value.isascii() or type(value) is int and value.bit_length() < 64


def _is_flat(value: dict[Any, Any]) -> bool:
    for name, member in value.items():
        if not (type(name) is str and name.isascii() and _comes_back_as_it_is(member)):
            return False
    return True


def as_json(value: Any, field: str) -> Any:
    """A copy of the value, as it will come back from Semel."""
    if _comes_back_as_it_is(value):
        return value
    if type(value) is dict and _is_flat(copy := value.copy()):
        return copy
    try:
        return _decoder.decode(_encode_any(value, field).decode())
    except UnicodeError:
        raise invalid(field, "It holds half a surrogate pair.") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(field, f"It cannot be sent as JSON: {error}.") from None


def members(**fields: Any) -> dict[str, Any]:
    """Those that are not None, copied, so that later changes to them do not count."""
    return {name: as_json(value, name) for name, value in fields.items() if value is not None}


def _as_text(identifier: Any) -> Any:
    """Ids in messages are often integers or UUIDs. Anything else is left to be refused."""
    is_integer = isinstance(identifier, int) and not isinstance(identifier, bool)
    return str(identifier) if is_integer or isinstance(identifier, uuid.UUID) else identifier


def naming(method: str, actor_id: Any, key: Any) -> dict[str, Any]:
    """The members that name an entry. Whether a key is stable is for Semel to say."""
    key = _as_text(key)
    if not isinstance(key, str) or not key:
        raise invalid("key", "Must be text that stays the same when the job is delivered again.")
    return members(method=method, actorId=_as_text(actor_id), key=key)
