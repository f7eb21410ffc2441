"""No message holds a key, a token, args or a result, so an error is safe to log."""
from __future__ import annotations

import traceback
from typing import Any

# Semel keeps less. A message can be as long as the response that it quotes.
LONGEST_DESCRIPTION = 1000


class SemelError(Exception):
    """`code` is the API's errorCode. `status` and `request_id` are None unless Semel answered."""

    code: str = "bad_answer"

    def __init__(
        self,
        message: str = "",
        *,
        code: str | None = None,
        status: int | None = None,
        details: dict[str, Any] | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.status = status
        self.details = details or {}
        self.request_id = request_id


class InProgress(SemelError):
    """Another caller still held the key when wait_ms ran out."""

    code = "in_progress"


class OutcomeUnknown(SemelError):
    """Nobody has said whether an earlier attempt took effect. `details` has `cause` and `error`."""

    code = "outcome_unknown"


class KeyReuse(SemelError):
    """The key was used before, with other args."""

    code = "key_reuse_different_args"


class Erased(SemelError):
    """The key was used, and its account has been erased since. Do not do the work again."""

    code = "erased"


class NotResolvable(SemelError):
    """The entry has changed since that version."""

    code = "not_resolvable"


class ValidationFailed(SemelError):
    """The call is wrong as it stands. If `once` raises this, the work has not run."""

    code = "validation_failed"


class Unauthorized(SemelError):
    """The token is unknown, revoked or expired."""

    code = "unauthorized"


class Forbidden(SemelError):
    """The token lacks the scope, the method or the actor."""

    code = "forbidden"


class RateLimited(SemelError):
    """The token was over its rate for all of timeout_ms."""

    code = "rate_limited"


class Unavailable(SemelError):
    """Semel could not be reached in time. If `once` raises this, the work has not run."""

    code = "unavailable"


class ResultOmitted(SemelError):
    """The work was done before, but its result could not be stored."""

    code = "result_omitted"


class ClaimLost(SemelError):
    """This attempt no longer holds the key. It is the reason of `claim.signal`."""

    code = "claim_lost"


_CLASSES = {each.code: each for each in SemelError.__subclasses__()}
_CLASSES["database_rolled_back"] = Unavailable


class ResultNotStored(SemelError):
    """The work has run, and Semel may not know. `code` says why, and `result` is the work's."""

    result: Any = None


class NothingHappened(Exception):
    """For the work to raise when it is sure that it had no effect. It frees the key."""

    code = "nothing_happened"
    _is_spent = False


def says_nothing_happened(error: BaseException) -> bool:
    """It speaks only for the job that raised it. One around that job may have done more."""
    if not isinstance(error, NothingHappened) or error._is_spent:
        return False
    error._is_spent = True
    return True


def describe(error: BaseException) -> str:
    """What work raised, for the entry's `error`."""
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    # Semel takes no NUL, and no half of a surrogate pair.
    return text[:LONGEST_DESCRIPTION].replace("\0", " ").encode(errors="replace").decode()


def class_for(code: str) -> type[SemelError]:
    return _CLASSES.get(code, SemelError)


def invalid(field: str, message: str) -> ValidationFailed:
    return ValidationFailed(f"{field}: {message}")
