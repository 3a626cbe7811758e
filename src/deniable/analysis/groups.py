"""How common a trait is, overall or in each group, and whether the groups differ."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from deniable.analysis import figures
from deniable.analysis.answers import Answers, Flags, as_answered, read_answers
from deniable.analysis.association import describe_test
from deniable.analysis.data import Data, title
from deniable.analysis.figures import Figure, Labelled, Significance
from deniable.analysis.misfit import misfit_notes
from deniable.analysis.sample import Sample, draw_sample
from deniable.analysis.shares import Mean, Ratio
from deniable.bulk.groups import Factor, check_group_count, group_text
from deniable.designs import exposure_notes
from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import Computed
from deniable.estimation.intervals import check_confidence
from deniable.render import display
from deniable.render.catalogue import say
from deniable.render.display import warnings_first
from deniable.render.frames import of_one_type
from deniable.render.labels import escaped, shown_labels
from deniable.render.tables import Table
from deniable.system.extras import require


class Groups(Labelled[Estimate]):
    """An `Estimate` for each group. `test` asks if they differ, and `difference` by how much."""

    def __init__(
        self,
        estimates: Mapping[Any, Estimate],
        by: str,
        groups: Factor,
        answers: Answers,
        sample: Sample,
        notes: Sequence[str],
    ) -> None:
        super().__init__(estimates)
        self._by, self._groups, self._answers, self._sample = by, groups, answers, sample
        self._notes = notes
        self._first = next(iter(estimates.values()))

    @property
    def test(self) -> Significance | None:
        """The test that all groups have the same shares, or `None`, and `notes` say why."""
        return self._outcome[0]

    @property
    def notes(self) -> tuple[str, ...]:
        return self._outcome[1], *self._notes

    def difference(self, first: Any, second: Any, category: Any = None) -> Figure:
        """The share in the first group less that in the second. `category` defaults to yes."""
        code, confidence = self._answers.code_of(category), self._first.confidence
        domains = [self._groups.codes == self._place(label) for label in (first, second)]
        one, other = (_mean(self._answers, code, self._sample, d, confidence) for d in domains)
        if first == second:
            return Figure(0.0, 0.0, 0.0, 0.0)
        return Ratio(one, other, (0, 1, -1)).figure(least=-1)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each group and category."""
        labels = of_one_type(group_text(x) if isinstance(x, tuple) else x for x in self)
        frames = [estimate.to_pandas().assign(n=estimate.n) for estimate in self.values()]
        pandas = require("pandas", "analysis")
        return pandas.concat(frames, keys=labels, names=[self._by, "category"])

    def _place(self, label: Any) -> int:
        estimate = self[label]  # An unknown label is told the choices.
        return [each is estimate for each in self.values()].index(True)

    @cached_property
    def _outcome(self) -> tuple[Significance | None, str]:
        if len(self) < 2:
            return None, say("analysis.test.one_group")
        sample, groups = self._sample, self._groups
        if sample.is_simple or all(sample.degrees(groups.codes == i) for i in range(len(self))):
            members = as_answered(self._by, groups)
            return describe_test(say("analysis.test.no_difference"), self._answers, members, sample)
        return None, say("analysis.test.lonely_group")

    def as_tables(self) -> Sequence[Table]:
        only_yes = self._first.categories == (False, True)
        rows = [
            [
                escaped(group_text(label)),
                *([] if only_yes else shown_labels([row.category])),
                f"{estimate.n:,}",
                *figures.cells(Figure(row.share, row.standard_error, row.low, row.high)),
            ]
            for label, estimate in self.items()
            for row in ([estimate[True]] if only_yes else estimate)
        ]
        names = [self._by] if only_yes else [self._by, say("results.columns.category")]
        answers = self._answers
        subject = say("analysis.share_of_yes", answer=answers.name) if only_yes else answers.name
        basis = {"mechanism": answers.kind, "epsilon": answers.epsilon, "n": len(self._sample.rows)}
        header = [*names, "n", *figures.headings(self._first.confidence)]
        notes = [*self.notes, *[display.SIMULATED] * self._first.simulated]
        heading = f"{subject}: {display.summary(basis)}"
        return [warnings_first(Table(heading, header, rows, notes, left=range(len(names))))]


@overload
def prevalence(
    data: Any, answer: Any, design: Any = ..., *, by: None = ..., **sampling: Any
) -> Estimate: ...
@overload
def prevalence(
    data: Any, answer: Any, design: Any = ..., *, by: str | Sequence[Any], **sampling: Any
) -> Groups: ...
def prevalence(  # type: ignore[misc]
    data: Any,
    answer: Any,
    design: Any = None,
    *,
    by: Any = None,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    population: Any = None,
    confidence: float = 0.95,
) -> Estimate | Groups:
    """The share of people with the trait, as an `Estimate`; with `by`, one for each group.

    `design` is one design, or one for each row; a survey's reports carry their own. `weights`
    are sampling weights. `population` is the number of people that the sample was drawn from
    without replacement: in all, or in each stratum as a mapping or a column.
    """
    check_confidence(confidence)
    table = Data(data)
    answers = read_answers(table, answer, design)
    name, groups = ("", None) if by is None else _groups(table, by)
    grouped = None if groups is None else {name: groups.codes >= 0}
    sample = draw_sample(table, [answers], weights, strata, clusters, population, also=grouped)
    answers = answers.take(sample.rows)
    notes = [*sample.notes, *_design_notes(answers)]
    basis = Basis(0, 0, "", confidence=float(confidence), simulated=sample.simulated)
    if groups is None:
        notes += misfit_notes(answers, sample)
        if not sample.is_simple:
            notes.append(say("analysis.counts"))
        return _estimate(answers, sample, None, replace(basis, notes=(*notes,)))

    groups = groups.take(sample.rows)
    check_group_count(len(groups.labels))
    notes += misfit_notes(answers, sample, name, groups)
    estimates = {
        label: _estimate(answers, sample, groups.codes == code, basis)
        for code, label in enumerate(groups.labels)
    }
    return Groups(estimates, name, groups, answers, sample, notes)


def _groups(table: Data, by: Any) -> tuple[str, Factor]:
    """The groups of one column, or the combinations of several."""
    is_list = isinstance(by, list | tuple) and len(by) > 0
    if not is_list or (len(by) == table.rows and not all(name in table.names for name in by)):
        return title(by, "group"), table.groups(by, "by")
    if len(by) == 1:
        return _groups(table, str(by[0]))
    factors = [table.groups(str(name), "by") for name in by]
    codes = np.column_stack([factor.codes for factor in factors])
    combinations, places = np.unique(codes, axis=0, return_inverse=True)
    labels = [
        tuple(f.labels[code] if code >= 0 else None for f, code in zip(factors, row, strict=True))
        for row in combinations
    ]
    return ", ".join(map(str, by)), Factor(
        labels, np.where(codes.min(axis=1) < 0, -1, places.ravel())
    )


def _design_notes(answers: Answers) -> list[str]:
    notes = [note for design in answers.mechanisms for note in exposure_notes(design)]
    if len(answers.designs) > 1:
        direct = any(design.p - design.q == 1 for design in answers.designs)
        key = "analysis.arms_with_direct" if direct else "analysis.arms"
        notes.append(say(key, designs=len(answers.designs)))
    return notes


def _estimate(answers: Answers, sample: Sample, domain: Flags | None, basis: Basis) -> Estimate:
    own = answers if domain is None else answers.take(domain)
    design, codes = own.designs[0], range(len(own.labels))
    basis = replace(
        basis,
        n=len(own.arms.codes),
        epsilon=own.epsilon,
        mechanism=own.kind,
        type=design.spec.domain.kind,
    )
    if sample.is_simple and len(own.designs) == 1:
        return design.decoder.estimate(
            np.array([own.supports(code).sum() for code in codes]), basis
        )
    means = (_mean(answers, code, sample, domain, basis.confidence) for code in codes)
    evidence = Computed(*np.array([astuple(mean.as_share()) for mean in means]).T)
    return Estimate(replace(basis, interval="korn-graubard"), own.labels, evidence)


def _mean(
    answers: Answers, code: int, sample: Sample, domain: Flags | None, confidence: float
) -> Mean:
    own = answers if domain is None else answers.take(domain)
    return Mean(sample, answers.scores(code), own.score_range(code), confidence, domain)
