"""A respondent's device: it randomizes, keeps the report, and then sends it."""

import base64
import datetime
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .canonical import parse_json
from .database import PathLike
from .drawing import draw_reports
from .errors import InvalidValueError, MismatchError
from .journal import default_folder
from .limits import Limits, question_ids
from .link import parse_link
from .memory import OWNER, BudgetError, Cost, Memory, checked_limit, respondent_name
from .pinning import change, check_sealable, lacks_key, survey_to_pin
from .rounds import CALENDAR, name_of_round, round_at, round_start
from .sealing import binding, seal
from .state import ONLY_ROUND, UNKNOWN_ROUND, Records, State, Submission
from .survey import Survey
from .visit import Offer, Visit

_LONGEST_TIMEOUT = 86_400.0


@dataclass(frozen=True)
class Receipt:
    """What came of a call to `submit` or `flush`."""

    status: Literal["sent", "queued", "already-answered", "dropped"]
    reason: str = ""  # For any status but "sent".
    round: str | None = None
    queued: int = 0  # Submissions to this survey that still wait on the device.
    dropped: tuple[str, ...] = ()  # A reason for each queued submission that this call gave up on.


class Client:
    """One respondent's device, which protects them from the collector too.

    `url` is the link that `deniable serve` prints. A survey is refused if one submission costs
    more than `max_epsilon`, or if it has an unprotected question that `allow_unprotected` does not
    name. All submissions together never cost more than `lifetime_budget`, which by default is
    `max_epsilon` too. The first survey that is accepted, or the one given as `survey`, is the only
    one that is ever answered. A call spends at most `timeout` seconds on the network.

    A survey whose budget is per round needs `allow_per_round`, and then has no default lifetime
    budget. One with a shuffler is judged by its local epsilon, or by its central one if
    `trust_shuffler` says that the link's host is trusted to mix the reports.
    """

    def __init__(
        self,
        url: str,
        *,
        respondent: str | int | None = None,
        state_dir: PathLike | None = None,
        survey: Survey | PathLike | None = None,
        max_epsilon: float = 10,
        allow_unprotected: Iterable[str] = (),
        allow_per_round: bool = False,
        trust_shuffler: bool = False,
        lifetime_budget: float | None = None,
        timeout: float = 10,
    ) -> None:
        self._link = parse_link(url)
        self._respondent = respondent
        self._name = OWNER if respondent is None else respondent_name(respondent)
        self._timeout = min(checked_limit(timeout, "timeout"), _LONGEST_TIMEOUT)
        most = checked_limit(max_epsilon, "max_epsilon")
        budget = most if lifetime_budget is None else lifetime_budget
        allowed = question_ids(allow_unprotected)
        budget = checked_limit(budget, "lifetime_budget")
        self._limits = Limits(
            self._link.survey_id,
            most,
            budget,
            allowed,
            allow_per_round=allow_per_round is True,
            trust_shuffler=trust_shuffler is True,
            is_link_exposed=self._link.is_exposed,
        )
        if isinstance(survey, str | os.PathLike):
            survey = self.survey_at(survey)
        if not isinstance(survey, Survey | None):
            raise InvalidValueError(
                "survey must be a Survey, or the path of one that Survey.save wrote; "
                f"got a {type(survey).__name__}."
            )
        self._shipped = survey
        if self._shipped is not None:
            self._check(self._shipped)
        folder = Path(default_folder() if state_dir is None else state_dir, self._link.folder_name)
        self._state = State(folder / "state.sqlite3")
        self._memory = Memory(folder / "memory.sqlite3", lifetime_budget=budget)
        self._per_round_memory = self._memory
        if self._limits.allow_per_round and lifetime_budget is None:
            self._per_round_memory = Memory(self._memory.path, lifetime_budget=math.inf)

    def submit(self, answers: Mapping[str, Any]) -> Receipt:
        """Answer the current round, with a dict from question ids to answers.

        A bad answer or a refused survey raises. What the network does is in the receipt.
        """
        if not isinstance(answers, Mapping):
            raise InvalidValueError(
                "submit takes a dict from question ids to answers, such as "
                f'{{"occupation": "Sales"}}; got a {type(answers).__name__}.'
            )
        visit = Visit(self._link, self._state, self._timeout)
        with self._state.locked() as records:
            known = survey_to_pin(self._shipped, records, Offer())
        if known is None or lacks_key(known):
            visit.wait_out_pause()  # With nothing to queue under, waiting beats losing the answer.
        offer = visit.offer(known)
        # The pin is on disk before any answer is read. Otherwise a collector could try one list
        # of categories after another, and watch for the one that the answer fits.
        with self._state.locked() as records:
            survey = self._pinned(records, offer)
            round = ONLY_ROUND if survey is None else _current_round(records, survey, offer)
        if survey is None:
            cause = offer.refusal or visit.problem
            return Receipt("dropped", f"{cause} The survey is not known, so nothing was stored.")
        changed = change(survey, offer)
        with self._state.locked() as records:
            submission = records.find(self._name, round)
            is_repeat = submission is not None
            if submission is not None:
                records.requeue(submission, self._link.invitation)
            elif changed:
                raise MismatchError(
                    f"{changed} Nothing was drawn or sent. If the curator meant it, check the new "
                    "survey and pass it as survey=."
                )
            elif offer.refusal:
                return _unanswered(records, round, offer.refusal)
            elif lacks_key(survey):
                cause = f"{visit.problem} The survey's public_key is not known.".lstrip()
                return _unanswered(records, round, cause)
            else:
                try:
                    submission = self._draw(survey, round, answers)
                except BudgetError:
                    limit = f"the lifetime budget of {self._limits.lifetime_budget:g}"
                    return _unanswered(records, round, f"These answers would pass {limit}.")
                records.add(submission)
            visit.trim_queue(records, submission)
            taken = visit.take(records, records.current(submission))
        visit.deliver(taken)
        with self._state.locked() as records:
            submission, queued = records.current(submission), len(records.queue())
        status: Any = submission.status
        reason = visit.problem if status == "queued" else submission.reason
        if is_repeat:
            fate = "is still queued" if status == "queued" else f"was {status}"
            stands = f"Nothing new was drawn: the first answer stands, and {fate}."
            status, reason = "already-answered", " ".join(filter(None, [stands, reason, changed]))
        return Receipt(status, reason, _shown(submission.round), queued, tuple(visit.dropped))

    def flush(self) -> Receipt:
        """Send what is queued on this device for this survey.

        The status is "queued" if some remain, else "dropped" if any were refused, else "sent".
        """
        visit = Visit(self._link, self._state, self._timeout)
        with self._state.locked() as records:
            queue = records.queue()
            survey = (self._shipped or records.survey()) if queue else None
        if queue:
            visit.wait_out_pause()
        if survey is not None and survey.shuffler:
            visit.greet()  # What was queued offline must not reach the collector unmixed.
        if any(submission.round == UNKNOWN_ROUND for submission in queue):
            with self._state.locked() as records:
                survey = records.survey()
            offer = visit.offer(survey)
            with self._state.locked() as records:
                if survey is not None:
                    _current_round(records, survey, offer)
        visit.empty_queue()
        with self._state.locked() as records:
            queued, dropped = len(records.queue()), tuple(visit.dropped)
        if queued:
            return Receipt("queued", visit.problem, None, queued, dropped)
        return Receipt("dropped", dropped[0], None, 0, dropped) if dropped else Receipt("sent")

    def cost(self) -> Cost:
        """What this respondent has spent on this survey: for one report, and in all."""
        with self._state.locked() as records:
            survey = self._shipped or records.survey()
        return self._memory_for(survey).cost(self._respondent)

    @staticmethod
    def survey_at(path: PathLike) -> Survey:
        return Survey.from_document(parse_json(Path(path).read_bytes(), "resolved survey"))

    def __repr__(self) -> str:
        return f"<Client of {self._link.survey_id!r} at {self._link.origin}>"

    def _pinned(self, records: Records, offer: Offer) -> Survey | None:
        """The one survey that this device answers."""
        survey = survey_to_pin(self._shipped, records, offer)
        if survey is not None:
            self._check(survey)
            records.pin(survey)
        return survey

    def _check(self, survey: Survey) -> None:
        self._limits.check(survey)
        check_sealable(survey)

    def _memory_for(self, survey: Survey | None) -> Memory:
        """One file, under the budget that this kind of survey has."""
        return self._per_round_memory if survey and survey.budget_per == "round" else self._memory

    def _draw(
        self, survey: Survey, round: str, answers: Mapping[str, Any], never_silent: bool = False
    ) -> Submission:
        memory, central = self._memory_for(survey), self._limits.central_epsilon(survey)
        rows = draw_reports(survey, answers, memory, self._name, never_silent, central)
        if survey.shuffler:  # Once, here: only sealed bytes are stored, and a retry repeats them.
            rows = {
                name: seal(survey.public_key, binding(survey.fingerprint, name, round), row)
                for name, row in rows.items()
            }
        reports = {name: base64.b64encode(row).decode() for name, row in rows.items()}
        return Submission(
            os.urandom(16).hex(),
            self._name,
            round,
            survey.fingerprint,
            # The shuffler refuses any key but the one that all others use, so each names its own.
            json.dumps([reports, survey.public_key] if survey.shuffler else reports),
            self._link.invitation,
        )


def _current_round(records: Records, survey: Survey, offer: Offer) -> str:
    """The round to answer. The collector has only the say that the pinned survey gives it."""
    stated = offer.round if isinstance(offer.round, str) else ""
    if survey.collection.rounds == "manual":
        if re.fullmatch(r"[1-9][0-9]{0,8}", stated):
            records.learn_round(stated)
        return records.last_round()
    if (kind := survey.collection.rounds) in CALENDAR:
        today = _today().toordinal()
        before, now, after = (
            name_of_round(kind, round_at(kind, round_start(today + days))) for days in (-1, 0, 1)
        )
        return stated if stated in (before, after) else now  # At midnight, clocks may disagree.
    return ONLY_ROUND


def _today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def _unanswered(records: Records, round: str, cause: str) -> Receipt:
    reason = f"{cause} Nothing was stored or sent."
    return Receipt("dropped", reason, _shown(round), len(records.queue()))


def _shown(round: str) -> str | None:
    return None if round in (ONLY_ROUND, UNKNOWN_ROUND) else round
