"""Finds a job's key, actor and args in a call of a decorated function."""
from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin
from uuid import UUID

from ._claim import AsyncClaim, Claim
from ._errors import invalid

Getter = Callable[..., Any]


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=True)
    except (NameError, AttributeError, TypeError, SyntaxError):
        # An annotation names something that is not there yet, or only for the type checker.
        return inspect.signature(function)


def _takes_claim(parameter: inspect.Parameter) -> bool:
    """The type counts before the name, since an insurer has claims of its own."""
    annotation = parameter.annotation
    is_named = parameter.name in ("claim", "_claim")
    if isinstance(annotation, str):
        return is_named and bool(re.search(r"\b(Claim|AsyncClaim|Any)\b", annotation))
    if annotation in (parameter.empty, Any):
        return is_named
    is_union = get_origin(annotation) in (Union, UnionType)
    choices = get_args(annotation) if is_union else (annotation,)
    return Claim in choices or AsyncClaim in choices


def _takes_args(check: Callable[..., Any]) -> bool:
    try:
        inspect.signature(check).bind(None)
    except TypeError:
        return True
    return False


def _with_args(check: Callable[..., Any], args: Any) -> Callable[[Any], Any]:
    return lambda claim: check(claim, args)


def _member(args: Any, name: str, other_name: str) -> Any:
    if isinstance(args, Mapping):
        return args[name] if name in args else args.get(other_name)
    return getattr(args, name) if hasattr(args, name) else getattr(args, other_name, None)


@dataclass(slots=True)
class Invocation:
    key: Any
    actor_id: Any
    args: Any
    work: Callable[[Any], Any]
    check: Callable[[Any], Any] | None
    traceparent: str | None


class Wrapped:
    def __init__(
        self,
        function: Callable[..., Any],
        key: Getter | None,
        actor_id: Getter | str | int | UUID | None,
        args: Getter | None,
        check: Callable[..., Any] | None,
        traceparent: Getter | str | None,
    ) -> None:
        if key is not None and not callable(key):
            raise invalid("key", "Must be a function: one key would make every call the same job.")
        self._function, self._key, self._actor_id, self._args = function, key, actor_id, args
        self._check, self._traceparent = check, traceparent
        self._check_takes_args = check is not None and _takes_args(check)
        self._whole = _signature(function)
        parameters = list(self._whole.parameters.values())
        self._claim = next((each.name for each in parameters if _takes_claim(each)), None)
        self._receiver = next((p.name for p in parameters[:1] if p.name in ("self", "cls")), None)
        self._keywords = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
        self.signature = self._whole.replace(
            parameters=[each for each in parameters if each.name != self._claim]
        )
        given = self.signature.parameters.values()
        is_plain = all(each.kind <= each.POSITIONAL_OR_KEYWORD for each in given)
        self._names = [each.name for each in given] if is_plain else None

    def _by_name(self, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        if self._names and len(self._names) == len(positional) and not named:
            return dict(zip(self._names, positional))
        bound = self.signature.bind(*positional, **named)
        bound.apply_defaults()
        return bound.arguments

    def bind(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Invocation:
        arguments = self._by_name(positional, named)

        def work(claim: Any) -> Any:
            if not self._claim:
                return self._function(*positional, **named)
            call = self._whole.bind_partial()
            call.arguments.update({**arguments, self._claim: claim})
            return self._function(*call.args, **call.kwargs)

        def read(given: Getter | str | int | UUID | None, otherwise: Any) -> Any:
            if callable(given):
                return given(*positional, **named)
            return otherwise if given is None else given

        args = self._args_of(arguments)
        key = read(self._key, _member(args, "idempotency_key", "idempotencyKey"))
        if key is None:
            raise invalid("key", "It is missing. Pass an idempotency_key, or give a key function.")
        check = self._check
        return Invocation(
            key,
            read(self._actor_id, _member(args, "actor_id", "actorId")),
            read(self._args, args),
            work,
            _with_args(check, args) if check and self._check_takes_args else check,
            read(self._traceparent, None),
        )

    def _args_of(self, arguments: dict[str, Any]) -> Any:
        """By name, so that f(1) and f(a=1) are one job. A lone message stands for itself."""
        args = {name: value for name, value in arguments.items() if name != self._receiver}
        if self._keywords:
            return {**args.pop(self._keywords), **args}
        if len(args) == 1:
            [lone] = args.values()
            if isinstance(lone, Mapping) or is_dataclass(lone) or hasattr(lone, "model_dump"):
                return lone
        return args
