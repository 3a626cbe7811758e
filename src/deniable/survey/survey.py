"""The public survey."""

import json
from typing import Any

from deniable.device.memory import Memory
from deniable.render.epsilon import epsilon_text
from deniable.survey.loading import load_survey
from deniable.survey.resolved import ResolvedSurvey
from deniable.survey.responses import SurveyReports, randomize_table
from deniable.system import storage


class Survey(ResolvedSurvey):
    """Questions and their resolved mechanisms. Get one from `Survey.load`."""

    def __repr__(self) -> str:
        questions, epsilon = ", ".join(self.questions), epsilon_text(self.epsilon, 6)
        if self.shuffler:
            epsilon += f" (local), {epsilon_text(self.shuffler.epsilon, 6)} (central)"
        return f"<Survey {self.id!r}: {questions}; epsilon={epsilon}>"

    @staticmethod
    def load(path: storage.PathLike) -> "Survey":
        """Read a survey file, a resolved survey, or the survey that a report file carries."""
        return load_survey(path, Survey)

    def randomize(
        self,
        table: Any,
        *,
        memory: Memory | None = None,
        respondents: Any = None,
        round: Any = None,
        insecure_seed: int | None = None,
    ) -> SurveyReports:
        """One submission for each row of a DataFrame, an Arrow table or a dict of columns.

        `memory`, `respondents` and `round` are for repeated questions, as in `Repeated.randomize`.
        A survey with a budget for each round needs only `round`. With a shuffler, the reports come
        mixed, each unit's in its own random order, so a row is not a person.
        """
        return randomize_table(
            self, table, insecure_seed, memory=memory, respondents=respondents, round=round
        )

    def save(self, path: storage.PathLike) -> None:
        """Write the resolved survey as JSON, which means the same in every later release."""
        storage.write_text(path, json.dumps(self.document(), ensure_ascii=False, indent=2) + "\n")
