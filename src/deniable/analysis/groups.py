"""How common a trait is, overall or in each group, and whether the groups differ."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from deniable.analysis import figures, ratios
from deniable.analysis.answered import Answered, among_answered
from deniable.analysis.answers import Answers, Flags, read_answers
from deniable.analysis.comparing import compared, describe_groups, read_groups
from deniable.analysis.data import Data
from deniable.analysis.figures import Figure, Labelled, Reported
from deniable.analysis.misfit import design_notes, misfit_notes
from deniable.analysis.sample import Sample, draw_sample
from deniable.analysis.shares import Ratio, share_mean
from deniable.bulk.groups import Factor, check_group_count, group_text
from deniable.estimation.base import Basis
from deniable.estimation.estimate import Estimate
from deniable.estimation.evidence import Computed
from deniable.estimation.intervals import check_confidence
from deniable.estimation.significance import Significance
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
        among: Answered | None,
        notes: Sequence[str],
    ) -> None:
        super().__init__(estimates)
        self._by, self._groups, self._answers, self._sample = by, groups, answers, sample
        self._among, self._notes = among, notes
        self._first = next(iter(estimates.values()))

    @property
    def test(self) -> Significance | None:
        """The test that all groups have the same shares, or `None`, and `notes` say why."""
        return self._outcome[0]

    @property
    def notes(self) -> tuple[str, ...]:
        return self._outcome[1], *self._notes

    def difference(self, first: Any, second: Any, category: Any = None) -> Reported:
        """The share in the first group less that in the second, with its `p_value`.

        `category` defaults to yes.
        """
        answers, sample, among = self._answers, self._sample, self._among
        code = answers.code_of(category)
        self._first[answers.labels[code]]  # One that was left out is told the choices.
        domains = [self._groups.codes == self.place(label) for label in (first, second)]

        def at(confidence: float) -> Figure:
            if among is None:
                one, other = (share_mean(answers, code, sample, d, confidence) for d in domains)
                return Ratio(one, other, (0, 1, -1)).figure(least=-1)
            shares = (among.share(code, among.skipped(d, confidence)) for d in domains)
            found = ratios.difference(sample, *shares)
            low, high = np.clip([found.low, found.high], -1, 1).tolist()
            return replace(found, low=low, high=high)

        return compared(at, self._first.confidence, domains)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each group and category."""
        labels = of_one_type(group_text(x) if isinstance(x, tuple) else x for x in self)
        frames = [estimate.to_pandas().assign(n=estimate.n) for estimate in self.values()]
        pandas = require("pandas", "analysis")
        return pandas.concat(frames, keys=labels, names=[self._by, "category"])

    @cached_property
    def _outcome(self) -> tuple[Significance | None, str]:
        among, answers = self._among, self._answers
        tested = answers if among is None else (answers.name, among.residuals())
        return describe_groups(tested, self._by, self._groups, self._sample)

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
    answered: bool = False,
    weights: Any = None,
    strata: Any = None,
    clusters: Any = None,
    population: Any = None,
    confidence: float = 0.95,
) -> Estimate | Groups:
    """The share of people with the trait, as an `Estimate`; with `by`, one for each group.

    `design` is one design, or one for each row; a survey's reports carry their own. `weights`
    are sampling weights. `population` is the number of people that the sample was drawn from
    without replacement: in all, or in each stratum as a mapping or a column. `answered` leaves
    out the question's `missing` category, and gives the shares among everyone else.
    """
    check_confidence(confidence)
    table = Data(data)
    answers = read_answers(table, answer, design)
    name, groups = ("", None) if by is None else read_groups(table, by)
    grouped = None if groups is None else {name: groups.codes >= 0}
    sample = draw_sample(table, [answers], weights, strata, clusters, population, also=grouped)
    answers = answers.take(sample.rows)
    notes = [*sample.notes, *design_notes(answers)]
    if among := among_answered(answers, sample) if answered else None:
        notes.append(_answered_note(among, confidence))
    basis = Basis(0, 0, "", confidence=float(confidence), simulated=sample.simulated)
    if groups is None:
        notes += misfit_notes(answers, sample)
        if not sample.is_simple:
            notes.append(say("analysis.counts"))
        return _estimate(answers, sample, among, None, replace(basis, notes=(*notes,)))

    groups = groups.take(sample.rows)
    check_group_count(len(groups.labels))
    notes += misfit_notes(answers, sample, name, groups)
    estimates = {
        label: _estimate(answers, sample, among, groups.codes == code, basis)
        for code, label in enumerate(groups.labels)
    }
    return Groups(estimates, name, groups, answers, sample, among, notes)


def _estimate(
    answers: Answers, sample: Sample, among: Answered | None, domain: Flags | None, basis: Basis
) -> Estimate:
    own = answers if domain is None else answers.take(domain)
    design, codes = own.designs[0], range(len(own.labels))
    basis = replace(
        basis,
        n=len(own.arms.codes),
        epsilon=own.epsilon,
        mechanism=own.kind,
        type=design.spec.domain.kind,
    )
    labels, interval = own.labels, "korn-graubard"
    if among is not None:
        skipped = among.skipped(domain, basis.confidence)
        found = [among.share(code, skipped).figure for code in among.codes]
        labels, interval = [labels[code] for code in among.codes], "fieller"
    elif sample.is_simple and len(own.designs) == 1:
        counts = np.array([own.supports(code).sum() for code in codes])
        return design.decoder.estimate(counts, basis)
    else:
        found = [share_mean(answers, c, sample, domain, basis.confidence).as_share() for c in codes]
    evidence = Computed(*np.array(list(map(astuple, found))).T)
    return Estimate(replace(basis, interval=interval), labels, evidence)


def _answered_note(among: Answered, confidence: float) -> str:
    label, skipped = among.answers.labels[among.missing], among.skipped(None, confidence).value
    return say("analysis.answered", label=label, share=f"{min(max(1 - skipped, 0), 1):.0%}")
