"""A bounded number, reported as one of a few outputs."""

from dataclasses import asdict

from deniable.bulk.encoders import NumberEncoder
from deniable.bulk.kernels.numeric import NumericKernel
from deniable.device.domains.numbers import Range, number_text
from deniable.device.errors import one_of
from deniable.device.exact import Epsilon, checked_epsilon, ratio_for
from deniable.device.laws import numeric as laws
from deniable.estimation.number_noisy import NumberDecoder
from deniable.estimation.shares import subset_rates
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.numeric_tuning import shape_for_distribution, shape_for_mean


class Numeric(Mechanism, spec=laws.Numeric):
    """A number from `low` to `high`: its mean, and with `target="distribution"` its histogram.

    An answer outside the range is an error unless `clip=True`. A missing one is an error unless
    `missing` is a number that stands in for it, or a label such as "No answer", which counts
    those people apart and leaves them out of every other figure. `scale="log"` works on the
    logarithm, which suits skewed amounts such as incomes, and gives the geometric mean.
    """

    _encoder_class, _kernel_class, _decoder_class = NumberEncoder, NumericKernel, NumberDecoder
    low: float
    high: float
    target: str
    clip: bool
    missing: float | str | None
    scale: str

    def __init__(
        self,
        low: float,
        high: float,
        *,
        epsilon: Epsilon,
        target: str = "mean",
        clip: bool = False,
        missing: float | str | None = None,
        scale: str = "linear",
    ) -> None:
        ratio = ratio_for(checked_epsilon(epsilon))
        answers = Range.checked(low, high, clip, missing, scale)
        for_mean = one_of(target, "target", laws.TARGETS) == "mean"
        window, scores = shape_for_mean(ratio) if for_mean else shape_for_distribution(ratio)
        points = len(scores) + window * (answers.label is not None)
        p, _ = subset_rates(points, window, ratio)
        self._join(laws.Numeric(answers, target, window, scores, p))

    def _join(self, law: laws.Numeric) -> None:
        super()._join(law)
        vars(self).update(asdict(law.domain), target=law.target)

    def _summary(self) -> str:
        scale = " on a log scale" * (self.scale == "log")
        return f"{number_text(self.low)} to {number_text(self.high)}{scale}, for the {self.target}"
