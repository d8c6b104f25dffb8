"""Smooth functions of time. Arrays have time as their first axis."""

import numpy as np

# The play advances at this rate whatever the clip's, so a seed is one play at every frame rate.
STEP_S = 1 / 15


def wander(
    rng: np.random.Generator, times_s: np.ndarray, count: int, period_s: float
) -> np.ndarray:
    """(T, count) independent smooth noises of unit variance, swinging about every `period_s`."""
    waves = 4
    rates = 2 * np.pi / period_s * np.exp(rng.uniform(-0.8, 0.8, (waves, count)))
    phases = rng.uniform(0, 2 * np.pi, (waves, count))
    return np.sin(times_s[:, None, None] * rates + phases).sum(axis=1) * np.sqrt(2 / waves)


def lagged(steps: np.ndarray, lag_s: float) -> np.ndarray:
    """What a follower with this time constant makes of values sampled every `STEP_S`."""
    gain = 1 - np.exp(-STEP_S / lag_s)
    followed = steps.copy()
    for step in range(1, len(steps)):
        followed[step] = followed[step - 1] + gain * (steps[step] - followed[step - 1])
    return followed


def resample(steps: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Values sampled every `STEP_S`, at other times.

    The curve is a cubic B-spline, which never overshoots: a skater stays inside the boards.
    """
    whole, t = np.divmod(times_s / STEP_S, 1)
    t = t.reshape(-1, *[1] * (steps.ndim - 1))
    weights = ((1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3)
    rows = (whole.astype(int) + np.arange(-1, 3)[:, None]).clip(0, len(steps) - 1)
    return np.sum([weight / 6 * steps[row] for weight, row in zip(weights, rows, strict=True)], 0)
