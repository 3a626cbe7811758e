"""What an audit runs: one way into a mechanism, or someone else's function."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from deniable.auditing.attacks import Attack, Flags
from deniable.auditing.outputs import Outputs
from deniable.bulk.kernels.base import one_by_one
from deniable.bulk.randomness import RandomSource
from deniable.device.coins import Coins
from deniable.device.errors import InvalidValueError, counted
from deniable.estimation.intervals import clopper_pearson
from deniable.estimation.shares import TicksDecoder
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.mechanisms.repeated import Repeated, trial_reports
from deniable.mechanisms.reports import Origin, Reports, trusted_reports
from deniable.render.catalogue import say

Pair: TypeAlias = tuple[int, int]  # Two places in a subject's answers.
Rounds: TypeAlias = Iterator[tuple[Flags, Outputs]]  # Batches, and who gave the first answer.

INFORMED = "the likelihood ratio"
ONE_REPORT = "the one-report sampler"  # What a device runs. Batches go through a kernel.
_BUFFERS = (list, dict, bytearray, np.ndarray)


class Subject:
    """A function that randomizes one answer or a batch of them, and the answers to try it on."""

    input_size = 1  # The elements in one answer as it is passed in, which limits a batch.

    def __init__(self, function: Callable[[Any], Any], answers: Sequence[Any], batch: bool) -> None:
        self.answers = answers
        self.problems: dict[str, str] = {}  # The first of each kind.
        self._function, self._takes_batches = function, batch
        self._objects = np.fromiter(answers, object, len(answers))

    def run(self, places: NDArray[np.intp], width: int | None) -> Outputs:
        """An output for the answer at each of these places."""
        answers = self._objects[places].tolist()
        if self._takes_batches:
            batch = self._function(answers)
        else:
            # A function may fill one buffer again and again, which would make all outputs alike.
            outputs = map(self._function, answers)
            batch = [copy.copy(each) if isinstance(each, _BUFFERS) else each for each in outputs]
        if not isinstance(batch, Reports | np.ndarray):
            whole = isinstance(batch, str | bytes | Mapping) or not isinstance(batch, Iterable)
            batch = [batch] if whole else list(batch)
        count = 1 if isinstance(batch, np.ndarray) and not batch.ndim else len(batch)
        if count != len(places):
            raise InvalidValueError(
                f"The randomizer was given {counted(len(places), 'answer')} and returned "
                f"{count:,}. It must return a list or an array with one output for each, in order."
            )
        return Outputs.read(batch, width)

    def informed(self, pair: Pair) -> dict[str, Attack]:
        """Attacks that know how the randomizer is meant to work."""
        return {}

    def watched(self, rounds: Rounds, pair: Pair, false_alarm: float) -> Rounds:
        """Pass the final sample on, and record faults other than a leak, erring at this chance."""
        return rounds


class Route(Subject):
    """A mechanism's `randomize`, its `perturb` after `encode`, or `ONE_REPORT`.

    A seeded `source` makes the noise repeatable; otherwise the mechanism uses its real randomness.
    """

    def __init__(self, mechanism: Mechanism, method: str, source: RandomSource) -> None:
        super().__init__(self._reports, list(mechanism.encoder.extremes()), batch=True)
        self.mechanism: Any = mechanism
        self.method, self._source = method, source
        # Tick-all answers are widened to a row of flags, whichever way they come in.
        encoded = method == "perturb" or isinstance(mechanism.decoder, TicksDecoder)
        if encoded and isinstance(mechanism, CategoricalMechanism):
            self.input_size = np.size(mechanism.encode(self.answers[0]))

    def informed(self, pair: Pair) -> dict[str, Attack]:
        def attack(outputs: Outputs) -> NDArray[Any]:
            if "form" in self.problems:  # The mechanism's model cannot read such reports.
                return np.zeros(len(outputs.forms))
            one, other = (
                self.mechanism.kernel.log_likelihood(outputs.elements, self.answers[place])
                for place in pair
            )
            # Rounded, so that ratios which are equal in theory fall on one side of any cut.
            return np.round(np.maximum(one, -1e9) - np.maximum(other, -1e9), 6)

        return {INFORMED: attack}

    def watched(self, rounds: Rounds, pair: Pair, false_alarm: float) -> Rounds:
        """Check that reports support categories as often as p and q say.

        A sampler that is slightly off biases every estimate, and this sees it long before the
        guessing game sees the epsilon that it costs.
        """
        if not hasattr(self.mechanism, "q"):  # Numbers, texts and matrices have no such rates.
            yield from rounds
            return
        kernel, decoder = self.mechanism.kernel, self.mechanism.decoder
        codes = sorted({0, 1, decoder.k // 2, decoder.k - 1})
        supports, trials = np.zeros((2, len(codes)), np.int64), np.zeros((2, 1), np.int64)
        for first, outputs in rounds:
            yield first, outputs
            if "form" not in self.problems:
                held = np.array([kernel.supports(outputs.elements, code) for code in codes])
                for side, gave in enumerate((first, ~first)):
                    supports[side] += np.count_nonzero(held & gave, axis=1)
                    trials[side] += np.count_nonzero(gave)

        truths = [decoder.truth(self.mechanism.encoder.prepare([self.answers[at]])) for at in pair]
        labels = [decoder.categories.labels[code] for code in codes]
        true = np.array([[label in truth for label in labels] for truth in truths])
        p, q = (np.broadcast_to(rate, decoder.k)[codes] for rate in decoder.rates)
        stated = decoder.asked_part * np.where(true, p, q)
        low, high = clopper_pearson(supports, trials, false_alarm / stated.size)
        excess = np.maximum(low - stated, stated - high)
        if excess.max() > 0:
            worst = np.unravel_index(excess.argmax(), excess.shape)
            self.problems["rates"] = say(
                "audit.true_rate" if true[worst] else "audit.other_rate",
                method=self.method,
                measured=f"{supports[worst] / trials[worst[0], 0]:.5g}",
                stated=f"{stated[worst]:.5g}",
            )

    def _reports(self, answers: list[Any]) -> Any:
        mechanism = self.mechanism
        seed = int(self._source.draw(1, np.uint32)[0]) if self._source.simulated else None
        options = {} if seed is None else {"insecure_seed": seed}
        if self.method == ONE_REPORT:
            coins = Coins() if seed is None else RandomSource(seed).coins()
            data = one_by_one(mechanism.spec, map(mechanism.spec.domain.code, answers), coins)
            reports = trusted_reports(mechanism, data, Origin())
        elif isinstance(mechanism, Repeated):  # A first report, from respondents with no memory.
            prepared = mechanism.encoder.prepare(answers)
            reports = trial_reports(mechanism, prepared, RandomSource(seed))
        elif self.method == "perturb":
            reports = mechanism.perturb(mechanism.encode(answers), **options)
        else:
            reports = mechanism.randomize(answers, **options)
        if "form" not in self.problems and not self._are_valid(reports):
            self.problems["form"] = say("audit.form", method=self.method)
        if seed is None and getattr(reports, "simulated", False):
            self.problems["seed"] = say("audit.seed", method=self.method)
        return reports

    def _are_valid(self, reports: Any) -> bool:
        if not isinstance(reports, Reports):
            return False
        try:
            Reports.from_bytes(self.mechanism, reports.data)
        except InvalidValueError:
            return False
        return True
