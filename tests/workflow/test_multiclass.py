"""A three-class study end to end, and its saved model on new data."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score
from project import SCORES_TARGET, Project, make_class_clusters, make_study_config
from sklearn import metrics

from skewbench.cli.main import main
from skewbench.utils.safe_csv import read_safe_csv

GRADES = ["=low", "mid", "top, rare"]
METHODS = ["threshold", "smote-pls", "logistic"]


def make_patient_table(class_counts, seed):
    X, y = make_class_clusters(class_counts, seed=seed)
    table = pd.DataFrame(X.round(3), columns=list("abcd"))
    return table.assign(ward=np.arange(len(y)) // 3, grade=np.array(GRADES)[y])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    config = make_study_config(
        ["grades", "haberman"], METHODS, repeats=1, risks=True, variables=True
    )
    entry = {"path": "old.csv", "label": "grade", "group": "ward", "test": "new.csv"}
    project = Project(tmp_path_factory.mktemp("grades"), config | {"datasets": {"grades": entry}})
    make_patient_table((90, 45, 21), 0).to_csv(project / "old.csv", index=False)
    test_table = make_patient_table((40, 20, 10), 1)
    test_table.assign(ward=test_table.ward + 100).to_csv(project / "new.csv", index=False)
    project.run()
    main(["fit", str(project.directory), "--dataset", "grades", "--method", "threshold"])
    return project


def select_method_rows(rows, method):
    return [row for row in rows if (row["dataset"], row["method"]) == ("grades", method)]


@pytest.mark.parametrize("method", METHODS)
def test_summary_metrics_match_predictions_file(project, method):
    predictions = select_method_rows(
        read_safe_csv(project / "results/main/predictions.csv"), method
    )
    y, y_pred = (
        [GRADES.index(row[name]) for row in predictions] for name in ("label", "prediction")
    )
    probabilities = [[float(row[f"risk_{grade}"]) for grade in GRADES] for row in predictions]
    (summary,) = select_method_rows(project.read_table(), method)
    assert float(summary["gmean"]) == pytest.approx(geometric_mean_score(y, y_pred))
    assert float(summary["f1"]) == pytest.approx(metrics.f1_score(y, y_pred, average="macro"))
    assert float(summary["brier"]) == pytest.approx(metrics.brier_score_loss(y, probabilities))
    assert float(summary["gmean"]) > 0.65


def test_informative_features_are_significant(project):
    rows = select_method_rows(project.read_table("variables.csv"), "logistic")
    assert {row["variable"] for row in rows if row["stands_out"] == "true"} == {"a", "b", "c"}


def test_predict_and_validate_commands_match_external_validation(project, tmp_path, capsys):
    model, test_file = project / "results/main/models/grades/threshold.model", project / "new.csv"
    main(["predict", str(model), str(test_file)])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    y_pred = [row["prediction"].removeprefix("'") for row in rows]
    assert [row["risk"] for row in rows] == [
        row[f"risk_{grade}"] for row, grade in zip(rows, y_pred, strict=True)
    ]
    recalls = metrics.recall_score(pd.read_csv(test_file).grade, y_pred, average=None)

    main(["validate", str(model), str(test_file), "--out", str(tmp_path)])
    assert "of the 'top, rare' rows" in " ".join(capsys.readouterr().out.split())
    study_rows = select_method_rows(project.read_table("classes.csv"), "threshold")[3:]
    for class_rows in (read_safe_csv(tmp_path / "validation-classes.csv"), study_rows):
        assert [float(row["sensitivity"]) for row in class_rows] == pytest.approx(recalls)


def test_sensitivity_threshold_is_rejected_before_any_fit(project, tmp_path):
    project_copy = project.copy(tmp_path)
    config = make_study_config(["grades"], ["screen"]) | {
        "methods": {"screen": {"cutoff": {"sensitivity": 0.9}}}
    }
    project_copy.configure(config | {"datasets": {"grades": {"path": "old.csv", "label": "grade"}}})
    result = project_copy.run(SCORES_TARGET, expect_success=False)
    assert "`cutoff` by sensitivity needs a positive class" in result.output
    assert result.stage_kinds <= {"parse"}
