"""The protocol of pipeline steps: each step takes a `Fold` and returns a `Fold`."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from skewbench.utils.seeds import SeedContext

StepKind = Literal["resample", "reduce", "classify"]

# How to merge a diagnostic that two steps report. The default, for row counts, is `sum`.
_DIAGNOSTIC_AGGREGATORS: dict[str, Any] = {
    "unchanged": min,
    "few_neighbours": max,
    "class_spared": max,
    "components_capped": max,
    "components": lambda values: values[-1],
}


class FittedTransformer(Protocol):
    def transform(self, X: np.ndarray) -> np.ndarray:
        """Transform each row of `X` independently of the other rows."""


class FoldSource(NamedTuple):
    """The features of a split before encoding, for a step that takes a DataFrame."""

    values: np.ndarray
    """`Dataset.values` itself, so that a fold holds no second copy of its rows."""
    train_indices: np.ndarray
    test_indices: np.ndarray
    schema: Any
    """The dataset's `Schema`."""


@dataclass(frozen=True)
class Fold:
    """The data of one train/test split, as it passes through the steps of a pipeline.

    Steps are fitted on `X` and `y`. `X_test` is only transformed, and its labels are not included.
    """

    X: np.ndarray
    """Training features, of shape (n_samples, n_features)."""
    y: np.ndarray
    """Training class indices, of shape (n_samples,)."""
    X_test: np.ndarray
    """Test features, of shape (n_test_samples, n_features)."""
    seeds: SeedContext
    class_counts: np.ndarray
    """Training row count of each class before resampling. Every count is positive."""
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    """`groups` and `time` have one value per training row, and are None after resampling."""
    diagnostics: dict[str, int] = field(default_factory=dict)
    """Counts and flags that the steps record for the report."""
    fitted_steps: tuple[Any, ...] = ()
    """The fitted steps that were applied to `X_test`, in order. A saved model stores these."""
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    """`scores` and `probabilities` are for `X_test`; see `FittedClassifier` for their shapes."""
    best_params: dict[str, Any] = field(default_factory=dict)
    """Hyperparameter values that were tuned on the training rows, by name."""
    one_hot_columns: tuple[np.ndarray, ...] = ()
    """For each categorical feature, its one-hot column indices in `X`. Empty after a reducer."""
    weights: np.ndarray | None = None
    """Sample weight of each training row, with mean 1. None if the dataset has no weights."""
    source: FoldSource | None = None
    """None after a reducer, which replaces the dataset's columns."""

    def with_resampled_rows(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> "Fold":
        return replace(self, X=X, y=y, groups=None, time=None, weights=weights)

    def apply_transformer(self, transformer: FittedTransformer) -> "Fold":
        X = transformer.transform(self.X)
        X_test = transformer.transform(self.X_test) if len(self.X_test) else X[:0]
        fitted_steps = (*self.fitted_steps, transformer)
        return replace(
            self, X=X, X_test=X_test, fitted_steps=fitted_steps, one_hot_columns=(), source=None
        )

    def with_diagnostics(self, diagnostics: dict[str, int]) -> "Fold":
        merged = self.diagnostics | diagnostics
        for name in self.diagnostics.keys() & diagnostics:
            aggregate = _DIAGNOSTIC_AGGREGATORS.get(name, sum)
            merged[name] = aggregate((self.diagnostics[name], diagnostics[name]))
        return replace(self, diagnostics=merged)


class Step:
    """Base class of steps. A built-in step is a dataclass of its parameters, in its own module.

    `pipeline.registry` discovers the subclasses of `Resampler`, `Reducer` and `Classifier`.
    """

    kind: ClassVar[StepKind]
    name: ClassVar[str]
    """The step's name in a config."""
    display_name: ClassVar[str]
    """The step's name in report text."""
    citation: ClassVar[str | None] = None
    estimator_name: ClassVar[str | None] = None
    """The name of its scikit-learn class in `skewbench`."""
    supports_weights: ClassVar[bool] = False
    """Whether the step uses `Fold.weights`. If not, a study with sample weights refuses it."""

    @classmethod
    def build(cls, target: str | None, params: dict[str, Any]) -> Self:
        return cls(**params)

    def apply(self, fold: Fold, rng: np.random.Generator) -> Fold:
        raise NotImplementedError
