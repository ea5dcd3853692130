"""One-vs-one multiclass classification by pairwise coupling."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from skewbench.classify.base import FittedClassifier


@dataclass(frozen=True, eq=False)
class Pairs(FittedClassifier):
    classes: int
    models: tuple[FittedClassifier, ...]
    """One per class pair, in `combinations` order. Each scores the log odds of its second class."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return log probabilities under equal class priors, of shape (n_samples, n_classes).

        1 / P(a) is the sum over all classes b of the pairwise odds P(b) / P(a). So a class's score
        depends on the models that were trained on it (Price, Knerr, Personnaz and Dreyfus, 1994).
        """
        log_inverse_proba = np.zeros((len(X), self.classes))
        pairs = combinations(range(self.classes), 2)
        for (first_class, second_class), model in zip(pairs, self.models, strict=True):
            log_odds = model.decision_function(X)
            log_inverse_proba[:, first_class] = np.logaddexp(
                log_inverse_proba[:, first_class], log_odds
            )
            log_inverse_proba[:, second_class] = np.logaddexp(
                log_inverse_proba[:, second_class], -log_odds
            )
        return -log_inverse_proba - np.logaddexp.reduce(-log_inverse_proba, axis=1, keepdims=True)

    def get_best_params(self) -> dict[str, Any]:
        """Return the most common `best_params` among the pairs."""
        param_counts = Counter(tuple(model.get_best_params().items()) for model in self.models)
        return dict(param_counts.most_common(1)[0][0])
