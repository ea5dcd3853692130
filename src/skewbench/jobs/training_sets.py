"""Load a resampled or reduced training set for analysis outside the workflow."""

from pathlib import Path

import numpy as np

from skewbench import artifact
from skewbench.data.dataset import Dataset
from skewbench.data.split_records import load_split_records
from skewbench.jobs.fold_cache import EncodedFoldCache
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.split_artifacts import load_splits
from skewbench.migration import format1
from skewbench.model_selection.splits import Split
from skewbench.pipeline.fold_encoder import FoldEncoder


def load_training_set(
    path: str | Path, repeat: int, fold: int, root: str | Path = "."
) -> tuple[np.ndarray, np.ndarray]:
    """Load the training set of one fold from a resampled or reduced artifact.

    Parameters
    ----------
    path : str or Path
        An artifact in results/stages/resampled/ or results/stages/reduced/.
    repeat : int
        Repeat number, starting at 1.
    fold : int
        Fold number, starting at 1.
    root : str or Path, default="."
        The working directory in which Snakemake ran.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The training rows after the artifact's stage.
    y : ndarray of shape (n_samples,)
        For binary data, True for the positive class. For multiclass data, class indices.

    Raises
    ------
    IndexError
        If the artifact does not contain this `repeat` and `fold`.
    """
    header, records = load_split_records(path)
    if job := header.get("job"):
        header = format1.migrate_training_set_header(job)
        stored_folds = artifact.load(Path(root, job["folds"]))
        splits = [Split(*split) for split in format1.iter_splits(job, *stored_folds)]
    else:
        splits = load_splits(Path(root, header["inputs"]["splits"][0]))
    is_reduced = "X" in records[0].arrays
    upstream_paths = [] if is_reduced else header["inputs"]["earlier"]
    fold_encoder = FoldEncoder(
        Dataset.load(Path(root, header["inputs"]["data"][0])), header["scale"]
    )
    fold_loader = FoldLoader(
        EncodedFoldCache(fold_encoder, splits),
        [
            *(load_split_records(Path(root, upstream_path))[1] for upstream_path in upstream_paths),
            records,
        ],
    )
    split_keys = [(split.seeds.repeat, split.seeds.fold) for split in splits]
    if (repeat, fold) not in split_keys:
        raise IndexError(
            f"repeat={repeat}, fold={fold} is out of range: "
            f"{path} holds (repeat, fold) {split_keys[0]} to {split_keys[-1]}."
        )
    loaded_fold = fold_loader.load_fold(split_keys.index((repeat, fold)))
    is_binary = len(loaded_fold.class_counts) == 2
    return loaded_fold.X, loaded_fold.y == 1 if is_binary else loaded_fold.y
