"""What Semel answers, under the API's own names."""
from __future__ import annotations

from typing import Any, Literal, TypedDict

OnLapse = Literal["retry", "hold"]
UnfinishedState = Literal["in_progress", "lapsed", "outcome_unknown", "reopened"]
ListedState = Literal[UnfinishedState, "completed"]


class _Dated(TypedDict):
    event: Literal["granted", "lapsed", "failed", "released", "resolved", "completed"]
    at: str
    attempt: int


class HistoryEvent(_Dated, total=False):
    holder: str
    traceId: str
    error: str
    outcome: Literal["done", "not_done"]
    by: str
    byName: str
    reason: str


class _Named(TypedDict):
    method: str
    actorId: str
    key: str
    state: Literal[ListedState, "absent"]
    entryId: str


class Entry(_Named, total=False):
    """An entry as Semel shows it. A miss has none of these members."""

    version: str
    fence: int
    attempt: int
    onLapse: OnLapse
    holder: str | None
    cause: Literal["lapsed", "failed"] | None
    error: str | None
    claimedAt: str
    leaseExpiresAt: str
    firstAt: str
    expiresAt: str | None
    resolution: dict[str, Any]
    replays: int
    lastReplayAt: str | None
    reopened: bool
    history: list[HistoryEvent]
    historyOmitted: int
    checkpoint: Any
    result: Any
    resultOmitted: bool


class ClaimCount(TypedDict):
    count: int
    oldestAgeMs: int | None


class ClaimGroup(ClaimCount):
    state: UnfinishedState
    method: str


class ClaimsSummary(TypedDict):
    states: dict[UnfinishedState, ClaimCount]
    groups: list[ClaimGroup]
    hasMore: bool


class ClaimsPage(TypedDict):
    claims: list[Entry]
    cursor: str | None
