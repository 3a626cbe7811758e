"""From one person's answers to their reports. This is the only place where the two meet."""

from collections.abc import Mapping
from typing import Any

from .branching import is_shown
from .cells import plain
from .coins import Coins
from .errors import AnswerError, InvalidValueError, listing
from .exact import shown_epsilon
from .joint import cell_of
from .memory import Memory, Topic, open_ledger
from .question import Question
from .repeated import Repeated
from .survey import Survey

RANK_BYTES = 2  # Of a remembered unit's rank among the sorted ids.


def draw_reports(
    survey: Survey,
    answers: Mapping[str, Any],
    memory: Memory,
    respondent: str,
    never_silent: bool = False,
    central_epsilon: float | None = None,
) -> dict[str, bytes]:
    """A row for each unit that is asked, returned only once its cost is on disk.

    With `never_silent`, a unit that the budget cannot pay for is sent without its answer.
    A `central_epsilon` is charged once, in place of every unit's own.
    """
    if not set(answers) <= set(survey.questions):
        # The key is not quoted: a mixed-up dict could have an answer there.
        raise InvalidValueError(
            f"A key of the answers is not a question's id. Use {listing(survey.questions, 20)}."
        )
    # Every answer is checked first, so that an error cannot depend on what is asked.
    codes = {name: _code(q, answers.get(name)) for name, q in survey.questions.items()}
    for name, question in survey.questions.items():
        if not is_shown(question, survey.questions, codes):
            codes[name] = _code(question, None)
    nothing = sendable(survey, {}) if never_silent else {}
    blanks = {name: _code(survey.questions[name], answer) for name, answer in nothing.items()}
    coins, asked, rows = Coins(), list(survey.always_sent), {}
    with open_ledger(memory, [respondent]) as ledger:
        if ranked := sorted(survey.alternatives):
            rank = ledger.recall_one(asked_topic(survey), b"", coins.below(len(ranked)), RANK_BYTES)
            asked.append(ranked[rank])
        if central_epsilon:
            whole = _central_topic(survey, central_epsilon)
            if never_silent and not ledger.affords(whole):
                codes = blanks
            else:
                ledger.charge(whole, [0])
        for name in asked:
            unit = survey.units[name]
            spec, topic = unit.spec, question_topic(survey, unit)
            code = _unit_code(survey, unit, codes)
            blank = _unit_code(survey, unit, blanks) if never_silent else None
            if central_epsilon:
                report = spec.draw(code, coins)
            elif isinstance(spec, Repeated):
                report = spec.report(code, coins, ledger, topic.name, blank)
            elif never_silent and unit.protect and not ledger.affords(topic):
                report = spec.draw(blank, coins)
            else:
                report = spec.draw(code, coins)
                if unit.protect:
                    ledger.charge(topic, [0])
            rows[name] = report.to_bytes(spec.width, "little")
    return rows


def sendable(survey: Survey, values: Mapping[str, Any]) -> dict[str, Any]:
    """An answer to each question. A value that cannot be sent counts as not recorded."""
    answers: dict[str, Any] = {}
    for name, question in survey.questions.items():
        try:
            _code(question, value := values.get(name))
        except Exception:  # Whatever the cause, a report that stayed away would tell of the value.
            ticks_nothing = "missing" not in question.spec.domain.describe()
            value = () if ticks_nothing else None
        answers[name] = value
    return answers


def asked_topic(survey: Survey) -> Topic:
    """With ask = "one", a person keeps their unit, and so never pays for the others.

    The fingerprint does not cover the order of the questions, so a rank by id is what is kept.
    """
    return Topic(survey.id, f"{survey.fingerprint} question")


def question_topic(survey: Survey, question: Question) -> Topic:
    """What a report with fresh noise is charged to. A repeated question takes only its name."""
    spec = question.spec
    return Topic(f"{survey.id}/{question.id}", spec.fingerprint, spec.epsilon, spec.epsilon)


def _central_topic(survey: Survey, epsilon: float) -> Topic:
    name = f"{survey.id} (central epsilon; local {shown_epsilon(survey.epsilon)})"
    return Topic(name, survey.fingerprint, epsilon, epsilon)


def _unit_code(survey: Survey, unit: Question, codes: Mapping[str, Any]) -> Any:
    return cell_of(unit.members, survey.member_sizes, codes) if unit.members else codes[unit.id]


def _code(question: Question, answer: Any) -> Any:
    domain, answer = question.domain, plain(answer)
    try:
        # In a table, a blank may tick nothing. Here, a question without `missing` must be answered.
        return domain.code(None if answer is None else domain.interpret(answer))
    except AnswerError as error:
        unanswered = AnswerError(0, "is missing", "This question must be answered.")
        raise (unanswered if answer is None else error).about(question.id) from None
