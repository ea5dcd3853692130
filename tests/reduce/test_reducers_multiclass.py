import numpy as np
import pytest
from multiclass_data import make_multiclass_blobs
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import f_classif

from skewbench import PLS
from skewbench.reduce.pls import Pls
from skewbench.reduce.rmsep import compute_rmsep_curve
from skewbench.reduce.select import Select, compute_balanced_correlations

RNG = np.random.default_rng(0)


def fit_nipals(component_count, X, y):
    return PLSRegression(component_count, scale=False, tol=1e-24, max_iter=20_000).fit(
        X, np.eye(4)[y]
    )


@pytest.mark.parametrize("column_count", [6, 300])
def test_pls_matches_scikit_learn_on_one_hot_labels(column_count):
    X, y = make_multiclass_blobs((30, 50, 8, 20), column_count)
    X_new = make_multiclass_blobs(column_count=column_count, seed=1)[0]
    reference = fit_nipals(5, X, y)
    actual = Pls(components=5).fit_reducer(X, y, RNG).transform(X_new)
    assert np.allclose(actual, reference.transform(X_new), atol=1e-6)
    assert np.array_equal(PLS(components=5).fit(X, y.astype(str)).transform(X_new), actual)


@pytest.mark.parametrize("test_class_count", [4, 3])
def test_rmsep_averages_over_one_hot_columns(test_class_count):
    X, y = make_multiclass_blobs((30, 50, 8, 20), 6)
    X_test, y_test = make_multiclass_blobs((30, 50, 8, 20)[:test_class_count], 6, seed=1)
    curve = compute_rmsep_curve(Pls(), [(X, y, X_test, y_test)], RNG)
    for component_count in (1, 2, 5):
        errors = fit_nipals(component_count, X, y).predict(X_test) - np.eye(4)[y_test]
        assert curve[component_count] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_selection_matches_anova_f_on_balanced_classes():
    X, y = make_multiclass_blobs((10, 40, 20), 30, shift=0.5)
    repeat_counts = 40 // np.bincount(y)[y]
    f_statistics = f_classif(X.repeat(repeat_counts, axis=0), y.repeat(repeat_counts))[0]
    assert np.allclose(
        compute_balanced_correlations(X, y) ** 2, 2 * f_statistics / (2 * f_statistics + 117)
    )
    assert set(Select(keep=5).fit_reducer(X, y, RNG).columns) == set(np.argsort(-f_statistics)[:5])
