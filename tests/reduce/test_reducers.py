import numpy as np
import pytest
from project import make_binary_blobs
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from skewbench.reduce.pca import Pca
from skewbench.reduce.pls import Pls
from skewbench.reduce.rmsep import compute_rmsep_curve, select_component_count

RNG = np.random.default_rng(0)
SHAPES = [(200, 6), (40, 1500), (50, 50), (400, 230), (230, 400)]


def make_mixed_scale_data(row_count, column_count):
    X, y = make_binary_blobs(row_count, row_count // 4, column_count)
    return X * np.geomspace(0.1, 100, column_count) + 50, y


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("max_gram_size", [0, 2500])
def test_pca_agrees_with_scikit_learn(shape, max_gram_size, monkeypatch):
    monkeypatch.setattr("skewbench.reduce.pca._MAX_GRAM_MATRIX_SIZE", max_gram_size)
    X, y = make_mixed_scale_data(*shape)
    expected = PCA(4, svd_solver="full").fit(X[5:]).transform(X)
    assert np.allclose(Pca().fit_reducer(X[5:], y[5:], RNG).transform(X), expected, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_pls_agrees_with_scikit_learn(shape):
    X, y = make_mixed_scale_data(*shape)
    expected = PLSRegression(4, scale=False).fit(X[5:], y[5:]).transform(X)
    assert np.allclose(Pls().fit_reducer(X[5:], y[5:], RNG).transform(X), expected, atol=1e-6)


@pytest.mark.parametrize("reducer", [Pca(), Pls()])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_component_count_is_capped_at_rank(reducer, offset):
    X, y = make_binary_blobs(column_count=3)
    X = np.column_stack([X, 250.1 * X[:, 0], np.full(len(X), 0.1)]) + offset
    assert reducer.fit_reducer(X, y, RNG).directions.shape == (5, 3)


@pytest.mark.parametrize("reducer", [Pca(), Pls()])
@pytest.mark.parametrize("shape", [(20, 3), (20, 300)])
def test_constant_data_transforms_to_zeros(reducer, shape):
    X = np.full(shape, 0.1)
    assert not reducer.fit_reducer(X, np.arange(20) < 5, RNG).transform(X + 1).any()


@pytest.mark.parametrize(
    ("reducer", "make_regressor"),
    [
        (Pls(), lambda component_count: PLSRegression(component_count, scale=False)),
        (Pca(), lambda component_count: make_pipeline(PCA(component_count), LinearRegression())),
    ],
)
def test_rmsep_agrees_with_scikit_learn(reducer, make_regressor):
    X, y = make_mixed_scale_data(100, 6)
    splits = [(X[train], y[train], X[test], y[test]) for train, test in KFold(5).split(X)]
    predicted = [
        cross_val_predict(make_regressor(component_count), X, y * 1.0, cv=KFold(5))
        for component_count in range(1, 7)
    ]
    expected = np.sqrt(((np.array(predicted) - y) ** 2).mean(axis=1))
    curve = compute_rmsep_curve(reducer, splits, RNG)
    assert np.allclose(curve[1:7], expected)
    assert np.allclose(curve[7:], expected[-1])


def test_select_component_count_returns_smallest_count_near_minimum():
    assert select_component_count(np.array([0.5, 0.4, 0.302, 0.3, 0.31])) == 2
    assert select_component_count(np.array([0.3, 0.4, 0.5])) == 1
