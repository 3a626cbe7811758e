"""From variances to margins and numbers of reports, and how a plan words them."""

import math
from statistics import NormalDist

from deniable.device.errors import InvalidValueError
from deniable.mechanisms.base import Mechanism
from deniable.mechanisms.categorical import CategoricalMechanism
from deniable.render.catalogue import say


def noise_warning(
    mechanism: Mechanism, reports: int, confidence: float, wording: str = "plan.lost_in_noise"
) -> list[str]:
    """A warning, if a category of average size would be lost in the noise."""
    if not isinstance(mechanism, CategoricalMechanism) or not hasattr(mechanism, "q"):
        return []
    needed = reports_needed(variance_at_zero(mechanism), 1 / mechanism.decoder.k, z_of(confidence))
    if reports >= needed:
        return []
    return [say(wording, share=f"{100 / mechanism.decoder.k:.2g}%", needed=needed)]


def share_margin(margin: float | None) -> float:
    if margin is None or not 1e-9 <= margin < 1:
        raise InvalidValueError(
            f"margin is a share, so it must be between 0 and 1; got {margin:g}. "
            "For two percentage points, write 0.02."
        )
    return margin


def reports_needed(variance: float, margin: float, z: float) -> int:
    return max(1, math.ceil(variance * (z / margin) ** 2))


def variance_at_zero(mechanism: CategoricalMechanism) -> float:
    return float(mechanism.q * (1 - mechanism.q) / (mechanism.p - mechanism.q) ** 2)


def z_of(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def points_text(share: float) -> str:
    points = 100 * share
    return say("plan.too_many") if points >= 100 else f"{points:#.3g}"


def margin_text(share: float) -> str:
    return say("plan.points", points="±" * (share < 1) + points_text(share))
