from pathlib import Path

import pytest

from skewbench.artifact import FORMAT_VERSION
from skewbench.config.methods import resolve_method
from skewbench.loading.dataset_reader import read_dataset
from skewbench.migration.provenance import StoredRun, migrate_run

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"


def make_run(file_name, classifier="svm"):
    source = {"path": str(CASES_DIRECTORY / file_name), "label": "outcome"}
    return StoredRun(source, {"steps": [{"classify": {"name": classifier}}]}, "gmean")


@pytest.mark.parametrize(
    ("stored_format", "row_count", "positive"), [(3, 360, "0"), (FORMAT_VERSION, 200, "1")]
)
def test_migrate_run_preserves_rows_and_positive_class(stored_format, row_count, positive):
    oversampled, mostly_ones = (
        read_dataset(migrate_run(make_run(file_name), stored_format).source)
        for file_name in ("smoted.csv", "mostly-ones.csv")
    )
    assert (len(oversampled.y), mostly_ones.schema.labels[1]) == (row_count, positive)


@pytest.mark.parametrize("classifier", ["svm", "auto"])
def test_migrate_run_enables_missing_indicators_only_for_auto(classifier):
    source = migrate_run(make_run("informative-missing.csv", classifier), 3).source
    assert read_dataset(source).missing_indicators == (classifier == "auto")


def test_migrate_run_maps_rusboost_to_imbalanced_learn():
    _, method, metric = migrate_run(make_run("clean.csv", "rusboost"), 3)
    (step,) = resolve_method(method, metric, {})["steps"]
    assert step["target"] == "imblearn.ensemble.RUSBoostClassifier"
