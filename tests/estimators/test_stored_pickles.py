"""Estimators that versions 0.1 to 0.3 pickled, with their outputs. Never regenerate the files.

Commits 89063d1, 627d1b6 and 1c1ebf1 wrote them.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone


@pytest.fixture(params=["format1", "format2", "format3"])
def stored_cases(request):
    with gzip.open(Path(__file__).with_name("stored") / f"{request.param}.pickle.gz") as file:
        return pickle.load(file)


def compute_output(estimator, case):
    if case["method"] == "fit_resample":
        return estimator.fit_resample(case["X"], case["y"])[0]
    return getattr(estimator, case["method"])(case["X"])


def test_unpickled_estimator_reproduces_stored_output(stored_cases):
    assert len(stored_cases) > 10
    for name, case in stored_cases.items():
        actual = compute_output(case["estimator"], case)
        np.testing.assert_allclose(actual, case["expected"], atol=1e-5, err_msg=name)


def test_unpickled_estimator_can_be_cloned_and_refitted(stored_cases):
    for name, case in stored_cases.items():
        refitted = clone(case["estimator"]).fit(case["X"], case["y"])
        assert np.isfinite(compute_output(refitted, case)).all(), name
