"""BAM, the border adjustment method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import compute_smaller_class_fraction, find_border_rows
from skewbench.resample.sampling import OVERSAMPLING_PERCENT, generate_smote_rows
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param, make_range_constraint


class BamTrace(NamedTuple):
    """The intermediate results of BAM, for plotting."""

    border_indices: np.ndarray
    oversampled: TrainingSet
    noise_indices: np.ndarray
    result: TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class Bam(Resampler):
    """Border adjustment method: oversample the minority border, then remove majority noise.

    Synthetic rows are interpolated between minority border rows: those with at least half, but not
    all, of their `k1` neighbors in other classes. Majority rows that are then surrounded by
    minority rows are removed.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class's border rows. None uses the multiple of
        100 that comes closest to balancing the classes.
    k1 : int, default=5
        Number of nearest neighbors for finding border rows and for interpolation.
    k2 : int, default=7
        Number of nearest neighbors for finding noise, including synthetic rows.
    noise_share : float, default=0.5
        A majority row is removed if at least this fraction of its `k2` neighbors belong to smaller
        classes.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "bam"
    display_name = "the border adjustment method BAM"
    citation = (
        "Nguyen TH, Dang XT (2019). BAM: border adjustment method improve the efficiency of "
        "imbalanced biological data classification. HNUE Journal of Science 64(6), 173–182."
    )
    estimator_name = "BAM"

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)
    k1: int = declare_param(5, POSITIVE_INTEGER)
    k2: int = declare_param(7, POSITIVE_INTEGER)
    noise_share: float = declare_param(0.5, make_range_constraint(0.01, 1))

    def resample_with_trace(self, data: TrainingSet, rng: np.random.Generator) -> BamTrace:
        border_indices = find_border_rows(data, data.minority_indices, self.k1)
        synthetic_batches = [
            generate_smote_rows(
                data,
                class_indices,
                candidate_indices=class_indices,
                percent=self.percent,
                k=self.k1,
                rng=rng,
            )
            for class_indices in data.split_by_class(border_indices)
        ]
        oversampled = data.append_rows(*synthetic_batches)
        noise_indices = data.majority_indices[
            compute_smaller_class_fraction(oversampled, data.majority_indices, self.k2)
            >= self.noise_share
        ]
        return BamTrace(
            border_indices, oversampled, noise_indices, oversampled.drop_rows(noise_indices)
        )

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        return self.resample_with_trace(data, rng).result
