from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from finding_helpers import get_finding
from method_helpers import compute_out_of_fold_scores, make_array_dataset, make_method_definition
from sklearn.metrics import roc_auc_score

from skewbench.inspection.perturbation import measure_score_shifts
from skewbench.loading.dataset_reader import read_dataset
from skewbench.model_selection.splits import Split
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.model import FittedPipeline
from skewbench.pipeline.steps import apply_steps
from skewbench.utils.seeds import SeedContext

CASE_PATH = Path(__file__).parents[1] / "cases/informative-missing.csv"
SPLIT = Split(np.arange(120), np.arange(120, 160), SeedContext(1))
STEPS = make_method_definition("auto")["steps"]


def make_informative_missing_dataset(seed=0):
    """Return a dataset whose only signal is the missingness of its categorical feature."""
    rng, y = np.random.default_rng(seed), np.arange(160) % 4 == 0
    X = np.c_[rng.normal(size=160), rng.random(160) < 0.1, rng.normal(size=160)]
    X[y, 1] = np.nan
    return make_array_dataset(X, y, categories={"x1": ["a", "b"]})


def test_saved_model_uses_missing_indicators(tmp_path):
    FittedPipeline.fit(
        make_method_definition("auto"), make_informative_missing_dataset(), True, 1
    ).save(tmp_path / "model")
    new_dataset = make_informative_missing_dataset(seed=1)
    assert np.array_equal(
        FittedPipeline.load(tmp_path / "model").decision_function(new_dataset.values) > 0,
        new_dataset.y == 1,
    )


@pytest.mark.parametrize("scale", [False, True])
def test_missing_values_only_in_test_rows_add_no_indicator(scale):
    dataset = make_informative_missing_dataset()
    dataset.values[SPLIT.test, 0] = np.nan
    fold = apply_steps(FoldEncoder(dataset, scale).encode_split(SPLIT), STEPS)
    assert fold.fitted_steps[0].flagged.tolist() == [1]
    assert np.array_equal(fold.scores > 0, dataset.y[SPLIT.test] == 1)


def test_feature_importance_includes_missing_indicator():
    dataset = make_informative_missing_dataset()
    arrays = measure_score_shifts(
        dataset, SPLIT, FoldEncoder(dataset, True).encode_split(SPLIT), STEPS, None
    ).arrays
    shift_by_column = dict(zip(arrays["measured"], arrays["square"].mean(axis=1), strict=True))
    assert shift_by_column[1] > 10 * max(shift_by_column[0], shift_by_column[2])


@pytest.mark.parametrize("method", ["logistic", "original", "smote-pls", "smote-nc"])
def test_every_method_gets_missing_indicators(method):
    dataset = read_dataset({"path": str(CASE_PATH), "label": "outcome"})
    assert get_finding(dataset, "mostly-missing").columns == ["lactate"]
    auc_with_indicators, auc_without_indicators = (
        roc_auc_score(
            dataset.y,
            compute_out_of_fold_scores(method, replace(dataset, missing_indicators=is_enabled)),
        )
        for is_enabled in (True, False)
    )
    is_measured = ~np.isnan(dataset.values[:, 3])
    assert auc_with_indicators > roc_auc_score(dataset.y, is_measured) - 0.08
    assert auc_without_indicators < 0.65 or method != "logistic"


def test_missing_indicators_setting_changes_array_hash():
    hashes = {
        read_dataset({"path": str(CASE_PATH), "label": "outcome", **settings}).hash_arrays()
        for settings in ({}, {"missing_indicators": True}, {"missing_indicators": False})
    }
    assert len(hashes) == 2
