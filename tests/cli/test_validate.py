"""End-to-end tests of `skewbench validate`, from a saved model to the output files."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from skewbench.cli.main import main
from skewbench.config.methods import resolve_method
from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.new_data.reader import read_validation_data
from skewbench.pipeline.model import FittedPipeline
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make_patients(row_count, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(row_count, 2)), columns=["a", "b"])
    is_ill = rng.random(row_count) < 1 / (1 + np.exp(1.5 - 1.5 * table.a))
    return table.assign(outcome=np.where(is_ill, "ill", "well"))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("validate")
    make_patients(200, 0).to_csv(directory / "old.csv", index=False)
    dataset = read_dataset({"path": str(directory / "old.csv"), "label": "outcome"})
    definition = resolve_method({"classify": "logistic"}, "gmean", {})
    for name, calibrate in (("with", True), ("without", False)):
        FittedPipeline.fit(definition, dataset, True, 1, calibrate=calibrate).save(
            directory / f"{name}.model"
        )
    new_data = make_patients(300, 1)
    new_data["site"] = np.where(new_data.index < 150, "=<b>$x$", "south")
    new_data.loc[(new_data.index > 280) & (new_data.outcome == "well"), "site"] = "spa"
    new_data.to_csv(directory / "new.csv", index=False)
    return directory


def run_validate(input_directory, output_directory, *options, model="with"):
    main(
        [
            "validate",
            str(input_directory / f"{model}.model"),
            str(input_directory / "new.csv"),
            "--out",
            str(output_directory),
            *options,
        ]
    )


def test_overall_and_subgroup_metrics_match_scikit_learn(input_directory, tmp_path, capsys):
    run_validate(input_directory, tmp_path, "--by", "site")
    new_data = pd.read_csv(input_directory / "new.csv")
    new_data["risk"] = (
        FittedPipeline.load(input_directory / "with.model")
        .predict(new_data[["a", "b"]].to_numpy())
        .calibrated_probabilities
    )
    rows = {row["value"]: row for row in read_safe_csv(tmp_path / "validation.csv")}
    assert rows.keys() == {"", "=<b>$x$", "south", "spa"}
    for value in ("", "=<b>$x$", "south"):
        subgroup = new_data[new_data.site == value] if value else new_data
        for name, reference_metric in (
            ("roc_auc", metrics.roc_auc_score),
            ("brier", metrics.brier_score_loss),
        ):
            low, score, high = (
                float(rows[value][name + suffix]) for suffix in ("_low", "", "_high")
            )
            assert low < score < high
            assert score == pytest.approx(
                reference_metric(subgroup.outcome == "ill", subgroup.risk)
            )
    assert rows["spa"]["roc_auc"] == rows["spa"]["sensitivity"] == ""

    output = " ".join(capsys.readouterr().out.split())
    assert f"its ROC AUC is {float(rows['']['roc_auc']):.0%}" in output
    assert "A class is absent from 'spa'" in output
    report_html = (tmp_path / "validation.html").read_text(encoding="utf-8")
    assert report_html.count("<img") == 3
    assert "<b>$x$" not in report_html


def test_continuous_by_column_is_binned(input_directory, tmp_path, capsys):
    run_validate(input_directory, tmp_path, "--by", "a", model="without")
    assert "into 4 bins" in " ".join(capsys.readouterr().out.split())
    values = pd.read_csv(input_directory / "new.csv", float_precision="round_trip")["a"]
    quartiles = values.groupby(pd.qcut(values, 4), observed=True)
    expected = [f"{subgroup.min()} to {subgroup.max()}" for _, subgroup in quartiles]
    assert [row["value"] for row in read_safe_csv(tmp_path / "validation.csv")[1:]] == expected

    schema = FittedPipeline.load(input_directory / "without.model").schema
    unbinned = read_validation_data(input_directory / "new.csv", schema, "a", bin_count=0)
    assert len(unbinned.subgroup_names) == 300
    with pytest.raises(SystemExit, match="--bins 3 needs a numeric column"):
        run_validate(input_directory, tmp_path, "--by", "site", "--bins", "3")


def test_validate_replaces_only_its_unedited_output_files(input_directory, tmp_path, capsys):
    (tmp_path / "validation.html").write_text("mine")
    with pytest.raises(SystemExit, match=r"validation\.html was not written by"):
        run_validate(input_directory, tmp_path, model="without")
    assert [path.name for path in tmp_path.iterdir()] == ["validation.html"]

    (tmp_path / "validation.html").rename(tmp_path / "mine.html")
    run_validate(input_directory, tmp_path, "--by", "site", model="without")
    assert "gives no risks" in " ".join(capsys.readouterr().out.split())
    run_validate(input_directory, tmp_path, model="without")
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {"validation"}
    assert (tmp_path / "mine.html").read_text() == "mine"

    (tmp_path / "validation.csv").write_text("edited")
    with pytest.raises(SystemExit, match="has been edited"):
        run_validate(input_directory, tmp_path, model="without")
    assert (tmp_path / "validation.csv").read_text() == "edited"
