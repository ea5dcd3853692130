"""Migrate the state of pickled estimators."""

from typing import Any, NamedTuple

import numpy as np


class OneVsRestModel(NamedTuple):
    """The binary model for each class that formats 1 and 2 fitted on multiclass data."""

    models: list[Any]

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return np.stack([model.decision_function(X) for model in self.models], axis=1)


def migrate_classifier_state(state: dict[str, Any]) -> dict[str, Any]:
    if len(state.get("models_", ())) > 1:
        return state | {"models_": [OneVsRestModel(state["models_"])]}
    return state
