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
from ._events import JobEvent
from ._steps import AsyncStep, Step
from ._types import ClaimsPage, ClaimsSummary, Entry, HistoryEvent

__all__ = [
    "AsyncClaim",
    "AsyncSemel",
    "AsyncSignal",
    "AsyncStep",
    "Claim",
    "ClaimLost",
    "ClaimsPage",
    "ClaimsSummary",
    "Entry",
    "Erased",
    "Forbidden",
    "HistoryEvent",
    "InProgress",
    "JobEvent",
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
    "Step",
    "Unauthorized",
    "Unavailable",
    "ValidationFailed",
]
