"""The shuffler's requests to the collector, which it does not trust."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from deniable.collector.receiving import Part
from deniable.device import transport
from deniable.device.errors import DeniableError, InvalidValueError
from deniable.device.link import Link
from deniable.survey.survey import Survey

_SECONDS = 15
_PART_SECONDS = 120  # The last part is answered once the whole batch is counted.
_MOST_EDITIONS = 1000


class Unavailable(DeniableError):
    """The collector did not do what was asked, and may yet."""


@dataclass(frozen=True)
class Upstream:
    link: Link
    token: str = field(repr=False)

    def surveys(self) -> tuple[list[Survey], bool]:
        """Every edition, oldest first, and whether the collector calls the survey closed."""
        document = self._request("")
        newest = self._checked(document)
        listed = self._request("/batches", token=self.token).get("editions")
        numbers = {n for n in listed if type(n) is int} if isinstance(listed, list) else set()
        earlier = sorted(n for n in numbers if n < newest.edition)[-_MOST_EDITIONS:]
        surveys = [self._checked(self._request(f"?edition={number}")) for number in earlier]
        return [*surveys, newest], document.get("closed") is True

    def send(self, part: Part) -> int | None:
        """The number of the part to send next, or None once the batch is counted."""
        body = json.dumps(part.model_dump()).encode()
        reply = self._request("/batches", body, self.token, _PART_SECONDS)
        if reply.get("counted") is True:
            return None
        if type(wanted := reply.get("parts")) is int and part.number < wanted < part.parts:
            return wanted
        raise Unavailable("The collector did not keep a part, so the batch is sent again.")

    def _checked(self, document: dict[str, Any]) -> Survey:
        """Reading a survey works its central epsilon out again from the probabilities."""
        survey = Survey.from_document(document)
        if survey.shuffler is None:
            raise InvalidValueError(
                "This survey has no [shuffler], so people answer it at the collector. Its curator "
                "can add one, under a new id."
            )
        is_collector = document.get("served_by") != "shuffler"
        if survey.id != self.link.survey_id or not survey.public_key or not is_collector:
            raise InvalidValueError(
                "This is not a collector's link to that survey. Ask its curator for the link "
                "that `deniable serve` printed."
            )
        return survey

    def _request(
        self, route: str, body: bytes | None = None, token: str = "", seconds: float = _SECONDS
    ) -> dict[str, Any]:
        reply = transport.request(self.link, body, time.monotonic() + seconds, route, token)
        if reply.status == 401 and token:
            raise InvalidValueError(
                "The collector refuses DENIABLE_SHUFFLER_TOKEN. Set it to the one that the "
                "collector was started with, and start the shuffler again."
            )
        if reply.status != 200 or not reply.document:
            raise Unavailable(reply.problem)
        return reply.document
