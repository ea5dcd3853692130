"""Multiclass resampling: a 1D worked example with k = 3, and class sizes vs imbalanced-learn."""

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from multiclass_data import make_multiclass_blobs

from skewbench.pipeline.registry import get_step_classes
from skewbench.resample.base import Resampler
from skewbench.resample.training_set import TrainingSet

RESAMPLERS = {
    name: step for name, step in get_step_classes().items() if issubclass(step, Resampler)
}
# Clusters of four, so that a row's neighbors are the other three.
SMALL = [0, 1, 2, 100, 101]  # Three safe rows, and two on the border.
MIDDLE = [3, 102, 200, 201, 300, 301, 302]  # Two noise, two border and three safe rows.
LARGE = [103, 202, 203, 303, 400, 401, 402, 403, 404]
LINE_DATA = TrainingSet.from_arrays(
    np.array([*MIDDLE, *LARGE, *SMALL], float)[:, None], np.repeat([0, 1, 2], [7, 9, 5])
)


def run_sampler(name, data=LINE_DATA, **params):
    return RESAMPLERS[name](**params).resample(data, np.random.default_rng(0))


def get_segments(result):
    x, mapping = result.source_X[:, 0], result.row_mapping
    synthetic = slice(len(mapping.a) - len(mapping.b), None)
    return list(zip(result.y[synthetic], x[mapping.a[synthetic]], x[mapping.b], strict=True))


def get_removed_values(result):
    return set(result.source_X[:, 0]) - set(result.X[:, 0])


def test_each_minority_class_is_oversampled_from_its_border_rows():
    synthetic = get_segments(run_sampler("borderline-smote1", k=3, percent=100))
    assert [row[:2] for row in synthetic] == [(0, 200), (0, 201), (2, 100), (2, 101)]
    assert all(end in (SMALL if label else MIDDLE) for label, _, end in synthetic)
    assert np.bincount(run_sampler("rbos", k=3).y).tolist() == [9, 9, 9]


def test_borderline_smote2_interpolates_toward_nearest_row_of_any_other_class():
    synthetic = get_segments(run_sampler("borderline-smote2", k=3, percent=100))
    assert synthetic[2:4] + synthetic[6:] == [
        (0, 200, 202),
        (0, 201, 202),
        (2, 100, 102),
        (2, 101, 102),
    ]


def test_bam_removes_only_rows_surrounded_by_smaller_classes():
    # Like 200 and 201, rows 100 and 101 have neighbors in larger classes and are not removed.
    assert get_removed_values(run_sampler("bam", k1=3, k2=3, percent=0)) == {
        3,
        102,
        103,
        202,
        203,
        303,
    }
    synthetic = get_segments(run_sampler("bam", k1=3, percent=100))
    assert synthetic == [(0, 200, 201), (0, 201, 200), (2, 100, 101), (2, 101, 100)]


def test_rbus_removes_rows_bordering_smaller_classes():
    assert get_removed_values(run_sampler("rbus", k=3, percent=100)) == {102, 202, 203}


def test_rsu_rbo_undersamples_safe_rows_then_balances():
    result = run_sampler("rsu-rbo", k=3, remove_percent=100)
    assert get_removed_values(result) == {300, 301, 302, 400, 401, 402, 403, 404}
    assert [row[0] for row in get_segments(result)] == [0]
    assert np.bincount(result.y).tolist() == [5, 4, 5]


def test_spy_relabels_rows_of_larger_classes():
    result = run_sampler("spy", k=3)
    changed = result.y != LINE_DATA.y
    assert dict(zip(result.X[changed, 0], result.y[changed], strict=True)) == {3: 2, 303: 0}


def test_spy_assigns_shared_neighbor_to_smaller_class():
    x = np.array([1, 2, 3, 4, 0, 50, 51, 52, 53, -1, -2, -3], float)[:, None]
    result = run_sampler("spy", TrainingSet.from_arrays(x, np.repeat([0, 1, 2], [4, 5, 3])), k=3)
    assert result.y[4] == 2 and result.compute_diagnostics()["relabelled"] == 1


@pytest.mark.parametrize(
    ("name", "reference_class"), [("ros", RandomOverSampler), ("rus", RandomUnderSampler)]
)
def test_class_sizes_match_imbalanced_learn(name, reference_class):
    X, y = make_multiclass_blobs((31, 90, 7, 55))
    expected_y = reference_class().fit_resample(X, y)[1]
    assert np.array_equal(
        np.bincount(run_sampler(name, TrainingSet.from_arrays(X, y)).y), np.bincount(expected_y)
    )


def test_drop_rows_skips_only_class_that_would_become_empty():
    result = LINE_DATA.drop_rows(np.arange(9))
    assert (
        np.bincount(result.y).tolist() == [7, 7, 5]
        and result.compute_diagnostics()["class_spared"] == 1
    )


@pytest.mark.parametrize("name", RESAMPLERS)
def test_balanced_classes_are_unchanged(name):
    result = run_sampler(
        name, TrainingSet.from_arrays(*make_multiclass_blobs((20, 20, 20), shift=1))
    )
    assert result.compute_diagnostics()["unchanged"] == 1


@pytest.mark.parametrize("name", RESAMPLERS)
@pytest.mark.parametrize("sizes", [(1, 1, 2), (1, 30, 2, 30), (12, 40, 25, 6, 1)])
def test_all_classes_remain_and_synthetic_rows_have_base_row_label(name, sizes):
    X, y = make_multiclass_blobs(sizes, shift=1)
    result = run_sampler(name, TrainingSet.from_arrays(X, y))
    resampled_sizes, synthetic = np.bincount(result.y, minlength=len(sizes)), get_segments(result)
    assert resampled_sizes.all() and resampled_sizes[np.argmin(sizes)] >= min(sizes)
    assert all(
        start in X[y == label, 0] and sizes[label] < max(sizes) for label, start, _ in synthetic
    )
