"""Randomizing and sending the rounds that an app's journal has ended."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .client import Client
from .drawing import sendable
from .journal import ENDED, RANDOMIZED, SETTLED, Folder, Journal
from .rounds import name_of_round
from .state import State
from .survey import Survey


class Reporter(Client):
    """A client that takes nothing from the network, and always has a report to give."""

    def __init__(self, pinned: str, folder: Folder) -> None:
        settings = json.loads(pinned)
        self.survey = Survey.from_document(settings["survey"])
        self._folder = folder
        folder.check_whole()
        super().__init__(
            settings["url"],
            state_dir=os.path.dirname(folder.path),
            survey=self.survey,
            max_epsilon=math.inf,  # The app chose this survey.
            allow_unprotected=self.survey.units,
            allow_per_round=True,
            trust_shuffler=True,  # And this link.
            lifetime_budget=settings["lifetime_budget"] or math.inf,
        )
        self.origin = self._link.origin
        self.central_epsilon = self._limits.central_epsilon(self.survey)

    def report(self) -> bool:
        """Whether all was delivered. A kill at any point leaves the rest to the next call."""
        with Journal(self._folder) as journal:
            ended = {round: journal.values(round) for round in journal.rounds_at(ENDED)}
        self._folder.mark("in-use")
        for round, values in ended.items():
            self._randomize(round, values)
            with Journal(self._folder) as journal:
                journal.advance(round, RANDOMIZED)
        with Journal(self._folder) as journal:
            waiting = journal.rounds_at(RANDOMIZED)
        if self._folder.has("refused"):
            return False
        receipt = self.flush()
        with Journal(self._folder) as journal:
            for round in () if receipt.queued else waiting:
                journal.advance(round, SETTLED)
        return receipt.status == "sent"

    def queued(self) -> int:
        with self._state.locked() as records:
            return len(records.queue())

    def last_refusal(self) -> str:
        with self._state.locked() as records:
            return records.last_reason(self._name)

    def _randomize(self, round: int, values: Mapping[str, Any]) -> None:
        name = name_of_round(str(self.survey.collection.rounds), round)
        # Under this lock, the first of any number of processes draws, and the others find its row.
        with self._state.locked() as records:
            if records.find(self._name, name) is None and not self._folder.has("refused"):
                answers = sendable(self.survey, values)
                records.add(self._draw(self.survey, name, answers, never_silent=True))


def report_quietly(pinned: str, path: str) -> None:
    """No one waits for this. A later launch tries again, and `preview` meets the same error."""
    with suppress(Exception):
        Reporter(pinned, Folder(path)).report()


def erase(folder: Folder) -> None:
    """Forget recorded values and unsent reports. Memory and the rounds answered stay."""
    try:
        if folder.has_content("journal.sqlite3"):
            with Journal(folder, erasing=True) as journal:
                journal.erase()
    finally:
        if folder.has_content("state.sqlite3"):
            with State(Path(folder.path, "state.sqlite3")).locked() as records:
                records.erase_queue()
