"""Runs work once, however often it is retried."""
from ._claim import AsyncClaim, AsyncSignal, Claim, Signal
from ._client import AsyncSemel, Semel
from ._errors import (
    ClaimLost,
    Erased,
    Forbidden,
    InProgress,
    KeyReuse,
    NotResolvable,
    NothingHappened,
    OutcomeUnknown,
    RateLimited,
    ResultNotStored,
    ResultOmitted,
    SemelError,
    Unauthorized,
    Unavailable,
    ValidationFailed,
)
from ._types import ClaimsPage, Entry

__all__ = [
    "AsyncClaim",
    "AsyncSemel",
    "AsyncSignal",
    "Claim",
    "ClaimLost",
    "ClaimsPage",
    "Entry",
    "Erased",
    "Forbidden",
    "InProgress",
    "KeyReuse",
    "NotResolvable",
    "NothingHappened",
    "OutcomeUnknown",
    "RateLimited",
    "ResultNotStored",
    "ResultOmitted",
    "Semel",
    "SemelError",
    "Signal",
    "Unauthorized",
    "Unavailable",
    "ValidationFailed",
]
