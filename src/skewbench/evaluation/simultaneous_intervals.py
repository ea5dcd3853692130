"""Simultaneous confidence intervals and tests, from the maximum scaled error in each sample."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skewbench.evaluation.ranking import ALPHA
from skewbench.evaluation.split_half_intervals import SAMPLE_COUNT, MetricSamples


class SimultaneousInterval(NamedTuple):
    low: float
    high: float
    p_value: float
    """Below `ALPHA` if and only if the interval excludes 0."""


class _SampleSummary(NamedTuple):
    """The median of a quantity's samples, and its distances to the two interval quantiles."""

    score: float
    bias: float
    median: float
    lower_width: float
    upper_width: float

    @classmethod
    def from_samples(cls, samples: MetricSamples) -> "_SampleSummary":
        low, median, high = np.quantile(samples.values, [ALPHA / 2, 0.5, 1 - ALPHA / 2]).tolist()
        epsilon = 1e-12
        return cls(
            samples.score, samples.bias, median, median - low + epsilon, high - median + epsilon
        )


def compute_simultaneous_intervals(
    quantities: Iterable[MetricSamples],
) -> list[SimultaneousInterval]:
    """Compute confidence intervals with a joint coverage of `1 - ALPHA` over the samples.

    Parameters
    ----------
    quantities : iterable of MetricSamples
        Jointly sampled quantities. They are consumed one at a time, since all pairs of many methods
        would not fit in memory.

    Returns
    -------
    list of SimultaneousInterval
        In the order of `quantities`.
    """
    summaries, max_errors = [], np.zeros(SAMPLE_COUNT)
    for samples in quantities:
        summary = _SampleSummary.from_samples(samples)
        errors = samples.values - summary.median
        max_errors = np.maximum(
            max_errors, np.maximum(errors / summary.upper_width, -errors / summary.lower_width)
        )
        summaries.append(summary)
    max_errors.sort()
    return [_compute_interval(summary, max_errors) for summary in summaries]


def _compute_interval(summary: _SampleSummary, max_errors: np.ndarray) -> SimultaneousInterval:
    lower_center = summary.median + min(summary.bias, 0)
    upper_center = summary.median + max(summary.bias, 0)
    statistic = 0.0
    if summary.score > 0:
        statistic = lower_center / summary.lower_width
    elif summary.score < 0:
        statistic = -upper_center / summary.upper_width
    critical_value = max_errors[1 - round(ALPHA * (SAMPLE_COUNT + 1))]
    return SimultaneousInterval(
        low=float(min(lower_center - critical_value * summary.lower_width, summary.score)),
        high=float(max(upper_center + critical_value * summary.upper_width, summary.score)),
        p_value=_compute_p_value(statistic, max_errors),
    )


def find_significantly_above(
    quantities: dict[str, MetricSamples], null_value: float, alpha: float
) -> set[str]:
    """Return the keys of the quantities significantly above `null_value` at family-wise `alpha`.

    After any rejection the remaining quantities are retested: the step-down of Romano and Wolf
    (2005).
    """
    if not quantities:
        return set()
    summaries = {name: _SampleSummary.from_samples(samples) for name, samples in quantities.items()}
    errors = [
        (summary.median - quantities[name].values) / summary.lower_width
        for name, summary in summaries.items()
    ]
    max_errors = np.sort(np.max(errors, axis=0))
    significant = {
        name
        for name, summary in summaries.items()
        if _compute_p_value((summary.median - null_value) / summary.lower_width, max_errors) < alpha
    }
    if not significant:
        return significant
    remaining = {name: samples for name, samples in quantities.items() if name not in significant}
    return significant | find_significantly_above(remaining, null_value, alpha)


def _compute_p_value(statistic: float, max_errors: np.ndarray) -> float:
    return (1 + SAMPLE_COUNT - int(max_errors.searchsorted(statistic))) / (1 + SAMPLE_COUNT)
