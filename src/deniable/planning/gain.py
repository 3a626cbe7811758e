"""What a shuffler gains over a purely local survey of the same epsilon."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import geometric_mean

from deniable.bulk.scales import ends_on_scale
from deniable.device.domains.numbers import Range
from deniable.device.errors import InvalidValueError
from deniable.device.exact import MAX_EPSILON
from deniable.device.repeated import Repeated
from deniable.device.shuffling import MAX_CROWD, Shuffler
from deniable.planning.asking import request_of, with_laws
from deniable.planning.expected import Variance, variances
from deniable.planning.margins import z_of
from deniable.render.catalogue import say
from deniable.survey.joint import table_law
from deniable.survey.resolved import Question
from deniable.survey.shuffled import rough_epsilons
from deniable.survey.survey import Survey

ERRORS = ("error_without_shuffler", "error_with_shuffler")

_HOPELESS = 0.1  # A margin that is too wide for most purposes, as a part of the range.
_WORTH_IT = 2  # The factor by which the error must fall, to be worth a second party.


@dataclass(frozen=True)
class Gain:
    """The variances with the survey's shuffler, and with the better `ask` in its place."""

    shuffler: Shuffler
    shuffled: Mapping[str, Variance]
    local: Mapping[str, Variance]  # Empty if the epsilon is too small to share out.
    ask: str | None

    @classmethod
    def of(cls, survey: Survey, shuffler: Shuffler) -> "Gain":
        own, found = variances(survey), {}
        for ask in ("all", "one"):
            with suppress(InvalidValueError):
                found[ask] = variances(_without_shuffler(survey, shuffler.epsilon, ask))
        better = min(found, key=lambda ask: round(_ratio(found[ask], own), 4), default=None)
        return cls(shuffler, own, found[better] if better else {}, better)

    def errors(self, name: str, respondents: int) -> dict[str, float | None]:
        return {
            key: math.sqrt(side[name].noise / respondents) if side else None
            for key, side in zip(ERRORS, (self.local, self.shuffled), strict=True)
        }

    @property
    def notes(self) -> list[str]:
        if self.ask is None:
            return [say("plan.shuffler.nothing_without")]
        asked = [say("plan.shuffler.asked", ask=self.ask)] * (len(self.local) > 1)
        ratios = (x.noise / self.shuffled[name].noise for name, x in self.local.items())
        ratio = math.sqrt(geometric_mean(ratios))
        key = "plan.shuffler.gain" if ratio >= 1.05 else "plan.shuffler.no_gain"
        return [*asked, say(key, ratio=f"{ratio:,.1f}")]


def crowd_notes(shuffler: Shuffler, respondents: int) -> list[str]:
    if respondents < (crowd := shuffler.crowd):
        return [say("plan.shuffler.too_few", respondents=respondents, crowd=crowd)]
    key = "plan.shuffler.many" if respondents >= 2 * crowd else "plan.shuffler.least"
    return [say(key, crowd=crowd)]


def suggestion(
    survey: Survey, local: Mapping[str, Mapping[str, Variance]], respondents: int, confidence: float
) -> list[str]:
    """Name the shuffler where it would rescue a survey. `local` has the variances by `ask`."""
    remembers = any(isinstance(unit.spec, Repeated) for unit in survey.units.values())
    if remembers or survey.epsilon > MAX_EPSILON or not 2 <= respondents <= MAX_CROWD:
        return []
    figures = {name: x for name, x in {**survey.questions, **survey.tables}.items() if x.protect}
    own, scale = local[survey.ask], z_of(confidence) / math.sqrt(respondents)
    if not any(_is_hopeless(x, own[name], scale) for name, x in figures.items()):
        return []
    try:
        rough = variances(_roughly_shuffled(survey, respondents))
    except InvalidValueError:
        return []
    rough = {name: rough[name] for name in figures}
    if min(_ratio(each, rough) for each in local.values()) < _WORTH_IT:
        return []
    return [say("plan.shuffler.suggestion", crowd=str(respondents))]


def _is_hopeless(figure: Question, variance: Variance, scale: float) -> bool:
    """Whether its margin is too wide, or hides a share of average size."""
    domain = figure.spec.domain
    low, high = ends_on_scale(domain) if isinstance(domain, Range) else (0, 1)
    margin = scale * math.sqrt(variance.usual) / (high - low)
    return margin > min(variance.share or 1, _HOPELESS)


def _ratio(these: Mapping[str, Variance], those: Mapping[str, Variance]) -> float:
    """Of errors, on average. A ratio, since a mean's error is in its own units."""
    return math.sqrt(geometric_mean(these[name].usual / x.usual for name, x in those.items()))


def _without_shuffler(survey: Survey, epsilon: float, ask: str) -> Survey:
    """The central epsilon spent locally, each unit by its best mechanism."""
    local = replace(survey, shuffler=None, public_key="", ask=ask)
    share = Fraction(repr(epsilon)) / (len(survey.units) if ask == "all" else 1)
    laws = {
        name: table_law(len(unit.spec.domain), share)
        if unit.members
        else request_of(unit).build(share).spec
        for name, unit in survey.units.items()
    }
    return with_laws(local, laws)


def _roughly_shuffled(survey: Survey, crowd: int) -> Survey:
    """With about the noise that a shuffler would allow. It takes no accountant, so it is quick."""
    requests = {
        name: request_of(unit).for_shuffler()
        for name, unit in survey.units.items()
        if not unit.members
    }
    sizes = [
        requests[name][1] if name in requests else len(unit.spec.domain)
        for name, unit in survey.units.items()
    ]
    shares = dict(zip(survey.units, rough_epsilons(survey.epsilon, crowd, sizes), strict=True))
    laws = {name: request.build(shares[name]).spec for name, (request, _) in requests.items()}
    for name, table in survey.tables.items():
        laws[name] = table_law(len(table.spec.domain), shares[name], True)
    return with_laws(replace(survey, ask="all"), laws)
