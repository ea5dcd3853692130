"""Combine the description of a study with the scores of its datasets."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from skewbench.evaluation.dataset_scores import DatasetScores, MethodResult
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.ranking import Estimate, Ranking
from skewbench.evaluation.study_description import (
    StepEntry,
    StudyDescription,
    SweepEntry,
    get_main_metric,
    get_min_class_count,
    get_study_metrics,
)
from skewbench.inspection.results import InspectionResult
from skewbench.report import manifest
from skewbench.third_party.targets import format_target

if TYPE_CHECKING:
    from skewbench.evaluation.control_comparison import ControlComparison
    from skewbench.evaluation.rank_tests import MultiDatasetComparison

StudyImportances = dict[str, dict[str, InspectionResult]]
"""Feature importances, keyed by dataset and then by method."""


class StudyResults:
    """The results that tables, figures and text are built from.

    Datasets and methods are in the order of the config.

    Parameters
    ----------
    description : StudyDescription
        The datasets, methods and settings of the study.
    dataset_scores : dict of str to DatasetScores
        Scores by dataset name.
    importances : StudyImportances, optional
        Feature importances by dataset and method.
    """

    def __init__(
        self,
        description: StudyDescription,
        dataset_scores: dict[str, DatasetScores],
        importances: StudyImportances | None = None,
    ) -> None:
        self.description, self.importances = description, importances or {}
        self.metrics = get_study_metrics(description, get_min_class_count(description))
        max_class_count = max(
            len(entry["class_names"]) for entry in description["datasets"].values()
        )
        metric_name = description["metric"]
        self.metric = replace(
            self.metrics[metric_name], bounds=get_main_metric(description, max_class_count).bounds
        )
        """The main metric, named for the smallest class count and with bounds for the largest."""
        self.metric_specs = [self.metric.spec, *description.get("metric_specs", ())]
        """The main metric, then the costs that methods declare."""
        self.dataset_scores = {
            dataset: dataset_scores[dataset] for dataset in description["datasets"]
        }
        self.rankings = self.get_rankings(self.metric.name)

    @cached_property
    def runs(self) -> dict[tuple[str, str], MethodResult]:
        """The results of the runs that finished, keyed by (dataset, method)."""
        return {
            (dataset, method): scores.method_results[method]
            for dataset, scores in self.dataset_scores.items()
            for method in self.description["methods"]
            if method in scores.method_results
        }

    @cached_property
    def multi_dataset_comparison(self) -> "MultiDatasetComparison | None":
        if len(self.rankings) < 2:
            return None
        # Imported lazily, because scipy.stats takes half a second to import.
        from skewbench.evaluation.rank_tests import MultiDatasetComparison

        return MultiDatasetComparison.from_rankings(self.rankings, self.metric)

    @cached_property
    def method_comparison(self) -> "ControlComparison | None":
        if (
            not manifest.has_control_comparison(self.description)
            or self.multi_dataset_comparison is None
        ):
            return None
        from skewbench.evaluation.control_comparison import ControlComparison

        if control := self.description["control"]:
            return ControlComparison.from_multi_dataset(
                self.multi_dataset_comparison, control["name"], control["against"]
            )
        return ControlComparison.from_multi_dataset(self.multi_dataset_comparison, None, {})

    @cached_property
    def axis_comparison(self) -> "ControlComparison | None":
        """The comparison of the values on the control's axis, or else of the grid's samplers."""
        axis = manifest.get_summary_axis(self.description)
        if self.method_comparison is None or axis is None:
            return None
        from skewbench.evaluation.control_comparison import ControlComparison, compute_axis_means
        from skewbench.evaluation.rank_tests import MultiDatasetComparison, list_noise_datasets

        grid, control = self.description["grid"], self.description["control"]
        axis_means = {
            dataset: compute_axis_means(ranking, grid, axis)
            for dataset, ranking in self.rankings.items()
        }
        noise_datasets = list_noise_datasets(self.rankings)
        multi_dataset = MultiDatasetComparison.from_signed_scores(
            self.metric, axis_means, noise_datasets
        )
        if multi_dataset is None:
            return None
        if control is None or control["axis"] is None:
            return ControlComparison.from_multi_dataset(multi_dataset, None, {}, axis)
        references = {
            value: control["name"] for value in multi_dataset.methods if value != control["name"]
        }
        return ControlComparison.from_multi_dataset(
            multi_dataset, control["name"], references, axis
        )

    @property
    def main_comparison(self) -> "ControlComparison | None":
        """The comparison that the report starts with."""
        control = self.description["control"]
        if control and control["axis"] is None:
            return self.method_comparison
        return self.axis_comparison or self.method_comparison

    @property
    def title(self) -> str:
        datasets = list(self.dataset_scores)
        subject = ", ".join(datasets) if len(datasets) <= 3 else f"{len(datasets)} datasets"
        return self.description["title"] or f"Handling class imbalance in {subject}"

    @property
    def published_results(self) -> dict[str, Any]:
        """The results published in the paper that the study reproduces, or an empty dict."""
        return self.description["published"] or {}

    def get_class_names(self, dataset: str) -> list[str]:
        return self.description["datasets"][dataset]["class_names"]

    def get_featured_method(self, dataset: str) -> str | None:
        """Return the recommended method, or else the top-ranked one, for single-method outputs."""
        if recommendation := self.dataset_scores[dataset].recommendation:
            return recommendation.method
        return next(iter(self.rankings[dataset].ranked_methods), None)

    def find_threshold_failures(self, dataset: str) -> list[str]:
        """List the methods that beat chance by ROC AUC but not by the main metric, best first."""
        auc_ranking = self.dataset_scores[dataset].rankings["roc_auc"]
        beats_chance = self.rankings[dataset].is_better_than_chance
        return [
            method
            for method in auc_ranking.ranked_methods
            if auc_ranking.is_better_than_chance.get(method) and beats_chance.get(method) is False
        ]

    def is_at_chance(self, dataset: str) -> bool:
        """Return whether no method is better than chance, even by ROC AUC."""
        return self.rankings[dataset].is_at_chance_level and not self.find_threshold_failures(
            dataset
        )

    def get_named_fold_scores(self, dataset: str, method: str) -> dict[str, ValidationResult]:
        """Map each period or group name to its scores. Empty for repeated cross-validation."""
        fold_names = self.description["datasets"][dataset]["fold_names"]
        return (
            dict(zip(fold_names, self.runs[dataset, method].fold_validations, strict=True))
            if fold_names
            else {}
        )

    def get_featured_importance(self, dataset: str) -> tuple[str, InspectionResult] | None:
        """Return (method, importances) of the featured method, or else the best that has any."""
        by_method = self.importances.get(dataset, {})
        for method in (self.get_featured_method(dataset), *self.rankings[dataset].ranked_methods):
            if method in by_method and by_method[method]["variables"]:
                return method, by_method[method]
        return None

    def get_published_entry(self, dataset: str) -> dict[str, Any]:
        return self.published_results.get("datasets", {}).get(dataset, {})

    def get_rankings(self, metric_name: str) -> dict[str, Ranking]:
        return {
            dataset: scores.rankings[metric_name] for dataset, scores in self.dataset_scores.items()
        }

    def get_sweep_estimates(self, sweep: SweepEntry, dataset: str) -> dict[str, Estimate]:
        """Map each sweep value that finished, as a string, to its estimate of the main metric."""
        ranking = (
            self.dataset_scores[dataset].sweep_rankings.get(sweep["name"], {}).get(self.metric.name)
        )
        estimates = ranking.estimates if ranking else {}
        return {
            value: estimates[value] for value in map(str, sweep["values"]) if value in estimates
        }

    def get_step_description(self, name: str) -> StepEntry:
        return self.description["steps"].get(name, StepEntry(wording=name, citation=None))

    def get_classifier_name(self, dataset: str, method: str) -> str:
        return format_target(self.runs[dataset, method].definition["steps"][-1]["name"])


def sum_confusion_matrices(result: MethodResult | ValidationResult) -> np.ndarray:
    """Return the confusion matrix summed over repeats and folds, shape (n_classes, n_classes)."""
    if isinstance(result, ValidationResult):
        return result.confusion_matrix
    matrices = result.confusion_matrices
    return matrices.reshape(-1, *matrices.shape[-2:]).sum(axis=0)
