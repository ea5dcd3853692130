"""Synthetic multiclass data."""

import numpy as np


def make_multiclass_blobs(class_counts=(30, 90, 15), column_count=4, shift=2.2, seed=0):
    """Return X and y, where class k has mean `shift` in column k and 0 elsewhere."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(class_counts)), class_counts)).astype(np.int8)
    class_means = shift * np.eye(len(class_counts), column_count)
    return rng.normal(size=(len(y), column_count)) + class_means[y], y
