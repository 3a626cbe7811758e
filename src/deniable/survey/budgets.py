"""Sharing a survey's budget among the units that state no cost of their own."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from deniable.device.accountant import Pile
from deniable.device.errors import InvalidValueError
from deniable.device.exact import MIN_EPSILON, checked_epsilon
from deniable.device.question import Question
from deniable.device.shuffling import Shuffler
from deniable.survey.question_types import QuestionType
from deniable.survey.shuffled import local_epsilons


def local_shares(
    epsilon: float, ask: str, sharing: Sequence[str], paying: Iterable[Question]
) -> dict[str, Fraction]:
    """What the `paying` questions leave, in equal parts, or all of it if only one is asked."""
    budget = checked_epsilon(epsilon)
    if sharing and ask == "all":
        budget = (budget - sum(Fraction(q.spec.epsilon) for q in paying)) / len(sharing)
    if budget < MIN_EPSILON:
        raise InvalidValueError(
            f"The survey's epsilon of {epsilon:g} leaves less than {MIN_EPSILON} for each "
            'question without one of its own. Raise it, lower the others, or use ask = "one".'
        )
    return dict.fromkeys(sharing, budget)


def shuffled_shares(
    shuffler: Shuffler, sizes: Mapping[str, int], paying: Iterable[Question]
) -> dict[str, Fraction]:
    """`sizes` are those of `local_epsilons`, by unit."""
    fixed = [Pile.of(question.spec) for question in paying]
    found = local_epsilons(shuffler, [*sizes.values()], fixed) if sizes else []
    return dict(zip(sizes, found, strict=True))


def refuse_own_epsilons(epsilon: float | None, requests: Mapping[str, QuestionType]) -> None:
    """Beside the shuffler's, a second epsilon would be read as the promise."""
    if epsilon is not None:
        raise InvalidValueError(
            "With [shuffler], the local epsilon is worked out from the shuffler's. Remove the "
            "epsilon at the top of the file."
        )
    for name, request in requests.items():
        for key in sorted({"epsilon", "permanent_epsilon"} & request.model_fields_set):
            raise InvalidValueError(
                f"question {name!r}: {key} does not go with [shuffler], whose epsilon covers "
                "every question. Remove one of them."
            )
