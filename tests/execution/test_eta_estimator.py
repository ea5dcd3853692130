"""Tests of the remaining-time estimate, with explicit timestamps instead of a clock."""

import pytest
from project import make_study_config

from skewbench.execution.eta_estimator import (
    EtaEstimator,
    WorkEstimate,
    format_approximate_duration,
)
from skewbench.jobs.progress import PROGRESS_FILE_ENV_VAR, ProgressEvent
from skewbench.plan.workflow_plan import WorkflowPlan


def make_workload(job_count, seconds, category="fit", phase=0):
    return {
        f"{category}{index}": WorkEstimate(seconds, category, phase) for index in range(job_count)
    }


def test_eta_parallelizes_only_separate_jobs_of_the_same_phase():
    def estimate_seconds(workload):
        return EtaEstimator(workload, core_count=4).estimate_remaining_seconds(0)

    assert estimate_seconds(make_workload(8, 10)) == pytest.approx(20)
    assert estimate_seconds(make_workload(2, 10)) == pytest.approx(10)
    two_phase_workload = make_workload(8, 10) | make_workload(1, 5, "report", phase=1)
    assert estimate_seconds(two_phase_workload) == pytest.approx(25)


def test_partial_progress_corrects_estimates_mainly_within_its_category():
    estimator = EtaEstimator(
        make_workload(2, 100, "slow") | make_workload(1, 1000, "quick"), core_count=1
    )
    estimator.record_progress(ProgressEvent("slow0", 0.1, 30), now=30)
    estimator.record_progress(ProgressEvent("quick0", 0.5, 250), now=30)
    assert estimator.estimate_remaining_seconds(30) == pytest.approx(270 + 300 + 250, rel=0.02)


def test_eta_decreases_between_events_and_increases_once_job_is_overdue():
    estimator = EtaEstimator(make_workload(1, 60), core_count=1)
    estimator.record_progress(ProgressEvent("fit0", 0, 0), now=0)
    estimates = [round(estimator.estimate_remaining_seconds(now)) for now in (0, 20, 100, 200)]
    assert estimates == [60, 40, 50, 100]


def test_failed_job_counts_as_finished_without_changing_speed_estimate():
    estimator = EtaEstimator(make_workload(3, 10), core_count=1)
    estimator.record_progress(ProgressEvent("fit0", 1, 0), now=1)
    estimator.record_progress(ProgressEvent("not planned", 1, 99), now=1)
    assert estimator.estimate_remaining_seconds(1) == pytest.approx(20)


def test_progress_event_round_trips_and_ignores_unwritable_file(tmp_path, monkeypatch):
    event = ProgressEvent("logs/a b.log", 0.25, 1.5)
    for file in (tmp_path / "missing directory" / "file", tmp_path / "file"):
        monkeypatch.setenv(PROGRESS_FILE_ENV_VAR, str(file))
        event.emit()
    assert list(map(ProgressEvent.parse, file.read_text().splitlines())) == [event]


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0, "5 s"), (23, "25 s"), (58, "1 min"), (1000, "17 min"), (3590, "1.0 h"), (4e6, "1,111 h")],
)
def test_format_approximate_duration_rounds(seconds, expected):
    assert format_approximate_duration(seconds) == expected


def test_estimated_seconds_increase_with_resampled_row_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = WorkflowPlan.build_all_studies(
        make_study_config(["yeast"], ["rus", "original", "smote"])
    )
    rus, original, smote = (
        fit.estimated_seconds for fit in plan.fits.values() if fit.stage.kind == "predict"
    )
    assert rus < original < smote
