"""What came of one call, whether or not Semel got to answer it."""
from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from ._errors import SemelError, class_for

# It leaves out the entry's `error`, which may quote anything.
HOW_TO_SETTLE = (
    "An earlier attempt {}, and may have taken effect. Find it with `semel claims list` and "
    "settle it with `semel claims resolve`, or give the job a check that can tell."
)


@dataclass(slots=True)
class Answer:
    status: int  # 0 if none came.
    data: Any = None
    code: str = ""
    error: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    request_id: str | None = None
    retry_after: float = 0

    @property
    def succeeded(self) -> bool:
        return not self.code

    @property
    def state(self) -> Any:
        return self.data.get("state") if isinstance(self.data, dict) else None

    @property
    def is_transient(self) -> bool:
        """Whether the same call may fare better. It may also have taken effect."""
        return self.code in ("unavailable", "database_rolled_back", "rate_limited")

    def as_error(self) -> SemelError:
        issues = (f"{each['path']}: {each['message']}" for each in self.details.get("issues", ()))
        message = " ".join(issues) or self.error or "Semel's answer is odd."
        if self.code == "outcome_unknown":
            has_failed = self.details.get("cause") == "failed"
            message = HOW_TO_SETTLE.format("failed" if has_failed else "went silent")
        return class_for(self.code)(
            message,
            code=self.code,
            status=self.status or None,
            details=self.details,
            request_id=self.request_id,
        )

    def data_or_raise(self) -> Any:
        if not self.succeeded:
            raise self.as_error()
        return self.data


def lost(reason: str) -> Answer:
    return Answer(0, code="unavailable", error=f"Semel did not answer ({reason}).")


def _foreign(status: int) -> Answer:
    error = f"Something other than Semel answered, with HTTP status {status}."
    code = "unavailable" if status >= 500 else None
    code = {408: "unavailable", 413: "too_large", 429: "rate_limited"}.get(status, code)
    return Answer(status, None, code or "bad_answer", error if code else f"{error} Check the url.")


def answer_of(status: int, body: Any) -> Answer:
    """A proxy on the way may have written the body."""
    if not isinstance(body, dict):
        return _foreign(status)
    if status < 300:
        return Answer(status, body["data"]) if "data" in body else _foreign(status)
    meta = body.get("meta")
    if not isinstance(meta, dict) or not meta.get("errorCode"):
        return _foreign(status)
    details = body.get("details") or {}
    return Answer(status, None, meta["errorCode"], body["error"], details, meta.get("requestId"))


def read_answer(status: int, text: bytes) -> Answer:
    try:
        return answer_of(status, json.loads(text))
    except ValueError:
        return _foreign(status)
