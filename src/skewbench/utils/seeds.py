"""Random number generators that depend only on the seed and the position in the study."""

from dataclasses import dataclass, replace

import numpy as np

_STAGE_KEYS = {"folds": 0, "resample": 1, "reduce": 2, "classify": 3, "inner": 4}


@dataclass(frozen=True)
class SeedContext:
    """A seed and a split. `repeat`, `fold` and `inner_fold` are 1-based; 0 means all rows."""

    seed: int
    repeat: int = 0
    fold: int = 0
    inner_fold: int = 0

    def make_rng(self, stage: str, position: int = 0) -> np.random.Generator:
        """Return the generator for `stage`. `position` distinguishes steps of the same kind."""
        spawn_key = (_STAGE_KEYS[stage], position, self.repeat, self.fold, self.inner_fold)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=spawn_key))

    def with_inner_fold(self, inner_fold: int) -> "SeedContext":
        return replace(self, inner_fold=inner_fold)
