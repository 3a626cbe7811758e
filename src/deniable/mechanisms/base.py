"""What every mechanism does with its parts."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from deniable.bulk.bits import Rows
from deniable.bulk.encoders import Encoder
from deniable.bulk.kernels.base import Kernel, one_by_one
from deniable.bulk.randomness import RandomSource
from deniable.device.cells import plain
from deniable.device.coins import Coins
from deniable.device.errors import InvalidValueError
from deniable.device.laws.base import Spec
from deniable.estimation.base import Decoder
from deniable.mechanisms import registry
from deniable.mechanisms.parts import Parts, require_same
from deniable.mechanisms.reports import FRESH, Origin, Reports, identify, trusted_reports
from deniable.mechanisms.tally import Tally, empty_tally, trusted_tally
from deniable.render.epsilon import epsilon_text

_ONE_ANSWER = (str, bool, int, float, type(None))
_JOINED_BYTES = 1 << 16


class Mechanism(Parts):
    """A way to turn one person's answer into a report. Frozen, comparable and picklable."""

    _encoder_class: ClassVar[type[Encoder[Any]]]
    _kernel_class: ClassVar[type[Kernel[Any]]]
    _decoder_class: ClassVar[type[Decoder[Any]]]

    def __init_subclass__(cls, spec: type[Spec[Any]] | None = None) -> None:
        if spec is not None:
            registry.CLASSES[spec] = cls

    def randomize(self, answers: Any, *, insecure_seed: int | None = None) -> Reports:
        """One report for each answer, in order. If any answer is bad, none is returned.

        `insecure_seed` makes the noise repeatable, which removes all privacy; such reports are
        marked as simulated.
        """
        if insecure_seed is None and isinstance(answers, _ONE_ANSWER):
            return self._one_report(self.spec.domain.code(plain(answers)))
        return self._reports(self.encoder.prepare(answers), insecure_seed)

    def aggregate(self, reports: Reports | Iterable[Reports]) -> Tally:
        """Add up a batch of reports, or several batches."""
        if isinstance(reports, Reports):
            return self._tally([self._own(reports).data], identify(reports))
        # Small batches are counted together: each count has a cost, however few its rows.
        total, origin, waiting, size = empty_tally(self), FRESH, [], 0
        for batch in reports if isinstance(reports, Iterable) else [reports]:
            origin = origin.with_reports(self._own(batch))
            waiting.append(rows := batch.data)
            if (size := size + rows.size) >= _JOINED_BYTES:
                total, waiting, size = total + self._tally(waiting, origin), [], 0
        return total + self._tally(waiting, origin) if waiting else total

    def __reduce__(self) -> tuple[Any, ...]:
        return registry.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        epsilon = epsilon_text(self.epsilon, 6)
        return f"<{type(self).__name__}: {self._summary()}, epsilon={epsilon}>"

    def _summary(self) -> str:
        """The main parameters in a few words."""
        return f"{self.report_bits}-bit reports"

    def _join(self, law: Any) -> None:
        """Set the parts, during construction."""
        kernel = self._kernel_class(law)
        encoder, decoder = self._encoder_class(law.domain), self._decoder_class(kernel)
        vars(self).update(spec=law, encoder=encoder, kernel=kernel, decoder=decoder)

    def _one_report(self, code: Any) -> Reports:
        """As a device draws it, which for one answer is also far quicker."""
        return trusted_reports(self, one_by_one(self.spec, [code], Coins()), FRESH)

    def _reports(self, prepared: NDArray[Any], insecure_seed: int | None) -> Reports:
        source = RandomSource(insecure_seed)
        data = self.kernel.randomize(prepared, source)
        return trusted_reports(self, data, Origin(simulated=source.simulated))

    def _own(self, reports: object) -> Reports:
        if not isinstance(reports, Reports):
            raise InvalidValueError(
                "aggregate takes Reports. Make them with randomize, or take in reports made "
                "elsewhere with Reports.from_decoded or Reports.from_bytes."
            )
        require_same(self, reports.mechanism, "These reports come from another mechanism")
        return reports

    def _tally(self, batches: list[Rows], origin: Origin) -> Tally:
        data = batches[0] if len(batches) == 1 else np.concatenate(batches)
        return trusted_tally(self, len(data), self.kernel.count(data), origin)
