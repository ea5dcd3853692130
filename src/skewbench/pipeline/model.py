"""A method fitted on all rows of a dataset, which can predict and be saved to a model file."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from skewbench import artifact
from skewbench.base import FittedTransformer
from skewbench.classify.base import FittedClassifier, predict_and_validate
from skewbench.data.dataset import Dataset, Schema
from skewbench.data.predictions import ExternalPredictions
from skewbench.io.findings import Finding, load_findings
from skewbench.model_selection.splits import make_train_only_split
from skewbench.pipeline.calibration import (
    SigmoidCalibrator,
    SoftmaxCalibrator,
    compute_logit,
    make_calibrator,
)
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.serialization import (
    deserialize_component,
    deserialize_own_component,
    serialize_component,
)
from skewbench.pipeline.specs import MethodSpec, Threshold, needs_tuning, with_hyperparameters
from skewbench.pipeline.steps import apply_steps
from skewbench.pipeline.thresholds import get_rule_probability
from skewbench.third_party.known_estimators import CONFORMING_LIBRARY_PREFIXES
from skewbench.utils.errors import InputError

_PROBE_ROW_COUNT = 200
_TRIAL_ROWS_PER_CLASS = 50
_SERIALIZABLE_PREFIXES = (*CONFORMING_LIBRARY_PREFIXES, "lightgbm.", "xgboost.", "catboost.")


@dataclass(frozen=True)
class FittedPipeline:
    """The fitted transformers, classifier, decision threshold and calibrator of one method."""

    schema: Schema
    transforms: tuple[FittedTransformer, ...]
    classifier: FittedClassifier
    threshold: Threshold
    metadata: dict[str, Any]
    """The method's `definition`, its best hyperparameters (`chosen`) and its run's `origin`."""
    calibrator: SigmoidCalibrator | SoftmaxCalibrator | None = None
    prevalence: float | None = None
    """The fraction of positive rows that `calibrator` assumes. None for multiclass data."""
    findings: list[Finding] = field(default_factory=list)
    """The findings of the data checks on the training data."""
    probe_values: np.ndarray | None = None
    """Training rows on which `save` checks that a reloaded copy agrees. They are not saved."""
    use_skops: bool = True
    """False if that check found that skops does not restore the estimators."""

    def __repr__(self) -> str:
        return (
            f"<FittedPipeline: {len(self.schema.columns)} features, classes {self.schema.labels}>"
        )

    @classmethod
    def fit(
        cls,
        definition: MethodSpec,
        data: Dataset,
        scale: bool,
        seed: int,
        origin: str | None = None,
        *,
        calibrate: bool = False,
    ) -> "FittedPipeline":
        """Fit a method on all rows of `data`, exactly as a study fits each training set.

        Parameters
        ----------
        definition : MethodSpec
            The method's steps, hyperparameter grids and threshold rule.
        data : Dataset
            The training data.
        scale : bool
            Whether to standardize the features.
        seed : int
            The seed from which each step's random generator is derived.
        origin : str or None
            Identifies the study run that the model comes from. Stored in `metadata`.
        calibrate : bool
            Whether to fit a calibrator by inner cross-validation.

        Returns
        -------
        FittedPipeline
        """
        split, tuning_result = make_train_only_split(len(data.y), seed), None
        if needs_tuning(definition):
            tuning_result = tune_method(definition, data, scale, split.seeds)
        elif calibrate:
            with suppress(InputError):  # As in a study, the model then stays uncalibrated.
                tuning_result = tune_method(definition, data, scale, split.seeds)
        encoded_fold = FoldEncoder(data, scale, impute_all_columns=True).encode_split(split)
        fold = apply_steps(encoded_fold, definition["steps"], tuning_result)
        return cls(
            schema=data.schema,
            transforms=fold.fitted_steps[:-1],
            classifier=fold.fitted_steps[-1],
            threshold=tuning_result["cutoff"] if tuning_result else 0.0,
            metadata={"definition": definition, "chosen": fold.best_params, "origin": origin},
            calibrator=make_calibrator(*tuning_result["calibration"])
            if tuning_result and calibrate
            else None,
            prevalence=float(np.average(data.y == 1, weights=data.weights))
            if len(fold.class_counts) == 2
            else None,
            findings=data.findings,
            probe_values=data.values[:: 1 + len(data.y) // _PROBE_ROW_COUNT].copy(),
        )

    def decision_function(self, values: np.ndarray) -> np.ndarray:
        """Compute scores, with the decision threshold subtracted.

        Parameters
        ----------
        values : ndarray of shape (n_samples, n_features)
            Rows encoded like `Dataset.values`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            A binary score above 0 predicts the positive class. Otherwise the highest score wins.
        """
        for transformer in self.transforms:
            values = transformer.transform(values)
        return predict_and_validate(self.classifier, values)[0] - np.asarray(self.threshold)

    def predict(self, values: np.ndarray) -> ExternalPredictions:
        """Return the scores of `values` and, with a calibrator, their calibrated probabilities."""
        scores = self.decision_function(values)
        if self.calibrator is None:
            return ExternalPredictions(scores, None, None)
        probabilities = self.calibrator.compute_probabilities(scores)
        return ExternalPredictions(scores, probabilities, self.calibrator.threshold_probability)

    def adjust_to_prevalence(self, prevalence: float) -> "FittedPipeline":
        """Return a copy recalibrated for `prevalence`, with unchanged class-conditional densities.

        A threshold set by `risk` or `costs` keeps its probability. Any other keeps its score.
        """
        if (class_count := len(self.schema.labels)) > 2:
            raise InputError(
                f"--prevalence needs a positive class, and this model has {class_count} classes."
            )
        if not isinstance(self.calibrator, SigmoidCalibrator) or self.prevalence is None:
            raise InputError(
                "--prevalence needs calibrated probabilities, and this model has no calibrator. "
                "Fit it again from a study with `risks: true`."
            )
        prior_shift = compute_logit(prevalence) - compute_logit(self.prevalence)
        calibrator = self.calibrator._replace(intercept=self.calibrator.intercept + prior_shift)
        rule_probability = get_rule_probability(self.metadata["definition"]["cutoff"])
        threshold_shift = (
            0.0 if rule_probability is None else calibrator.invert_probability(rule_probability)
        )
        assert not isinstance(self.threshold, list)
        return replace(
            self,
            threshold=self.threshold + threshold_shift,
            calibrator=calibrator.shift_by_threshold(threshold_shift),
            prevalence=prevalence,
        )

    def save(self, path: str | Path) -> list[str]:
        """Write a model file, and return the names that `load` needs in `trusted`."""
        steps_header, arrays = self.serialize_steps()
        header = {
            "schema": asdict(self.schema),
            "about": self.metadata,
            **steps_header,
            "calibration": self.calibrator,
            "prevalence": self.prevalence,
            "findings": [asdict(finding) for finding in self.findings],
        }
        artifact.save(path, header, arrays)
        return steps_header["trust"]

    def serialize_steps(self) -> tuple[artifact.Header, artifact.Arrays]:
        """Return the steps' header entries and arrays, having checked a reloaded copy."""
        # skops silently loses some state, such as boolean dict keys, that pickle keeps.
        for use_skops in (True, False) if self.use_skops else (False,):
            arrays: artifact.Arrays = {}
            serialized = serialize_component(
                [self.transforms, self.classifier, self.threshold], arrays, use_skops=use_skops
            )
            (transforms, classifier, _), names = deserialize_own_component(serialized, arrays)
            if self._has_same_scores(replace(self, transforms=transforms, classifier=classifier)):
                return {"model": serialized, "trust": names, "use_skops": use_skops}, arrays
        raise InputError(
            "The model cannot be saved: after pickling and unpickling, it does not give the same "
            "scores. Check the `__getstate__` and `__setstate__` of its classes."
        )

    def _has_same_scores(self, other: "FittedPipeline") -> bool:
        if (values := self.probe_values) is None:
            return True
        try:
            other_scores = other.decision_function(values)
        except InputError:
            self.decision_function(values)  # If the original fails too, report its error.
            return False
        scores = self.decision_function(values)
        # A model whose scores are random differs from itself as well.
        return np.allclose(scores, other_scores, rtol=1e-9, atol=1e-12) or not np.allclose(
            scores, self.decision_function(values), rtol=1e-9, atol=1e-12
        )

    @classmethod
    def load(cls, path: str | Path, trusted: Collection[str] = ()) -> "FittedPipeline":
        header, arrays = artifact.load(path)
        if "model" not in header:
            raise InputError(f"{path} is not a model file. Create one with `skewbench fit`.")
        transforms, classifier, threshold = deserialize_component(
            header["model"], arrays, trusted, header.get("trust", ())
        )
        calibration = header["calibration"]
        return cls(
            schema=Schema(**header["schema"]),
            transforms=transforms,
            classifier=classifier,
            threshold=threshold,
            metadata=header["about"],
            calibrator=make_calibrator(*calibration) if calibration else None,
            prevalence=header["prevalence"],
            findings=load_findings(header["findings"]),
            use_skops=header.get("use_skops", True),
        )


def read_names_to_trust(path: str | Path) -> list[str]:
    """Return what the model file says that it needs in `trusted`. This loads no estimator."""
    return artifact.load(path, header_only=True)[0].get("trust", [])


def check_serializable(definition: MethodSpec, data: Dataset, scale: bool, seed: int) -> None:
    """Raise `InputError` before the full fit if a trial fit on a few rows cannot be saved."""
    if all(
        step["kind"] == "resample"
        or not step["target"]
        or step["target"].startswith(_SERIALIZABLE_PREFIXES)
        for step in definition["steps"]
    ):
        return
    class_rows = [np.flatnonzero(data.y == label) for label in np.unique(data.y)]
    sample = data.select_rows(
        np.sort(np.concatenate([rows[:_TRIAL_ROWS_PER_CLASS] for rows in class_rows]))
    )
    untuned = definition.copy()
    untuned["cutoff"], untuned["steps"] = "default", []
    for step in definition["steps"]:
        first_candidate = {name: values[0] for name, values in step["tune"].items()}
        untuned["steps"].append({**with_hyperparameters(step, first_candidate), "tune": {}})
    try:
        with warnings.catch_warnings(action="ignore"):
            model = FittedPipeline.fit(untuned, sample, scale, seed)
    except InputError:  # The method may need more rows. The full fit reports a real error.
        return
    model.serialize_steps()
