"""From a formula, a table and designs to a model's structure and its sample."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from deniable.analysis.answers import Answers, as_answered, is_reported, read_answers
from deniable.analysis.data import Data, number_in, title
from deniable.analysis.formulas import Formula, Terms
from deniable.analysis.misfit import misfit_notes
from deniable.analysis.models.outcomes import Amounts, Number, Outcome, Scale, YesNo
from deniable.analysis.models.outside import varies
from deniable.analysis.models.structure import Structure
from deniable.analysis.sample import Sample, draw_sample
from deniable.device.errors import DeniableError, InvalidValueError, listing
from deniable.render.catalogue import say
from deniable.render.labels import label_text

_MOST_TRAITS = 4  # The work doubles with each.


def read_model(
    kind: str,
    formula: Formula,
    table: Data,
    design: Any,
    sampling: tuple[Any, Any, Any],
    prevalence_model: str | None,
    groups: Any,
    cov: str,
) -> tuple[Structure, Sample, list[str]]:
    """`sampling` is weights, strata and clusters. Also returns the notes."""
    if len(formula.traits) > _MOST_TRAITS:
        raise InvalidValueError(f"A model takes up to {_MOST_TRAITS} true() terms. Remove some.")
    if prevalence_model is not None and not formula.traits:
        raise InvalidValueError("prevalence_model is for a true() term. Add one, or leave it out.")
    own_formulas = {name: formula.of_trait(name, prevalence_model) for name in formula.traits}
    formulas, name = [formula, *own_formulas.values()], formula.answer
    designs = _designs(kind, formulas, table, design)
    question, labels = _question(kind, table, name, designs)
    traits = {
        term: read_answers(table, column, designs.get(column))
        for term, column in formula.traits.items()
    }
    variables = pd.concat([each.variables(table) for each in formulas], axis=1)
    variables = variables.loc[:, ~variables.columns.duplicated()]
    if any(name in each.sources for each in formulas):
        raise InvalidValueError(f"{name!r} is on both sides of the formula. Remove one.")
    present = {
        key: cells.notna().to_numpy() for key, cells in variables.items() if key not in traits
    }
    if groups is not None:
        factor = table.groups(groups, "groups", order=str)
        present[title(groups, "groups")] = factor.codes >= 0
    sample = draw_sample(table, [question, *traits.values()], *sampling, also=present)
    rows, notes = sample.rows, list(sample.notes)
    if kind != "ols" and name not in designs:
        notes.append(say("regression.direct", column=name))

    def checked(answers: Answers, is_yes_no: bool = True) -> Answers:
        trait = answers.labels[answers.code_of()] if is_yes_no else None
        if is_yes_no and (len(answers.labels) > 2 or trait is not True):
            notes.append(say("regression.trait", trait=label_text(trait)))
        notes.extend(misfit_notes(answers := answers.take(rows), sample))
        return answers

    outcome: Outcome
    if isinstance(question, Amounts):
        outcome = Number(name, question.values[rows])
    elif kind == "ologit":
        outcome = Scale(checked(question, is_yes_no=False), labels, cov)
    else:
        outcome = YesNo(checked(question), groups is not None)
    variables = variables.iloc[rows]
    # patsy learns a term from the values that it is first shown.
    shown = variables.assign(**dict.fromkeys(traits, np.arange(len(rows)) % 2.0))
    terms, *others = (Terms(each, shown[each.columns]) for each in formulas)
    for each in (terms, *others):
        variables = variables.assign(
            **{k: v.array for k, v in each.variables.items() if k not in traits}
        )
    if isinstance(outcome, Scale) and isinstance(question, Answers):
        for code in outcome.outside:
            label, hidden = label_text(labels[code]), [t.take(rows) for t in traits.values()]
            known = np.column_stack([terms.matrix, *(t.scores(t.code_of()) for t in hidden)])
            notes.append(say("regression.apart", label=label))
            if varies(question.take(rows).scores(code), known):
                notes.append(say("regression.apart_varies", label=label))
                warnings.warn(notes[-1], stacklevel=4)
    codes = None if groups is None else factor.take(rows).codes
    if codes is not None and not 2 <= codes.max() + 1 < len(codes):
        raise InvalidValueError(
            "A random intercept needs at least two groups, and some with several rows. Check "
            f"that {title(groups, 'groups')!r} is the right column."
        )
    predictors = {
        term: (YesNo(checked(answers)), own)
        for (term, answers), own in zip(traits.items(), others, strict=True)
    }
    return Structure(outcome, terms, predictors, variables, codes), sample, notes


def _designs(kind: str, formulas: list[Formula], table: Data, design: Any) -> dict[str, Any]:
    """By column. `None` stands for the reports' own, and a direct answer is not listed."""
    answer, traits = formulas[0].answer, formulas[0].traits.values()
    if not isinstance(design, Mapping):
        if design is not None and (kind == "ols" or not all(is_reported(table, t) for t in traits)):
            raise InvalidValueError(
                f"Say which column the design is for, as in {{{next(iter(traits), 'column')!r}: "
                "design}. An outcome that is not listed was asked directly."
            )
        if design is not None or (kind != "ols" and not traits and table.reports is None):
            return {answer: design}
        if kind == "logit" and not traits:
            return {answer: None}
        design = {}

    def spelled(name: str) -> Any:
        with suppress(DeniableError):
            return table.find(name)
        return name

    given = {spelled(key): value for key, value in design.items()}
    for key in given:  # A misspelt outcome must not pass for a direct one.
        if not any(str(name).startswith(f"{key}.") for name in table.names):
            table.find(key)
    found = {}
    for name in {answer, *(source for each in formulas for source in each.sources)}:
        key = spelled(name) if spelled(name) in table.names else name.rpartition(".")[0]
        key = key if key in given else name.rpartition(".")[0]
        if key in given and name != answer and name not in traits:
            raise InvalidValueError(
                f"{name!r} has a design, so its answers are not true values. Write true({name})."
            )
        if key in given or is_reported(table, name):
            found[name] = given.get(key)
    if both := [c for each in formulas for c in each.columns if c in traits]:
        raise InvalidValueError(f"{both[0]!r} was randomized. Write true({both[0]}) throughout.")
    return found


def _question(
    kind: str, table: Data, name: str, designs: Mapping[str, Any]
) -> tuple[Answers | Amounts, Any]:
    """The outcome's column, and its labels."""
    design = designs.get(name, "direct")
    is_direct = isinstance(design, str) and design == "direct"
    if kind == "ols":
        if not (design is None or is_direct):
            raise InvalidValueError(
                f"ols needs an outcome that was asked directly, and {name!r} has a design. "
                "Use logit or ologit."
            )
        return Amounts(name, table.numbers(name, "answer")), ()
    if kind == "ologit" and is_direct:
        levels = table.levels(name, "answer")
        if not table.is_ordered(name) and None in [number_in(x, ".") for x in levels.labels]:
            raise InvalidValueError(
                f"The order of {listing(levels.labels)} is not known. Give {name!r} as numbers, "
                "or as a pandas Categorical."
            )
        levels = levels.take(slice(None))
        return as_answered(name, levels), levels.labels
    answers = read_answers(table, name, design)
    if kind == "logit":
        answers.code_of()
    return answers, answers.labels
