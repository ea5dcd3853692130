import numpy as np
import pytest
from method_helpers import (
    TUNED_METHOD,
    make_array_dataset,
    make_method_definition,
    run_method_in_memory,
)
from project import make_binary_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skewbench.model_selection.splits import make_inner_fold_masks
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.tuning_score import find_best_threshold
from skewbench.utils.seeds import SeedContext


def test_tuning_scores_match_sklearn_grid_search():
    X, y = make_binary_blobs(column_count=20)
    X[:, :10] *= 30
    c_values = [1e-5, 1e-2, 10]
    definition = make_method_definition(
        {"classify": {"name": "logistic", "C": c_values}}, "roc_auc"
    )
    tuning_result = tune_method(definition, make_array_dataset(X, y), False, SeedContext(1))
    masks = make_inner_fold_masks(y, None, 5, SeedContext(1).make_rng("inner"))
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), LogisticRegression(max_iter=1000)),
        {"logisticregression__C": c_values},
        scoring="roc_auc",
        cv=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks],
    ).fit(X, y)
    tuning_scores = [candidate["roc_auc"] for candidate in tuning_result["tried"]]
    assert np.allclose(tuning_scores, search.cv_results_["mean_test_score"])
    assert tuning_result["settings"] == [{"C": c_values[search.best_index_]}]


def test_tuning_scores_every_candidate_and_fits_best():
    X, y = make_binary_blobs()
    fold, tuning_result = run_method_in_memory(TUNED_METHOD, make_array_dataset(X, y))
    assert len(tuning_result["tried"]) == 8
    assert (
        tuning_result["settings"]
        == max(tuning_result["tried"], key=lambda candidate: candidate["gmean"])["settings"]
    )
    best_params = fold.best_params
    assert fold.X.shape == (120 + 30 * best_params["percent"] // 100, best_params["components"])


def test_rmsep_selects_informative_components():
    X, y = make_binary_blobs(300, 100, 8, shift=0)
    X *= [50, 20, 1, 1, 1, 1, 1, 1]
    X[:, 2] += 10 * y
    method = {"reduce": {"name": "pca", "components": "rmsep"}}
    assert run_method_in_memory(method, make_array_dataset(X, y), scale=False)[0].X.shape[1] == 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("metric", "reference_metric"),
    [("f1", f1_score), ("gmean", lambda y, y_pred: np.prod(recall_score(y, y_pred, average=None)))],
)
def test_find_best_threshold_matches_exhaustive_search(seed, metric, reference_metric):
    X, y = make_binary_blobs(40, 10, 1, seed=seed)
    scores = X[:, 0].round(1)
    best_score = max(reference_metric(y, scores > threshold) for threshold in np.unique(scores))
    assert reference_metric(y, scores > find_best_threshold(y, scores, metric)) == pytest.approx(
        best_score
    )
