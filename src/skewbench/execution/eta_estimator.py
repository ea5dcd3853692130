"""Estimate a run's remaining time from prior estimates, corrected by measured progress."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from skewbench.jobs.progress import ProgressEvent

_OVERALL_PRIOR_WEIGHT = 5.0
_CATEGORY_PRIOR_WEIGHT = 0.1
"""Weights of the prior ratio of measured to estimated time, in seconds of measured work."""


class WorkEstimate(NamedTuple):
    seconds: float
    """Prior estimate of the runtime."""
    category: str
    """Estimates in one category are assumed to be off by the same factor."""
    phase: int
    """Jobs are assumed to start after all jobs of lower phases have finished."""


@dataclass
class _RuntimeTotals:
    estimated_seconds: float = 0
    measured_seconds: float = 0

    def compute_ratio(self, prior_ratio: float, prior_weight: float) -> float:
        """Return measured over estimated seconds, shrunk toward `prior_ratio`."""
        return (self.measured_seconds + prior_ratio * prior_weight) / (
            self.estimated_seconds + prior_weight
        )


class EtaEstimator:
    """Estimate the remaining time of a set of jobs.

    Parameters
    ----------
    work : dict of str to WorkEstimate
        The prior estimate for each job, by log path.
    core_count : int
        Number of jobs that run in parallel.
    """

    def __init__(self, work: dict[str, WorkEstimate], core_count: int) -> None:
        self._remaining_work, self.core_count = dict(work), core_count
        self._last_events: dict[str, tuple[ProgressEvent, float]] = {}
        self._totals_by_category: dict[str, _RuntimeTotals] = defaultdict(_RuntimeTotals)

    def record_progress(self, event: ProgressEvent, now: float) -> None:
        if (work := self._remaining_work.get(event.log_path)) is None:
            return
        previous_event, _ = self._last_events.get(
            event.log_path, (ProgressEvent(event.log_path, 0, 0), now)
        )
        if event.elapsed_seconds:
            totals = self._totals_by_category[work.category]
            totals.estimated_seconds += work.seconds * (
                event.fraction_done - previous_event.fraction_done
            )
            totals.measured_seconds += event.elapsed_seconds - previous_event.elapsed_seconds
        self._last_events[event.log_path] = event, now
        if event.fraction_done == 1:
            del self._remaining_work[event.log_path], self._last_events[event.log_path]

    def estimate_remaining_seconds(self, now: float) -> float:
        category_totals = self._totals_by_category.values()
        overall_totals = _RuntimeTotals(
            sum(totals.estimated_seconds for totals in category_totals),
            sum(totals.measured_seconds for totals in category_totals),
        )
        overall_ratio = overall_totals.compute_ratio(1, _OVERALL_PRIOR_WEIGHT)
        seconds_by_phase: dict[int, list[float]] = defaultdict(list)
        for log_path, work in self._remaining_work.items():
            seconds = work.seconds * self._totals_by_category[work.category].compute_ratio(
                overall_ratio, _CATEGORY_PRIOR_WEIGHT
            )
            if log_path in self._last_events:
                event, event_time = self._last_events[log_path]
                seconds_since_event = now - event_time
                # For an overdue job, assume that half the time since its last event remains.
                seconds = max(
                    seconds * (1 - event.fraction_done) - seconds_since_event,
                    seconds_since_event / 2,
                )
            seconds_by_phase[work.phase].append(seconds)
        return sum(
            max(sum(job_seconds) / self.core_count, *job_seconds)
            for job_seconds in seconds_by_phase.values()
        )


def format_approximate_duration(seconds: float) -> str:
    """Format `seconds` coarsely, to match the precision of the estimate."""
    if seconds < 57.5:
        return f"{max(round(seconds / 5), 1) * 5} s"
    if seconds < 3570:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h" if seconds < 36_000 else f"{seconds / 3600:,.0f} h"
