"""Studies by cost and by a user's metric: what they write, and what rescoring refits."""

import numpy as np
import pytest
from project import Project, make_binary_blobs, make_study_config

from skewbench.cli.main import main
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError
from skewbench.utils.safe_csv import read_safe_csv

AMOUNT_COST = {"name": "cost", "miss": "loss", "false_alarm": "x1"}
METRIC_SOURCE = """
def miss_rate(y_true, y_pred, penalty=1):
    return penalty * (y_true > y_pred).mean() + (y_true < y_pred).mean()
"""
USER_METRIC = {"name": "methods/metrics.py:miss_rate", "greater_is_better": False, "penalty": 4}
METHODS = {
    "plain": {"classify": "svm"},
    "screen": {"classify": "svm", "cutoff": {"sensitivity": 0.9}},
    "fixed": {"classify": {"name": "svm", "C": [0.1, 1]}, "tune_by": "f1", "inner_folds": 2},
    "tuned": {"classify": "svm", "cutoff": "tuned", "inner_folds": 2},
}


def write_inputs(directory):
    for seed, name in enumerate(("train.csv", "test.csv")):
        X, y = make_binary_blobs(seed=seed)
        X[:, 1] = np.exp(X[:, 1] / 3)
        losses = np.random.default_rng(seed).lognormal(2, size=len(y))
        lines = [
            ",".join([*map(str, row.round(5)), f"{loss:.2f}" if label else "", str(int(label))])
            for row, loss, label in zip(X, losses, y, strict=True)
        ]
        (directory / name).write_text("\n".join(["x0,x1,x2,x3,loss,y", *lines]))
    (directory / "methods").mkdir(exist_ok=True)
    (directory / "methods/metrics.py").write_text(METRIC_SOURCE)


def make_config(methods=METHODS, **settings):
    dataset = {"path": "train.csv", "test": "test.csv", "label": "y", "drop": ["loss"]}
    config = make_study_config(["d"], methods, **settings)
    return config | {"datasets": {"d": dataset}, "methods": methods}


def list_fits(config):
    study = WorkflowPlan.build_all_studies(config).studies["main"]
    return {(path, study.artifacts[path].method) for path in study.fits}


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("metric", "refitted_methods"),
    [
        (AMOUNT_COST, {"tuned"}),
        (USER_METRIC, {"tuned"}),
        ({"name": "recall_at_fpr", "fpr": 0.1}, {"tuned"}),
        ("roc_auc", set()),
    ],
)
def test_rescoring_refits_only_methods_tuned_by_the_metric(
    metric, refitted_methods, study_directory
):
    settings = {"risks": True, "intervals": True, "repeats": 4}
    new_fits = list_fits(make_config(metric=metric, **settings)) - list_fits(
        make_config(**settings)
    )
    assert {method for _, method in new_fits} == refitted_methods


def test_rescoring_by_a_loss_keeps_every_existing_fit(study_directory):
    settings = {"risks": True, "intervals": True, "repeats": 4}
    assert list_fits(make_config(**settings)) < list_fits(make_config(metric="brier", **settings))


def test_changed_amounts_refit_only_methods_tuned_by_them(study_directory):
    config = make_config(metric=AMOUNT_COST)
    del config["datasets"]["d"]["test"]
    previous_fits, file = list_fits(config), study_directory / "train.csv"
    first_line = next(line for line in file.read_text().splitlines() if line.endswith(",1"))
    file.write_text(file.read_text().replace(first_line, first_line[:-2] + "1,1"))
    assert {method for _, method in list_fits(config) - previous_fits} == {"tuned"}


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (AMOUNT_COST | {"miss": "los"}, "`miss`: unknown column 'los'. Did you mean 'loss'"),
        (AMOUNT_COST | {"miss": "x0"}, "'x0', which must hold a number of at least 0"),
        (AMOUNT_COST | {"false_alarm": "loss"}, "every row of class '0' of train.csv"),
        ({"name": "recall_at_fpr", "fpr": 0.01}, "at least 100 negative rows, but there are 90"),
        (USER_METRIC["name"], "greater_is_better: false"),
        (USER_METRIC | {"response": "y_proba"}, "needs `risks: true`"),
    ],
)
def test_unusable_metric_is_rejected_before_any_fit(metric, message, study_directory):
    with pytest.raises(InputError, match=message):
        list_fits(make_config(metric=metric))


def test_declared_costs_are_the_default_metric_and_always_reported(study_directory):
    def describe(miss_costs, **settings):
        methods = {
            f"m{miss}": {"cutoff": {"costs": {"miss": miss, "false_alarm": 1}}}
            for miss in miss_costs
        }
        plan = WorkflowPlan.build_all_studies(make_config(methods, **settings))
        description = plan.studies["main"].description
        columns = [spec.get("column", spec["name"]) for spec in description["metric_specs"]]
        return description["metric"], columns

    assert describe([30]) == ("cost", ["cost"])
    assert describe([30], metric="f1") == ("f1", ["cost"])
    assert describe([5, 30]) == ("gmean", ["cost_5_to_1", "cost_30_to_1"])


def test_study_by_cost_then_by_function(tmp_path):
    methods = {name: METHODS[name] for name in ("plain", "tuned")}
    settings = {"repeats": 1, "intervals": True}
    project = Project(tmp_path, make_config(methods, metric=AMOUNT_COST, **settings))
    write_inputs(tmp_path)
    project.run()
    rows, summary = read_safe_csv(tmp_path / "train.csv"), project.read_table()
    for result in summary:
        predictions = [
            row
            for row in project.read_table("predictions.csv")
            if row["method"] == result["method"]
        ]
        costs = [
            float(row["loss"] or row["x1"]) * ((float(prediction["score"]) > 0) != int(row["y"]))
            for row, prediction in zip(rows, predictions, strict=True)
        ]
        assert float(result["cost"]) == pytest.approx(np.mean(costs))
        assert float(result["cost_low"]) < np.mean(costs) < float(result["cost_high"])
    cheapest = min(summary, key=lambda result: float(result["cost"]))
    assert cheapest["method"] == "tuned" and cheapest["recommended"] == "true"
    assert "The best cost per row" in (project / "results/main/answer.txt").read_text()

    main(["fit", str(tmp_path)])
    model, output_directory = project / "results/main/models/d/tuned.model", tmp_path / "validation"
    main(["validate", str(model), str(tmp_path / "test.csv"), "--out", str(output_directory)])
    validation = read_safe_csv(output_directory / "validation.csv")[0]
    assert validation["cost"] == project.read_table("outside.csv")[1]["cost"] != ""

    project.configure(make_config(methods, metric=USER_METRIC, **settings))
    project.run("all_scores")
    first_value = float(project.read_table()[0]["miss_rate"])
    project.write("methods/metrics.py", METRIC_SOURCE.replace("return ", "return 1 + "))
    result = project.run("all_scores")
    assert float(project.read_table()[0]["miss_rate"]) == pytest.approx(1 + first_value)
    assert "tune" in result.stage_kinds
