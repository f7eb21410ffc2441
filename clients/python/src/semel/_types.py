"""What Semel answers, under the API's own names."""
from __future__ import annotations

from typing import Any, Literal, TypedDict

OnLapse = Literal["retry", "hold"]
ListedState = Literal["in_progress", "lapsed", "outcome_unknown", "completed"]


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
    checkpoint: Any
    result: Any
    resultOmitted: bool


class ClaimsPage(TypedDict):
    claims: list[Entry]
    cursor: str | None
