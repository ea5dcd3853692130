"""Inner cross-validation splits of one training set, for tuning and calibration."""

import numpy as np

from skewbench.data.dataset import Dataset
from skewbench.model_selection.splits import Split, make_inner_fold_masks
from skewbench.model_selection.time_splits import make_expanding_window_masks
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext


def make_inner_splits(
    train: Dataset, fold_count: int, seeds: SeedContext, repeat_index: int = 0
) -> list[Split]:
    """Split a training set for inner cross-validation.

    No group is divided. With `train.time`, all test rows are later than their training rows.

    Parameters
    ----------
    train : Dataset
    fold_count : int
        Maximum number of splits.
    seeds : SeedContext
        Seeds of the outer split.
    repeat_index : int, default=0
        Each value gives a different random partition, except with `train.time`.

    Returns
    -------
    list of Split
        With row indices into `train`.
    """
    if train.time is None:
        test_masks = make_inner_fold_masks(
            train.y, train.groups, fold_count, seeds.make_rng("inner", repeat_index)
        )
        split_masks = [(~mask, mask) for mask in test_masks]
    else:
        split_masks = make_expanding_window_masks(train.y, train.groups, train.time, fold_count)
        if (
            len({label for _, test_mask in split_masks for label in train.y[test_mask].tolist()})
            < 2
        ):
            raise InputError(
                "Inner cross-validation with `time` needs every class in the earlier rows of each "
                "training set and two classes in its later rows. Use a method without tuning."
            )
    return [
        Split(
            np.flatnonzero(train_mask),
            np.flatnonzero(test_mask),
            seeds.with_inner_fold(fold_number),
        )
        for fold_number, (train_mask, test_mask) in enumerate(
            split_masks, 1 + repeat_index * fold_count
        )
    ]
