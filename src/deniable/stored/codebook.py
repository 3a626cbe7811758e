"""What a researcher needs to know about each variable of an export, as plain text."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice

from deniable.bulk.scales import ends_on_scale
from deniable.device.errors import printable
from deniable.planning.explanation import explanation
from deniable.render.catalogue import say
from deniable.render.display import SIMULATED, mechanism_text
from deniable.render.epsilon import epsilon_text
from deniable.render.labels import label_text
from deniable.reports.data_files import DataFile
from deniable.reports.dataset import Dataset
from deniable.reports.variables import Form, Number
from deniable.results.shuffled import Shuffled
from deniable.survey.resolved import Question
from deniable.survey.survey import Survey

_WIDTH = 100


def codebook(dataset: Dataset, file: DataFile, name: str, rows: int) -> str:
    names = iter(file.naming.names(dataset.variables))
    parts = [*_introduction(dataset, name, rows)]
    for form in dataset.forms:
        parts += _unit(form, dataset.survey, [*islice(names, len(form.variables))], file)
    if dataset.carried:
        carried = zip(names, (variable.label for variable in dataset.carried), strict=True)
        parts += [_heading(say("exchange.codebook.carried")), _table(list(carried))]
    return "\n\n".join(parts) + "\n"


def _introduction(dataset: Dataset, name: str, rows: int) -> Iterator[str]:
    survey = dataset.survey
    facts = {"title": survey.title or survey.id, "id": survey.id, "fingerprint": survey.fingerprint}
    yield _heading(say("exchange.codebook.title", file=name), "=")
    if shuffled := Shuffled.of(survey, [rows]):
        yield _wrapped(say("shuffled.codebook", n=rows, **facts))
        yield _wrapped(say("results.warning", warning=say("shuffled.not_people")))
    else:
        yield _prose("survey", n=rows, **facts)
    if dataset.simulated:
        yield _wrapped(SIMULATED)
    if any(question.protect for question in survey.questions.values()):
        yield _prose("biased")
        if shuffled:
            yield _wrapped(" ".join([shuffled.note, *shuffled.cautions, say("shuffled.below")]))
        else:
            yield _prose("epsilon", epsilon=epsilon_text(survey.epsilon))
    if survey.alternatives:
        yield _prose("ask_one_unit" if survey.tables else "ask_one")
    if survey.tables:
        yield _prose("tables")
    if dataset.has_rounds:
        yield _prose("rounds")


def _unit(form: Form, survey: Survey, names: Sequence[str], file: DataFile) -> Iterator[str]:
    question = form.question
    yield _heading(": ".join(dict.fromkeys(filter(None, [question.id, question.text]))))
    yield _protection(question)
    if question.show_if:
        yield _prose("follow_up", **_branch(question))
    if question.members:
        yield _prose("table", members=", ".join(question.members))
    for member in (survey.questions[id] for id in question.members):
        if member.show_if:
            yield _prose("follow_up_member", id=member.id, **_branch(member))
    kind = "protected" if question.protect else "unprotected"
    yield _prose(f"forms.{form.name}.{kind}")
    if question.protect and question.categories and question.categories.missing is not None:
        yield _prose("noisy_missing", label=_missing_label(question))
    yield _table(_variables(form, names, file))
    if question.protect and form.chances():
        yield _prose("shares")
        yield _formula("share")
    if question.protect and isinstance(form, Number):
        yield from _mean(form, names)


def _branch(question: Question) -> dict[str, str]:
    return {"parents": ", ".join(question.show_if), "label": _missing_label(question)}


def _missing_label(question: Question) -> str:
    return label_text(question.label_of(question.spec.describe()["missing"]))


def _protection(question: Question) -> str:
    mechanism = question.mechanism
    if not question.protect:
        return _prose("unprotected")
    epsilon = epsilon_text(mechanism.epsilon)
    how = explanation(
        mechanism.to_dict(),
        report_bits=mechanism.report_bits,
        epsilon=epsilon,
        permanent_epsilon=epsilon_text(getattr(mechanism, "permanent_epsilon", None)),
    )
    name = mechanism_text(question.spec.name)
    return _prose("protected", mechanism=name, epsilon=epsilon, how=how)


def _variables(form: Form, names: Sequence[str], file: DataFile) -> list[Sequence[object]]:
    """A row for each value, and one for a variable that has no list of them."""
    found = form.chances() if form.question.protect else []
    chances = {
        (x.variable, x.value.code): [f"{float(x.p):.15g}", f"{float(x.q):.15g}"] for x in found
    }
    blank = ["", ""] if chances else []
    rows: list[Sequence[object]] = [["variable", "value", *["p", "q"][: len(blank)], "label"]]
    for place, (name, variable) in enumerate(zip(names, form.variables, strict=True)):
        if not variable.values:
            rows.append([name, "", *blank, variable.label])
        for value in variable.values[1:] if variable.stands_for else variable.values:
            own = chances.get((place, value.code), blank)
            rows.append([name, file.written(value), *own, variable.stands_for or value.label])
    return rows


def _mean(form: Number, names: Sequence[str]) -> Iterator[str]:
    domain, apart = form.question.spec.domain, len(names) > 1
    if domain.is_log:
        yield _prose("logarithm", x=names[0])
    yield _prose("mean_apart" if apart else "mean", x=names[0], marked=names[-1])
    middle = f"{sum(ends_on_scale(domain)) / 2:.15g}"
    yield _formula(f"{domain.scale}_apart" if apart else domain.scale, middle)


def _prose(key: str, **figures: object) -> str:
    return _wrapped(say(f"exchange.codebook.{key}", **figures))  # type: ignore[arg-type]


def _formula(key: str, middle: str = "") -> str:
    return textwrap.indent(say(f"exchange.formulas.{key}", middle=middle), "    ")


def _wrapped(text: str) -> str:
    return textwrap.fill(_line(text), _WIDTH, break_long_words=False, break_on_hyphens=False)


def _heading(text: str, rule: str = "-") -> str:
    return f"{_line(text)}\n{rule * min(len(text), _WIDTH)}"


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _line(text: str) -> str:
    return printable(" ".join(text.split()))
