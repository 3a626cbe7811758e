"""A survey's settings for its collector."""

from dataclasses import dataclass

from .errors import InvalidValueError, one_of
from .exact import whole_number
from .rounds import CALENDAR


@dataclass(frozen=True)
class Collection:
    """How a collector runs the survey. None of it changes what a report means."""

    min_respondents: int = 20
    invitations: bool = False
    rounds: str | None = None  # Of the calendar, or "manual" for those that the curator opens.
    late_days: int = 7  # How long after its round ends a report is still taken.
    retain_days: int | None = None

    def __post_init__(self) -> None:
        whole_number(self.min_respondents, "min_respondents", 0)
        whole_number(self.late_days, "late_days", 0, 3650)
        if self.rounds is not None:
            one_of(self.rounds, "rounds", (*CALENDAR, "manual"))
        if self.retain_days is None:
            return
        if self.rounds is None:
            raise InvalidValueError('retain_days needs rounds, such as rounds = "daily".')
        if whole_number(self.retain_days, "retain_days", 0, 36500) < self.late_days:
            raise InvalidValueError(
                f"retain_days must be at least late_days ({self.late_days}), or a late retry "
                "would count twice. Raise retain_days or lower late_days."
            )
