"""One call's dealings with the collector, within one deadline."""

import json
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
_BATCH_BYTES = 1 << 18  # Well within what a proxy takes by default.


@dataclass(frozen=True)
class Offer:
    """What the collector says about the survey. None of it is trusted."""

    survey: Survey | None = None
    round: object = None
    refusal: str = ""  # Why it takes no answers.
    public_key: str = ""


class Visit:
    """After the first failure it asks nothing more, and `problem` says what went wrong."""

    def __init__(self, link: Link, stored: State, seconds: float) -> None:
        self._link = link
        self._state = stored
        self._deadline = time.monotonic() + seconds
        self._patience = min(_CLAIM_SECONDS, seconds / 2)
        self._singly = False
        self.problem = ""
        self.dropped: list[str] = []

    def wait_out_pause(self) -> None:
        """Sleep through a back-off, if that leaves half of the time for the requests."""
        with self._state.locked() as records:
            pause = records.pause_left()
        if 0 < pause < (self._deadline - time.monotonic()) / 2:
            time.sleep(pause + 0.01)

    def greet(self) -> Reply:
        """Get the survey, and refuse the collector's own link where reports must be mixed."""
        reply = self._request(None)
        if reply.status != 200 or reply.document.get("format") != FORMAT:
            self.problem = "" if reply.is_refusal else reply.problem
        elif reply.document.get("served_by") == "collector":
            raise InvalidValueError(
                "This is the collector's link, and the survey's reports must go through its "
                "shuffler. Nothing was sent. Use the shuffler's link."
            )
        return reply

    def offer(self, known: Survey | None = None) -> Offer:
        """An edition later than the known one is not read, since it would not be answered."""
        reply = self.greet()
        if reply.is_refusal:
            return Offer(refusal=reply.problem)
        if self.problem:
            return Offer()
        refusal = "The survey is closed." if reply.document.get("closed") is True else ""
        edition, key = reply.document.get("edition"), str(reply.document.get("public_key", ""))
        if known is not None and type(edition) is int and edition > known.edition:
            return Offer(None, reply.document.get("round"), refusal, key)
        try:
            survey = Survey.from_document(reply.document)
        except (DeniableError, ValueError, ArithmeticError, RecursionError) as error:
            raise InvalidValueError(f"The collector's survey cannot be used. {error}") from None
        return Offer(survey, reply.document.get("round"), refusal, key)

    def take(self, records: Records, submission: Submission | None = None) -> list[Submission]:
        """Claim this submission, or else the next in the queue, with all that may go beside it.

        A request tells the collector that its submissions belong together, so it is only ever one
        respondent's.
        """
        submission = submission or records.unclaimed(self._patience)
        if submission is not None and submission.round == state.UNKNOWN_ROUND:
            self.problem = self.problem or "The collector has not yet named the round."
        if submission is None or self.problem:
            return []
        room = 0 if self._singly else _BATCH_BYTES // len(json.dumps(submission.entry))
        taken = [submission, *records.companions(submission)[:room]]
        for each in taken:
            records.claim(each)
        return taken

    def deliver(self, taken: list[Submission]) -> None:
        """Send what was taken, and then all of the queue that no other process is sending."""
        while taken:
            entries = [submission.entry for submission in taken]
            body = {"fingerprint": taken[0].fingerprint, "submissions": entries}
            reply = self._request(json.dumps(body).encode())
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
            if taken:
                self.deliver(taken)
            elif time.monotonic() < self._deadline:
                time.sleep(_POLL_SECONDS)
            else:
                self.problem = self.problem or "Another process is still sending the queue."

    def trim_queue(self, records: Records, spared: Submission) -> None:
        others = [entry for entry in records.queue() if entry.id != spared.id]
        for oldest in others[: max(len(others) + 1 - state.MAX_QUEUE, 0)]:
            self._drop(records, oldest, f"The queue is full, at {state.MAX_QUEUE:,} submissions.")

    def _settle(self, records: Records, taken: list[Submission], reply: Reply) -> None:
        for submission in taken:
            records.release(submission)
        if reply.acknowledges(len(taken)):
            for submission in taken:
                records.settle(submission, "sent")
            records.end_back_off()
        elif len(taken) > 1 and (reply.is_refusal or reply.status == 413):
            self._singly = True  # A batch is refused whole, perhaps for one round that is too old.
        elif not reply.is_refusal:
            self.problem = reply.problem
        elif records.current(taken[0]).status != "sent":
            self._drop(records, taken[0], reply.problem)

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
