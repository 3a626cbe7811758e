"""A design with any number of answers. `dn.designs` builds it."""

from fractions import Fraction

from deniable.bulk.kernels.matrix import MatrixKernel
from deniable.device.laws import matrix as laws
from deniable.estimation.matrix import MatrixDecoder
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism


class Matrix(CategoricalMechanism, spec=laws.Matrix):
    """The report is one category. In place of one p and q, each true answer has its own row."""

    _kernel_class, _decoder_class = MatrixKernel, MatrixDecoder
    rows: tuple[tuple[Fraction, ...], ...]  # `rows[i][j]` is the chance of reporting j, given i.

    def __init__(self, law: laws.Matrix) -> None:
        self._join(law)

    def _join(self, law: laws.Matrix) -> None:
        Mechanism._join(self, law)
        vars(self).update(missing=law.domain.missing, other=law.domain.other, rows=law.rows)

    def _summary(self) -> str:
        return f"{self.decoder.k} categories"
