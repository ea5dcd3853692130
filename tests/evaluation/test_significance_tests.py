import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from skewbench.evaluation.significance_tests import (
    apply_holm_correction,
    compute_corrected_t_test,
    compute_welch_p_value,
)


@pytest.mark.parametrize("seed", range(10))
def test_welch_p_value_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(0.7, 0.02, 20), rng.normal(0.71, 0.05, 2 + seed)
    assert compute_welch_p_value(a, b) == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False).pvalue
    )


def test_welch_p_value_handles_constant_series_and_single_repeats():
    assert compute_welch_p_value(np.full(20, 0.3), np.full(20, 0.1 + 0.2)) == 1
    assert compute_welch_p_value(np.full(20, 0.3), np.full(20, 0.4)) == 0
    varying_values = np.array([0.2, 0.5, 0.6])
    assert compute_welch_p_value(np.full(3, 0.3), varying_values) == pytest.approx(
        stats.ttest_1samp(varying_values, 0.3).pvalue
    )
    assert np.isnan(compute_welch_p_value(np.array([0.3]), np.array([0.4])))


def test_corrected_t_test_matches_worked_example():
    # Mean 0.2 and variance 0.01, so the error is sqrt(0.01 (1/3 + 1/2)) and t^2 = 4.8.
    # On 2 degrees of freedom p = 1 - t / sqrt(2 + t^2).
    result = compute_corrected_t_test(np.array([[0.1, 0.2, 0.3]]))
    assert result.p_value == pytest.approx(1 - (4.8 / 6.8) ** 0.5)


@pytest.mark.parametrize("shape", [(20, 10), (1, 10), (5, 2)])
def test_corrected_t_test_matches_scipy_with_inflated_standard_error(shape):
    differences = np.random.default_rng(0).normal(0.03, 0.1, shape)
    differences[0, 0] = np.nan
    values = differences.ravel()[1:]
    inflation = np.sqrt(1 + len(values) / (shape[1] - 1))
    oracle = stats.ttest_1samp(values.mean() + inflation * (values - values.mean()), 0)
    expected = (values.mean(), oracle.pvalue, len(values))
    assert compute_corrected_t_test(differences) == pytest.approx(expected)


def test_corrected_t_test_handles_zero_variance_and_too_few_folds():
    assert compute_corrected_t_test(np.zeros((20, 10))) == (0, 1, 200)
    assert compute_corrected_t_test(np.full((2, 10), 0.25)) == (0.25, 2**-19, 20)
    two_fold_result = compute_corrected_t_test(np.full((1, 2), 0.25))
    assert two_fold_result.p_value == 0.5
    assert np.isnan(compute_corrected_t_test(np.array([[0.1], [0.2]])).p_value)
    all_nan_result = compute_corrected_t_test(np.full((2, 3), np.nan))
    assert all_nan_result.fold_count == 0
    assert np.isnan(all_nan_result.p_value)


@pytest.mark.parametrize("seed", range(5))
def test_holm_correction_matches_statsmodels(seed):
    p_values = (np.random.default_rng(seed).random(12) ** 4).round(3).tolist()
    untested, *adjusted = apply_holm_correction([np.nan, *p_values])
    assert np.isnan(untested)
    assert adjusted == pytest.approx(multipletests(p_values, method="holm")[1])
