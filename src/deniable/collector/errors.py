"""Why a request fails, and a log that says so without quoting the request."""

import logging
import traceback

from deniable.device.errors import DeniableError

# Clients act on these codes, so they never change. docs/collector.md explains each.
STATUSES = {
    "malformed_json": 400,
    "unauthorized": 401,
    "invitation_required": 403,
    "unknown_invitation": 403,
    "invitation_used": 403,
    "shuffler_only": 403,
    "not_found": 404,
    "unknown_survey": 404,
    "unknown_round": 404,
    "method_not_allowed": 405,
    "wrong_fingerprint": 409,
    "wrong_round": 409,
    "withheld": 409,
    "no_invitations": 409,
    "no_manual_rounds": 409,
    "copied_report": 409,
    "crowd_too_small": 409,
    "already_released": 409,
    "wrong_key": 409,
    "survey_closed": 410,
    "round_closed": 410,
    "body_too_large": 413,
    "batch_too_large": 413,
    "invalid_request": 422,
    "impossible_report": 422,
    "rate_limited": 429,
    "internal_error": 500,
    "database_unavailable": 503,
    "overloaded": 503,
}

log = logging.getLogger("deniable.collector")


class Refusal(DeniableError):
    """A request that the collector will not carry out. The message goes only to its sender."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.code, self.headers = code, headers


class StorageError(DeniableError):
    """The database failed. `reason` is the kind of failure, and never holds data."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The database cannot be used: {reason}.")
        self.reason = reason


def log_failure(error: BaseException) -> None:
    """Log the type and the place of a bug. Its message could quote the request."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("Internal error: %s\n%s", type(error).__name__, frames.rstrip())
