"""The check that a design could have produced its answers.

Whatever the true answers are, and however they cluster, each person's noise is their own. So the
check rests on the noise alone, and holds for any sample.
"""

import itertools
import warnings
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from deniable.analysis.answers import Answers, Flags
from deniable.analysis.sample import Sample
from deniable.bulk.groups import Factor, group_text
from deniable.designs import exposure_notes
from deniable.estimation.intervals import Floats
from deniable.estimation.misfit import chance_of_sum, chance_outside, is_misfit
from deniable.render.catalogue import say
from deniable.render.labels import label_text

_MOST_NAMED = 5  # One wrong design would otherwise be said of every group.


def misfit_notes(
    answers: Answers, sample: Sample, by: str = "", groups: Factor | None = None
) -> list[str]:
    """Warn of rates that no true answers would give, in all rows or in a group. Returns notes."""
    domains = {"": np.arange(len(sample.rows))}
    if groups is not None:
        for code, label in enumerate(groups.labels):
            where = say("analysis.where", by=by, group=group_text(label))
            domains[where] = np.flatnonzero(groups.codes == code)
    doubts = list(_joint_doubts(answers))
    problems = list(itertools.islice(_impossible_rates(answers, sample, domains), _MOST_NAMED))
    for problem in problems or doubts:
        warnings.warn(problem, stacklevel=3)
    return [say("results.misfit"), *problems] if problems else doubts


def _is_yes_no(answers: Answers) -> bool:
    return len(answers.labels) == 2 and answers.categories.are_yes_no


def _joint_doubts(answers: Answers) -> Iterator[str]:
    """Several categories can each be possible, and yet not be so together."""
    if _is_yes_no(answers):
        return
    for arm, design in enumerate(answers.designs):
        rows = answers.arms.codes == arm
        counts = [answers.supports(code)[rows].sum() for code in range(len(answers.labels))]
        if doubt := design.decoder.doubt(np.array(counts), int(rows.sum())):
            yield doubt


def _impossible_rates(
    answers: Answers, sample: Sample, domains: Mapping[str, NDArray[np.intp]]
) -> Iterator[str]:
    codes = [answers.code_of()] if _is_yes_no(answers) else range(len(answers.labels))
    cells = [
        (where, arm, own)
        for where, rows in domains.items()
        for arm in range(len(answers.designs))
        if len(own := rows[answers.arms.codes[rows] == arm])
    ]
    for code in codes:
        supports = answers.supports(code)
        rates = [design.decoder.support_chances(code) for design in answers.designs]
        for where, arm, rows in cells:
            least, most = rates[arm].min(), rates[arm].max()
            checks = list(_checks(supports[rows], sample.weights[rows], least, most))
            chance, rate = min(checks)
            if is_misfit(chance * len(checks) * len(cells) * len(codes)):
                shown = {"rate": f"{rate:.1%}", "least": f"{least:.1%}", "most": f"{most:.1%}"}
                shown |= {"answer": answers.name, "category": label_text(answers.labels[code])}
                yield say("analysis.impossible", where=where, **shown)


def _checks(
    supports: Flags, weights: Floats, least: float, most: float
) -> Iterator[tuple[float, float]]:
    """The chance of a rate so far outside its range, and that rate: plain, and then weighted."""
    rate = float(supports.mean())
    is_inside = least <= rate <= most
    yield 1 if is_inside else chance_outside(supports.sum(), len(supports), least, most), rate
    if np.ptp(weights):
        parts = weights / weights.sum()
        rate = float(parts @ supports)
        edge = min(max(rate, least), most)
        variance = edge * (1 - edge) * float(parts @ parts)
        yield chance_of_sum(rate - edge, variance, parts.max()), rate


def design_notes(answers: Answers) -> list[str]:
    """What a reader must know of the designs themselves."""
    notes = [note for design in answers.mechanisms for note in exposure_notes(design)]
    if len(answers.designs) > 1:
        key = "analysis.arms_with_direct" if any(answers.are_direct) else "analysis.arms"
        notes.append(say(key, designs=len(answers.designs)))
    return notes
