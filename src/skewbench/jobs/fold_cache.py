"""Cache a block's encoded folds, so that commands that share a process encode each fold once."""

import os
from dataclasses import dataclass, field, replace
from functools import lru_cache

from skewbench.base import Fold
from skewbench.jobs.named_datasets import load_named_dataset
from skewbench.jobs.split_artifacts import load_splits
from skewbench.model_selection.splits import Split
from skewbench.pipeline.fold_encoder import FoldEncoder

_MAX_CACHED_CELLS = 2_000_000


@dataclass(frozen=True)
class EncodedFoldCache:
    fold_encoder: FoldEncoder
    splits: list[Split]
    _folds_by_index: dict[int, Fold] = field(default_factory=dict)

    @classmethod
    def load(
        cls, data_path: str, splits_path: str, scale: bool, columns_key: str | None = None
    ) -> "EncodedFoldCache":
        change_times = tuple(os.stat(file).st_ctime_ns for file in (data_path, splits_path))  # noqa: PTH116
        return _load_fold_cache(data_path, splits_path, scale, columns_key, change_times)

    def get_fold(self, split_index: int) -> Fold:
        """Return the encoded fold. Cached arrays are copied, so steps may modify the result."""
        fold = self._folds_by_index.get(split_index) or self.fold_encoder.encode_split(
            self.splits[split_index]
        )
        if (fold.X.size + fold.X_test.size) * len(self.splits) > _MAX_CACHED_CELLS:
            return fold
        self._folds_by_index[split_index] = fold
        X, y, X_test = (array.copy("K") for array in (fold.X, fold.y, fold.X_test))
        return replace(fold, X=X, y=y, X_test=X_test)


@lru_cache(maxsize=1)
def _load_fold_cache(
    data_path: str,
    splits_path: str,
    scale: bool,
    columns_key: str | None,
    change_times: tuple[int, ...],
) -> EncodedFoldCache:
    """Load the data and splits. `change_times` serves only as part of the cache key."""
    data = load_named_dataset(data_path, columns_key)
    return EncodedFoldCache(FoldEncoder(data, scale), load_splits(splits_path))
