"""One call's dealings with the collector, within one deadline."""

import logging
import time
from dataclasses import dataclass

from . import state, transport
from .errors import DeniableError, InvalidValueError
from .link import Link
from .state import Records, State, Submission
from .survey import FORMAT, Survey
from .transport import Reply

_log = logging.getLogger("deniable.client")
_CLAIM_SECONDS = 3.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Offer:
    """What the collector says about the survey. None of it is trusted."""

    survey: Survey | None = None
    round: object = None
    refusal: str = ""  # Why it takes no answers.


class Visit:
    """After the first failure it asks nothing more, and `problem` says what went wrong."""

    def __init__(self, link: Link, stored: State, seconds: float) -> None:
        self._link = link
        self._state = stored
        self._deadline = time.monotonic() + seconds
        self._patience = min(_CLAIM_SECONDS, seconds / 2)
        self.problem = ""
        self.dropped: list[str] = []

    def wait_out_pause(self) -> None:
        """Sleep through a back-off, if that leaves half of the time for the requests."""
        with self._state.locked() as records:
            pause = records.pause_left()
        if 0 < pause < (self._deadline - time.monotonic()) / 2:
            time.sleep(pause + 0.01)

    def offer(self) -> Offer:
        reply = self._request(None)
        if reply.is_refusal:
            return Offer(refusal=reply.problem)
        if reply.status != 200 or reply.document.get("format") != FORMAT:
            self.problem = reply.problem
            return Offer()
        try:
            survey = Survey.from_document(reply.document)
        except (DeniableError, ValueError, ArithmeticError, RecursionError) as error:
            raise InvalidValueError(f"The collector's survey cannot be used. {error}") from None
        refusal = "The survey is closed." if reply.document.get("closed") is True else ""
        return Offer(survey, reply.document.get("round"), refusal)

    def take(self, records: Records, submission: Submission | None = None) -> Submission | None:
        """Claim this submission, or else the next in the queue, if it can be sent now."""
        submission = submission or records.unclaimed(self._patience)
        if submission is not None and submission.round == state.UNKNOWN_ROUND:
            self.problem = self.problem or "The collector has not yet named the round."
        if submission is None or self.problem:
            return None
        records.claim(submission)
        return submission

    def deliver(self, taken: Submission | None) -> None:
        """Send what was taken, and then all of the queue that no other process is sending.

        Each goes alone, because a collector takes a batch whole or not at all, and a batch would
        tell it that the submissions belong together.
        """
        while taken is not None:
            reply = self._request(taken.body)
            with self._state.locked() as records:
                self._settle(records, taken, reply)
                taken = self.take(records)

    def empty_queue(self) -> None:
        """Deliver, and stay for what others are sending, in case they fail or were killed."""
        while not self.problem:
            with self._state.locked() as records:
                if not records.queue():
                    return
                taken = self.take(records)
            if taken is not None:
                self.deliver(taken)
            elif time.monotonic() < self._deadline:
                time.sleep(_POLL_SECONDS)
            else:
                self.problem = self.problem or "Another process is still sending the queue."

    def trim_queue(self, records: Records, spared: Submission) -> None:
        others = [entry for entry in records.queue() if entry.id != spared.id]
        for oldest in others[: max(len(others) + 1 - state.MAX_QUEUE, 0)]:
            self._drop(records, oldest, f"The queue is full, at {state.MAX_QUEUE:,} submissions.")

    def _settle(self, records: Records, submission: Submission, reply: Reply) -> None:
        records.release(submission)
        if reply.is_acknowledgement:
            records.settle(submission, "sent")
            records.end_back_off()
        elif not reply.is_refusal:
            self.problem = reply.problem
        elif records.current(submission).status != "sent":
            self._drop(records, submission, reply.problem)

    def _drop(self, records: Records, submission: Submission, reason: str) -> None:
        records.settle(submission, "dropped", reason)
        self.dropped.append(reason)
        _log.warning("A submission to %s was dropped. %s", self._link.survey_id, reason)

    def _request(self, body: bytes | None) -> Reply:
        with self._state.locked() as records:
            pause = records.pause_left()
        if pause:
            return Reply(
                failure=f"The collector is busy, and is left alone for {pause:.1f} s more."
            )
        reply = transport.request(self._link, body, self._deadline)
        if reply.is_busy:
            with self._state.locked() as records:
                records.back_off(reply.retry_after)
        return reply
