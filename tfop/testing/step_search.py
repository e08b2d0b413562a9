"""Judges one slope of a gradient by finite differences, with a step that suits the point."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tfop.testing.finite_differences import Estimate

_SHRINK = 8
_MOST_STEPS = 16
# These must confirm a wrong slope. Rounding inside the op errs otherwise at each of these ratios.
_LONGER_STEPS = (1.9, 3.1, 7.3)
# Estimates that agree this well have settled.
_SETTLED = 0.02
# With a step longer than this share of the input, a pole or a bend at zero may lie within it.
_SHORT_STEP = 1 / 16


class Verdict(NamedTuple):
    # Unknown is for a point with no slope to find: a jump, a pole or the edge of the domain.
    outcome: Literal["right", "wrong", "unknown"]
    slope: float = np.nan
    estimate: float = np.nan


def judge_slope(
    estimate_at: Callable[[float], Estimate | None],
    claim_for: Callable[[Estimate], tuple[float, float]],
) -> Verdict:
    """Shortens the step until the estimates settle, since a steep function needs a short one.

    `estimate_at` takes the scale of the step. `claim_for` gives the gradient's slope in an
    estimate's direction, and by how much that may be off.
    """
    verdict, earlier = Verdict("unknown"), None
    for scale in (float(_SHRINK) ** -power for power in range(_MOST_STEPS)):
        if not (estimate := estimate_at(scale)):
            continue
        if earlier and earlier.middle and not (estimate.middle or estimate.spread):
            break  # The op has rounded the step away.
        slope, margin = claim_for(estimate)
        size = abs(estimate.middle)
        if np.isfinite(slope) and estimate.allows(slope, margin):
            verdict = Verdict("right")
            is_kink = earlier and 0.7 < estimate.spread / (earlier.spread or np.inf) < 1.4
            if is_kink or estimate.spread <= _SETTLED * size + margin + _SHRINK * estimate.noise:
                break
        else:
            gap = abs(slope - estimate.middle) if np.isfinite(slope) else np.inf
            is_last = _SHRINK * estimate.noise > (gap if np.isfinite(gap) else size or np.inf) / 4
            is_short = is_last or estimate.relative_step < _SHORT_STEP
            longer = (estimate_at(factor * scale) for factor in _LONGER_STEPS)
            if is_short and all(_agree(estimate, each, gap) for each in longer):
                return Verdict("wrong", slope, estimate.middle)
            if is_last:
                break
        earlier = estimate
    return verdict


def _agree(estimate: Estimate, longer: Estimate | None, gap: float) -> bool:
    """At a jump, near a pole or in noise, the estimate depends on the step."""
    if not longer:
        return False
    change, noise = abs(longer.middle - estimate.middle), estimate.noise + longer.noise
    # A gradient may be NaN at a kink, where the spread does not grow with the step.
    is_smooth = np.isfinite(gap) or estimate.spread <= 0.7 * longer.spread + noise
    return bool(is_smooth and change <= min(gap / 3, _SETTLED * abs(estimate.middle) + noise))
