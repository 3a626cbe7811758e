"""What every worker of one collector or shuffler is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from deniable.collector.catalog import StoredSurvey
from deniable.collector.limits import RateLimit
from deniable.collector.metrics import Metrics


@dataclass(frozen=True)
class Service:
    """It is pickled to each worker. `rate_limit` and `metrics` stay shared between them."""

    location: str = field(repr=False)
    surveys: Mapping[str, StoredSurvey]
    token_hash: bytes = field(repr=False)
    public_url: str
    allowed_origins: tuple[str, ...]
    rate_limit: RateLimit
    metrics: Metrics
    role: Literal["collector", "shuffler"] = "collector"
    shuffler_hash: bytes = field(default=b"", repr=False)  # A collector's. No token has this one.
    least_crowd: int = 0  # A shuffler's own, beside the survey's.

    @property
    def owner(self) -> str:
        """Who holds the token."""
        return "curator" if self.role == "collector" else "operator"

    def link(self, survey_id: str) -> str:
        return f"{self.public_url}/s/{survey_id}"
