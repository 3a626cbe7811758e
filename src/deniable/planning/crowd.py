"""`deniable plan --crowd`: the edits that give a survey file a shuffler, and what it becomes.

The edited file is resolved as any other is, so the plan's figures are the ones that it would get.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from deniable.device.domains.categories import Categories
from deniable.device.errors import InvalidValueError, listing, naming
from deniable.device.exact import MAX_EPSILON, checked_epsilon, whole_number
from deniable.device.rounds import CALENDAR
from deniable.device.shuffling import MAX_CROWD, Shuffler
from deniable.planning.plans import plan
from deniable.render.catalogue import key_of, plain, say
from deniable.render.tables import Printout, Table
from deniable.survey.loading import MAX_SURVEY_BYTES, PARQUET_MAGIC, survey_text
from deniable.survey.shuffled import DEFAULT_DELTA
from deniable.survey.source import survey_of
from deniable.survey.survey import Survey
from deniable.survey.syntax import parse_toml
from deniable.system import storage
from deniable.system.encodings import is_json_object


@dataclass(frozen=True)
class _Draft:
    """A survey file's keys once they go with a shuffler, and the edits that it took."""

    keys: dict[str, Any]
    shuffler: Shuffler
    edits: list[str]


def plan_crowd(
    subject: int | Path, crowd: int, epsilon: float | None, max_bits: int | None, **accuracy: Any
) -> Printout:
    """For one question of so many categories, or a survey file. `accuracy` goes to `plan`."""
    whole_number(crowd, "--crowd", 2, MAX_CROWD)
    if epsilon is not None:
        checked_epsilon(epsilon, "--epsilon")
    if isinstance(subject, int):
        draft = _of_flags(len(Categories(subject)), crowd, epsilon, max_bits)
    elif max_bits is None:
        draft = _of_file(subject, crowd, epsilon)
    else:
        raise InvalidValueError("--max-bits goes with --categories. A survey file has max_bits.")
    protects_more = "plan.edits.protect" in map(key_of, draft.edits)
    with naming("With a shuffler" + ", which takes no protect = false" * protects_more):
        survey = survey_of(draft.keys | {"shuffler": asdict(draft.shuffler)}, Survey)
    found = plan(survey, **accuracy)
    lines = ["[shuffler]", *(f"{key} = {_typed(x)}" for key, x in asdict(draft.shuffler).items())]
    document = found.to_dict()
    document["notes"] += plain([title := say("plan.edits.title"), *draft.edits, "\n".join(lines)])
    steps = [f"- {edit}" for edit in draft.edits] + [f"  {line}" for line in lines]
    tables = [*found.as_tables(), Table(title, notes=steps)]
    return Printout(document, found.as_rows(), tables)


def _of_flags(k: int, crowd: int, epsilon: float | None, max_bits: int | None) -> _Draft:
    if epsilon is None:
        raise InvalidValueError(
            "--crowd needs the epsilon that is to hold against the curator. Try --epsilon 1."
        )
    keys = {"id": "plan", "questions": {f"{k} categories": {"categories": k, "max_bits": max_bits}}}
    return _Draft(keys, Shuffler(epsilon, DEFAULT_DELTA, crowd), [say("plan.edits.add_alone")])


def _of_file(path: Path, crowd: int, epsilon: float | None) -> _Draft:
    survey, content = Survey.load(path), storage.read_bytes(path, MAX_SURVEY_BYTES)
    if not content or content.startswith(PARQUET_MAGIC) or is_json_object(content):
        raise InvalidValueError(
            "--crowd works out the probabilities anew. Give the survey's .toml file, and not a "
            "resolved survey, a report file or a pipe."
        )
    keys = parse_toml(survey_text(content))
    if own := survey.shuffler:
        shuffler = Shuffler(own.epsilon if epsilon is None else epsilon, own.delta, crowd)
        return _Draft(keys, shuffler, [say("plan.edits.replace")])
    if epsilon is None and survey.epsilon > MAX_EPSILON:
        raise InvalidValueError(
            f"A shuffler's epsilon is at most {MAX_EPSILON}, and this survey's is above that. "
            "Say which to try, as in --epsilon 1."
        )
    edits = [*_clear_survey(keys, survey), *_clear_questions(keys["questions"], survey)]
    typed = round(survey.epsilon, 6) if epsilon is None else epsilon  # Laws cost a little less.
    return _Draft(keys, Shuffler(typed, DEFAULT_DELTA, crowd), [*edits, say("plan.edits.add")])


def _clear_survey(keys: dict[str, Any], survey: Survey) -> Iterator[str]:
    """Change the keys that a shuffler refuses, and say so."""
    refused = ["epsilon", *["ask"] * (survey.ask == "one")]
    if survey.collection.rounds not in (None, *CALENDAR):
        refused += ["rounds", "budget_per", "retain_days"]
        yield say("plan.edits.manual")
    elif survey.collection.rounds and survey.budget_per != "round":
        keys["budget_per"] = "round"
        yield say("plan.edits.per_round")
    if removed := [key for key in refused if keys.pop(key, None) is not None]:
        yield say("plan.edits.top", keys=", ".join(removed))


def _clear_questions(questions: dict[str, dict[str, Any]], survey: Survey) -> Iterator[str]:
    for key in ("epsilon", "permanent_epsilon", "protect"):
        holders = [name for name, keys in questions.items() if keys.pop(key, True) is not True]
        if holders:
            yield say(f"plan.edits.{key}", questions=listing(holders, len(holders)))
    # Every earlier answer is now protected, so a follow-up may refuse nothing.
    follow_ups = {
        name: (question.bins or question.spec.domain).describe()
        for name, question in survey.questions.items()
        if question.show_if
    }
    for key in ("clip", "truncate"):
        if strict := [name for name, declared in follow_ups.items() if declared.get(key) is False]:
            for name in strict:
                questions[name][key] = True
            yield say("plan.edits.follow_ups", setting=key, questions=listing(strict, len(strict)))


def _typed(value: float) -> str:
    return repr(value).removesuffix(".0").replace("e-0", "e-")
