"""External validation, time splits, leave-one-group-out and predictions.csv, end to end."""

import csv
import subprocess

import numpy as np
import pandas as pd
import pytest
from project import BIN_DIRECTORY, SCORES_TARGET, Project, make_binary_blobs, make_study_config
from sklearn.metrics import brier_score_loss, log_loss

METHODS = {"screening": {"classify": "logistic", "cutoff": {"sensitivity": 0.9}}}


def make_cohort(row_count, seed):
    X, y = make_binary_blobs(row_count, row_count // 4, seed=seed)
    frame = pd.DataFrame(X.round(3), columns=list("abcd"))
    frame.insert(0, "patient_id", [f"P{seed}-{index:03}" for index in range(row_count)])
    return frame.assign(
        year=2000 + np.arange(row_count) * 10 // row_count,
        hospital=np.resize(["Huế", "Oslo", "Lima", "Cork"], row_count),
        outcome=np.where(y, "case", "control"),
    )


def make_config(source, **settings):
    source = {"path": "own.csv", "label": "outcome", **source}
    settings = {"methods": ["smote", "screening"], "risks": True, "repeats": 1} | settings
    return make_study_config(["d"], **settings) | {"datasets": {"d": source}, "methods": METHODS}


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("external"), make_config({"test": "later.csv"}))
    make_cohort(160, 0).to_csv(project / "own.csv", index=False)
    make_cohort(80, 1).to_csv(project / "later.csv", index=False)
    project.run()
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy(tmp_path)


def test_changing_test_file_reruns_only_external_validation(project):
    previous_scores, previous_external_scores = (
        project.read_score_files(),
        project.read_table("outside.csv"),
    )
    make_cohort(80, 2).to_csv(project / "later.csv", index=False)
    result = project.run(SCORES_TARGET)
    assert not result.fit_labels and "predict_outside" in result.stage_kinds
    assert (
        project.read_score_files() == previous_scores
        and project.read_table("outside.csv") != previous_external_scores
    )


def test_saved_model_reproduces_external_brier_score(project):
    def run_skewbench(*arguments):
        command = [BIN_DIRECTORY / "skewbench", *arguments]
        return subprocess.check_output(command, cwd=project.directory, env=project.env, text=True)

    run_skewbench("fit", ".", "--method", "smote")
    output = run_skewbench("predict", "results/main/models/d/smote.model", "later.csv")
    rows, test_cohort = list(csv.DictReader(output.splitlines())), make_cohort(80, 1)
    assert [row["patient_id"] for row in rows] == test_cohort.patient_id.tolist()
    brier = brier_score_loss(test_cohort.outcome == "case", [float(row["risk"]) for row in rows])
    (external_scores,) = (
        row for row in project.read_table("outside.csv") if row["method"] == "smote"
    )
    assert float(external_scores["brier"]) == pytest.approx(brier, abs=1e-10)


def test_predictions_file_has_row_ids_and_reproduces_summary(finished_project):
    predictions, training_cohort = (
        pd.read_csv(finished_project / "results/main/predictions.csv"),
        make_cohort(160, 0),
    )
    for summary in finished_project.read_table():
        rows = predictions[predictions.method == summary["method"]]
        assert rows.row.tolist() == list(range(1, 161))
        assert (rows.id.tolist(), rows.label.tolist()) == (
            list(training_cohort.patient_id),
            list(training_cohort.outcome),
        )
        y = rows.label == "case"
        assert float(summary["log_loss"]) == pytest.approx(log_loss(y, rows.risk))
        assert float(summary["sensitivity"]) == pytest.approx((rows.score[y] > 0).mean())


def test_toggling_calibration_refits_no_method(project):
    project.configure(make_config({}, risks=False))
    assert not project.run(SCORES_TARGET).fit_labels


def test_loss_metric_has_confidence_intervals_and_ranks_lowest_first(project):
    project.configure(
        make_config({}, metric="brier", intervals=True, methods=["smote", "logistic"])
    )
    output = project.run().output
    rows = sorted(project.read_table(), key=lambda row: float(row["brier"]))
    assert f"1  {rows[0]['method']}" in output
    assert all(
        float(row["brier_low"]) < float(row["brier"]) < float(row["brier_high"]) for row in rows
    )


def test_few_groups_use_leave_one_group_out_with_named_folds(project):
    project.configure(make_config({"group": "hospital"}, folds=None, repeats=20))
    project.run()
    rows = [row for row in project.read_table("scores.csv") if row["method"] == "smote"]
    assert [sum(int(row[column]) for column in ("tp", "fn", "fp", "tn")) for row in rows] == [
        40
    ] * 4
    page = (project / "results/main/report.html").read_text(encoding="utf-8")
    assert all(f"<td>{name}</td>" in page for name in ("Huế", "Oslo", "Lima", "Cork"))


def test_time_splits_score_only_later_rows(project):
    project.configure(make_config({"time": "year"}, intervals=True))
    project.run()
    predictions = pd.read_csv(project / "results/main/predictions.csv").query("method == 'smote'")
    assert predictions.risk.notna().tolist() == (make_cohort(160, 0).year >= 2005).tolist()
