"""A saved model as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from skewbench.data.predictions import ExternalPredictions, to_predicted_classes
from skewbench.io.cells import format_canonical_number, parse_number
from skewbench.io.findings import Finding
from skewbench.jobs.outdated_models import get_outdated_marker_path
from skewbench.loading.checks.ignored_checks import validate_ignore_checks
from skewbench.loading.new_data.reader import UnlabeledData, read_unlabeled_data
from skewbench.pipeline.model import FittedPipeline
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count


@dataclass(frozen=True)
class InputCheck:
    """The result of `Model.check`."""

    findings: list[Finding]
    """Findings on whole columns. One with action `stop` makes `predict` raise."""
    cautions: list[str]
    """For each row, why its prediction is unreliable; empty if it is like the training data."""


class Model(ClassifierMixin, BaseEstimator):
    """A fitted method, with its preprocessing, calibration, decision threshold and input checks.

    Get one from `load_model` or `Study.fit_model`. Each method's `X` is a DataFrame, whose columns
    are matched by name, an array with the columns `feature_names_in_`, or the path of a data file.

    Parameters
    ----------
    pipeline : FittedPipeline
    ignore_checks : collection of str, default=()
        Input checks that do not raise, such as "distribution-shift".

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels. They are numbers or booleans if all of them read as such.
    positive_class_ : label or None
        The class that the study treats as positive. None for a multiclass model.
    feature_names_in_ : ndarray of shape (n_features_in_,)
    n_features_in_ : int
    """

    def __init__(self, pipeline: FittedPipeline, ignore_checks: Collection[str] = ()) -> None:
        self.pipeline = pipeline
        self.ignore_checks = ignore_checks

    @property
    def classes_(self) -> np.ndarray:
        # scikit-learn's scorers and metrics assume that the classes are sorted.
        return np.sort(self._labels)

    @property
    def positive_class_(self) -> Any:
        return self._labels.tolist()[1] if len(self._labels) == 2 else None

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.pipeline.schema.columns, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def _labels(self) -> np.ndarray:
        """The class labels by the pipeline's class index."""
        return convert_class_names(self.pipeline.schema.labels)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None, **params: Any) -> NoReturn:
        """Raise `InputError`: ignoring the call would let cross-validation score training rows."""
        raise InputError(
            "A saved model cannot be fitted again. Use `Study.fit_model`, or wrap the model in "
            "sklearn.frozen.FrozenEstimator to use it as it is."
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return labels of shape (n_samples,), by the model's decision threshold."""
        return self._labels[to_predicted_classes(self._predict_and_warn(X).scores)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return calibrated probabilities of shape (n_samples, n_classes), as in `classes_`."""
        probabilities = self._predict_and_warn(X).calibrated_probabilities
        if probabilities is None:
            raise InputError(
                "`predict_proba` needs a calibrator, and this model has none: its study had "
                "`risks: false`, or too few rows of a class. Use `decision_function`."
            )
        if probabilities.ndim == 1:
            probabilities = np.column_stack([1 - probabilities, probabilities])
        return probabilities[:, np.argsort(self._labels)]

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores with the decision threshold subtracted.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a score above 0 predicts `classes_[1]`. Otherwise the highest wins.
        """
        scores, order = self._predict_and_warn(X).scores, np.argsort(self._labels)
        if scores.ndim == 2:
            return scores[:, order]
        return scores if order[1] == 1 else -scores

    def check(self, X: Any) -> InputCheck:
        """Compare `X` with the training data. Raises only if `X` cannot be encoded at all."""
        data = self._read_input(X, raise_blocking=False)
        return InputCheck(data.findings, data.row_warnings)

    def predict_with_checks(self, X: Any) -> tuple[UnlabeledData, ExternalPredictions]:
        """Return the checked rows and their predictions, by the pipeline's class index."""
        data = self._read_input(X, raise_blocking=True)
        return data, self.pipeline.predict(data.values)

    def adjust_to_prevalence(self, prevalence: float) -> "Model":
        """Return a copy recalibrated for data with this fraction of `positive_class_`."""
        if not 0 < prevalence < 1:
            raise InputError(f"`prevalence` must be between 0 and 1, got {prevalence!r}.")
        return Model(self.pipeline.adjust_to_prevalence(prevalence), self.ignore_checks)

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write a model file, and return the names that `load_model` will need in `trusted`."""
        return self.pipeline.save(Path(path))

    def _read_input(self, X: Any, *, raise_blocking: bool) -> UnlabeledData:
        ignored_checks = _validate_names(self.ignore_checks, "ignore_checks")
        validate_ignore_checks(ignored_checks)
        return read_unlabeled_data(
            X, self.pipeline.schema, ignored_checks, raise_blocking=raise_blocking
        )

    def _predict_and_warn(self, X: Any) -> ExternalPredictions:
        data, predictions = self.predict_with_checks(X)
        if cautions := [caution for caution in data.row_warnings if caution]:
            warnings.warn(
                f"X has {format_count(len(cautions), 'row')} unlike the training data "
                f"({cautions[0]}). `check(X)` lists them.",
                stacklevel=3,
            )
        return predictions


def load_model(path: str | os.PathLike[str], trusted: Collection[str] | None = None) -> Model:
    """Load a model file. By default, this runs no code from the file.

    Parameters
    ----------
    path : str or path-like
        A file from `skewbench fit` or `Model.save`.
    trusted : list of str, optional
        Other code that the model may load: packages, types, or .py files whose code it holds.

    Returns
    -------
    Model

    Raises
    ------
    UntrustedCodeError
        If the model needs code that `trusted` does not name. The message says what to name.
    """
    pipeline = FittedPipeline.load(Path(path), _validate_names(trusted, "trusted"))
    if (outdated_marker := get_outdated_marker_path(Path(path))).is_file():
        warnings.warn(outdated_marker.read_text(encoding="utf-8").strip(), stacklevel=2)
    return Model(pipeline)


def convert_class_names(names: list[str]) -> np.ndarray:
    """Convert class names to booleans or numbers, if all are such, as `pandas.read_csv` would."""
    if sorted(name.casefold() for name in names) == ["false", "true"]:
        return np.array([name.casefold() == "true" for name in names])
    if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
        return np.array([int(name) for name in names])
    numbers = [parse_number(name, ".") for name in names]
    if [None if number is None else format_canonical_number(number) for number in numbers] == names:
        return np.array(numbers)
    return np.array(names, object)


def _validate_names(names: Any, parameter: str) -> list[str]:
    if names is None:
        return []
    is_collection = isinstance(names, Collection) and not isinstance(names, str)
    if not (is_collection and all(isinstance(name, str | os.PathLike) for name in names)):
        raise InputError(f"`{parameter}` must be a list of names, got {names!r}.")
    return [os.fspath(name) for name in names]
