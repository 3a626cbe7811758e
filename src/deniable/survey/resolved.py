"""The device's resolved survey, whose questions here also have a mechanism and a type."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from deniable.bulk.encoders import CategoryEncoder, Encoder
from deniable.device.errors import naming
from deniable.device.joint import Member
from deniable.device.question import Question as DeviceQuestion
from deniable.device.survey import Survey as DeviceSurvey
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.registry import mechanism_for
from deniable.survey.binning import BinsEncoder
from deniable.survey.question_types import QUESTION_TYPES, BinnedNumber, QuestionType, type_name


class Question(DeviceQuestion):
    """One question: its wording, where to find its answers, and how they are randomized."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "type", "number" if self.bins else type_name(self.spec, self.type))

    @property
    def sent_type(self) -> str:
        """The type that its reports and results have: a number with bins is a category."""
        return type_name(self.spec, self.type)

    @cached_property
    def mechanism(self) -> Mechanism:
        if isinstance(self.spec, Member):
            with naming(f"question {self.id!r}"):
                self.spec.refuse()
        return mechanism_for(self.spec)

    @cached_property
    def encoder(self) -> Encoder[Any]:
        """As the mechanism's, but it also knows labels and bins."""
        kind = CategoryEncoder if self.is_member else type(self.mechanism.encoder)
        return (BinsEncoder if self.bins else kind)(self.domain)

    @property
    def rules(self) -> type[QuestionType]:
        """Its entry in the registry of question types."""
        return BinnedNumber if self.bins else QUESTION_TYPES[self.type]


class ResolvedSurvey(DeviceSurvey):
    question_class = Question
    questions: Mapping[str, Question]
    tables: Mapping[str, Question]
    units: Mapping[str, Question]


S = TypeVar("S", bound=ResolvedSurvey)


def resolved_as(survey: S, stored: ResolvedSurvey) -> S:
    """The survey, with the stored mechanism for each unit whose request is unchanged."""

    def kept(new: Mapping[str, Question]) -> dict[str, Question]:
        return dict(new) | {
            name: replace(new[name], spec=old.spec)
            for name, old in stored.units.items()
            if name in new and not new[name].is_member
            if old.request and new[name].request == old.request
        }

    return replace(survey, questions=kept(survey.questions), tables=kept(survey.tables))
