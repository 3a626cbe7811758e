"""Survey statistics for randomized answers: prevalence, cross-tabs, regression and compliance.

Only the regressions need the `analysis` extra. Planning imports this package, so its modules say
`import scipy`, whose slow parts then load on first use.
"""

from deniable.analysis.association import crosstab
from deniable.analysis.compliance import cheater_detection, crosswise_correction, lie_detector
from deniable.analysis.correlating import correlation
from deniable.analysis.groups import prevalence
from deniable.analysis.means import mean
from deniable.analysis.power import power, sample_size
from deniable.analysis.regression import logit, ologit, ols

__all__ = [
    "cheater_detection",
    "correlation",
    "crosstab",
    "crosswise_correction",
    "lie_detector",
    "logit",
    "mean",
    "ologit",
    "ols",
    "power",
    "prevalence",
    "sample_size",
]
