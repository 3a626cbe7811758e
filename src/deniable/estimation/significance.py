"""The outcome of a statistical test."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Significance:
    """The outcome of a test: chi-square on `df`, or F on `df` and `df_denominator`."""

    statistic: float
    df: float
    df_denominator: float | None
    p_value: float

    def __repr__(self) -> str:
        name = f"chi-square({self.df:.4g})"
        if self.df_denominator is not None:
            name = f"F({self.df:.3g}, {self.df_denominator:,.0f})"
        p_value = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.4f}"
        return f"{name} = {self.statistic:.2f}, {p_value}"
