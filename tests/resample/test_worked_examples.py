"""Each resampler on a 1D worked example with k = 3.

    x      0  1  2  3.1  10 11.2 12 13.1  20 21 21.8 23 24.3  30 31 32.1 33.3
    class  +  +  +   -    +   -   +   -    -  -   +   -   -    -  -   -    -

Minority: 0, 1 and 2 have one majority neighbor (safe), 10 and 12 two (border), 21.8 three (noise).
Majority: 3.1 has three minority neighbors (noise), 11.2 and 13.1 two (border); the rest are safe.
"""

import numpy as np
import pytest

from skewbench.resample.bam import Bam
from skewbench.resample.borderline_smote1 import BorderlineSmote1
from skewbench.resample.borderline_smote2 import BorderlineSmote2
from skewbench.resample.rbos import Rbos
from skewbench.resample.rbus import Rbus
from skewbench.resample.ros import Ros
from skewbench.resample.rsu_rbo import RsuRbo
from skewbench.resample.rus import Rus
from skewbench.resample.smote import Smote
from skewbench.resample.spy import Spy
from skewbench.resample.training_set import TrainingSet

MINORITY = [0, 1, 2, 10, 12, 21.8]
SAFE_MAJORITY = [20, 21, 23, 24.3, 30, 31, 32.1, 33.3]
MAJORITY = [3.1, 11.2, 13.1, *SAFE_MAJORITY]


def make_line_data(minority=MINORITY, majority=MAJORITY):
    X = np.array([*minority, *majority], float)[:, None]
    return TrainingSet.from_arrays(X, np.arange(len(X)) < len(minority))


def run_sampler(sampler, data=None):
    return sampler.resample(data or make_line_data(), np.random.default_rng(0))


def get_segments(result):
    """Return (base value, neighbor value) for each synthetic row."""
    x, mapping = result.source_X[:, 0], result.row_mapping
    return list(zip(x[mapping.a[len(mapping.a) - len(mapping.b) :]], x[mapping.b], strict=True))


def get_removed_values(result):
    return set(MAJORITY) - set(result.X[~result.y, 0])


def test_smote_interpolates_toward_nearest_minority_neighbor():
    result = run_sampler(Smote(percent=200, k=1))
    nearest = [(0, 1), (1, 0), (2, 1), (10, 12), (12, 10), (21.8, 12)]  # 1 ties: 0 comes first
    assert get_segments(result) == [pair for pair in nearest for _ in range(2)]
    synthetic_values = result.X[17:, 0]
    assert all(
        min(pair) < x < max(pair)
        for x, pair in zip(synthetic_values, get_segments(result), strict=True)
    )


@pytest.mark.parametrize(
    ("percent", "added_count"), [(None, 6), (0, 0), (5, 0), (25, 2), (50, 3), (100, 6), (250, 15)]
)
def test_smote_rounds_row_count_half_up(percent, added_count):
    result = run_sampler(Smote(percent=percent))
    assert result.compute_diagnostics()["added"] == added_count
    assert result.compute_diagnostics()["unchanged"] == (added_count == 0)
    per_row = np.bincount(result.row_mapping.a[17:], minlength=6)
    assert per_row.max() - per_row.min() <= 1


def test_borderline_smote1_interpolates_from_border_rows():
    expected = {(10, 12), (10, 2), (10, 1), (12, 10), (12, 21.8), (12, 2)}
    result = run_sampler(BorderlineSmote1(percent=5000, k=3))
    assert set(get_segments(result)) == expected
    assert result.compute_diagnostics()["added"] == 100


def test_borderline_smote2_adds_rows_toward_nearest_majority_row():
    result = run_sampler(BorderlineSmote2(percent=200, k=3))
    assert get_segments(result)[:4] == get_segments(run_sampler(BorderlineSmote1(percent=200, k=3)))
    assert get_segments(result)[4:] == [(10, 11.2), (12, 11.2)]
    assert 10 <= result.X[-2, 0] < 10.6 < 11.6 < result.X[-1, 0] <= 12


def test_rbos_duplicates_border_rows():
    synthetic_values = run_sampler(Rbos(percent=1000, k=3)).X[17:, 0]
    assert (len(synthetic_values), set(synthetic_values)) == (20, {10, 12})


def test_rbus_removes_majority_border_rows():
    assert get_removed_values(run_sampler(Rbus(percent=100, k=3))) == {11.2, 13.1}
    assert get_removed_values(run_sampler(Rbus(k=3))) in ({11.2}, {13.1})


def test_rsu_rbo_removes_safe_rows_and_duplicates_border_rows():
    result = run_sampler(RsuRbo(k=3))
    assert len(get_removed_values(result)) == 4 and get_removed_values(result) < set(SAFE_MAJORITY)
    assert (result.y.sum(), (~result.y).sum()) == (7, 7)
    assert result.X[-1, 0] in (10, 12)


def test_bam_oversamples_border_then_removes_noise():
    trace = Bam(percent=300, k1=3, k2=4, noise_share=0.75).resample_with_trace(
        make_line_data(), np.random.default_rng(0)
    )
    assert trace.oversampled.X[trace.border_indices, 0].tolist() == [10, 12]
    assert get_segments(trace.result) == [(10, 12)] * 3 + [(12, 10)] * 3
    # 11.2 and 13.1 are removed only after oversampling: before, half their neighbors are minority.
    assert get_removed_values(trace.result) == {3.1, 11.2, 13.1}
    assert get_removed_values(run_sampler(Bam(percent=0, k1=3, k2=4, noise_share=0.75))) == {3.1}


def test_ros_duplicates_minority_rows_until_balanced():
    synthetic_values = run_sampler(Ros()).X[17:, 0]
    assert len(synthetic_values) == 5 and set(synthetic_values) <= set(MINORITY)


def test_rus_removes_majority_rows_until_balanced():
    assert len(get_removed_values(run_sampler(Rus()))) == 5


def test_spy_relabels_neighbors_of_safe_minority_rows():
    result = run_sampler(Spy(k=3))
    assert set(result.X[result.y, 0]) == {*MINORITY, 3.1}
    assert result.compute_diagnostics()["relabelled"] == 1


def test_smote_uses_available_neighbors_when_fewer_than_k():
    result = run_sampler(Smote(percent=100), make_line_data(minority=[0, 4]))
    assert get_segments(result) == [(0, 4), (4, 0)]
    assert result.compute_diagnostics()["few_neighbours"] == 1


@pytest.mark.parametrize("sampler", [BorderlineSmote1(), BorderlineSmote2(), Rbos(), Bam()])
@pytest.mark.parametrize("minority", [[-50, -51, -52, -53, -54, -55], [22]])
def test_data_is_unchanged_without_border_rows(sampler, minority):
    assert run_sampler(sampler, make_line_data(minority)).compute_diagnostics()["unchanged"] == 1


@pytest.mark.parametrize("sampler", [Bam(noise_share=0.01), Rus(percent=100)])
def test_sampler_never_removes_entire_class(sampler):
    result = run_sampler(sampler, make_line_data([0, 2, 4], [1, 3, 5, 6]))
    assert (~result.y).sum() == 4
    assert result.compute_diagnostics()["class_spared"] == 1
