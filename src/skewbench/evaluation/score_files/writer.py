"""Write a study's CSV score files. Their bytes do not depend on the order of the config."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skewbench.evaluation.dataset_scores import DatasetScores
from skewbench.evaluation.ranking import PairwiseComparison
from skewbench.evaluation.score_files.columns import (
    CALIBRATION_COLUMNS,
    build_calibration_cells,
    build_class_cells,
    build_count_cells,
    build_validation_cells,
    list_class_columns,
    list_single_fold_metrics,
    list_validation_columns,
)
from skewbench.evaluation.study_description import (
    StudyDescription,
    get_study_metrics,
    list_multiclass_datasets,
)
from skewbench.metrics.base import Metric
from skewbench.metrics.confusion_matrix import BinaryCounts
from skewbench.utils.safe_csv import write_safe_csv

RowIterator = Iterator[list[object]]


def write_score_files(
    description: StudyDescription, scores: dict[str, DatasetScores], output_directory: Path
) -> None:
    """Write summary.csv, scores.csv and tests.csv.

    A study with a `test` file also gets outside.csv, and one with a multiclass dataset gets
    classes.csv and confusion.csv.

    Parameters
    ----------
    description : StudyDescription
    scores : dict of str to DatasetScores
        Keyed by dataset name.
    output_directory : Path
    """
    metric_name, scores = description["metric"], dict(sorted(scores.items()))
    metrics = get_study_metrics(description)
    estimate_columns = [
        name + suffix for name in metrics for suffix in ("", "_sd", "_low", "_high")
    ]
    fold_metric_names = list_single_fold_metrics(metrics)
    verdict_columns = ["undefined_folds", "beats_chance", "recommended", "expected"]
    write_safe_csv(
        output_directory / "summary.csv",
        ["dataset", "method", *estimate_columns, *verdict_columns, *CALIBRATION_COLUMNS],
        _iter_summary_rows(scores, metric_name, metrics),
    )
    write_safe_csv(
        output_directory / "scores.csv",
        [
            "dataset",
            "method",
            "repeat",
            "fold",
            *BinaryCounts._fields,
            *fold_metric_names,
            "fold_name",
        ],
        _iter_fold_rows(description, scores, fold_metric_names),
    )
    write_safe_csv(
        output_directory / "tests.csv",
        ["dataset", "method_a", "method_b", *PairwiseComparison._fields, "metric", "verdict"],
        _iter_pair_rows(description, scores),
    )
    if any(entry["outside"] for entry in description["datasets"].values()):
        header = ["dataset", "method", *list_validation_columns(metrics)]
        write_safe_csv(
            output_directory / "outside.csv", header, _iter_external_rows(scores, metrics)
        )
    if multiclass_datasets := list_multiclass_datasets(description):
        class_names = {
            name: description["datasets"][name]["class_names"]
            for name in sorted(multiclass_datasets)
        }
        header = ["dataset", "method", "tested_on", *list_class_columns()]
        write_safe_csv(
            output_directory / "classes.csv", header, _iter_class_rows(class_names, scores)
        )
        header = ["dataset", "method", "repeat", "fold", "label", "prediction", "rows"]
        write_safe_csv(
            output_directory / "confusion.csv", header, _iter_confusion_rows(class_names, scores)
        )


def _iter_summary_rows(
    scores: dict[str, DatasetScores], metric_name: str, metrics: dict[str, Metric]
) -> RowIterator:
    for dataset, dataset_scores in scores.items():
        recommendation = dataset_scores.recommendation
        for method, result in dataset_scores.method_results.items():
            estimates = [value for name in metrics for value in result.estimates[name]]
            is_better_than_chance = dataset_scores.rankings[metric_name].is_better_than_chance.get(
                method
            )
            recommendation_cells = (
                [True, recommendation.expected_score]
                if recommendation and recommendation.method == method
                else [False, None]
            )
            verdict_cells = [
                result.undefined_fold_count,
                is_better_than_chance,
                *recommendation_cells,
            ]
            yield [
                dataset,
                method,
                *estimates,
                *verdict_cells,
                *build_calibration_cells(result.calibration),
            ]


def _iter_fold_rows(
    description: StudyDescription, scores: dict[str, DatasetScores], metric_names: list[str]
) -> RowIterator:
    for dataset, dataset_scores in scores.items():
        fold_names = description["datasets"][dataset]["fold_names"]
        for method, result in dataset_scores.method_results.items():
            counts = build_count_cells(result.confusion_matrices).tolist()
            values = result.fold_scores[metric_names].tolist()
            for repeat, fold in np.ndindex(result.fold_scores.shape):
                key_cells = [dataset, method, repeat + 1, fold + 1]
                fold_name = fold_names[fold] if fold_names else None
                yield [*key_cells, *counts[repeat][fold], *values[repeat][fold], fold_name]


def _iter_external_rows(
    scores: dict[str, DatasetScores], metrics: dict[str, Metric]
) -> RowIterator:
    for dataset, dataset_scores in scores.items():
        for method, result in dataset_scores.method_results.items():
            if result.external_validation:
                yield [
                    dataset,
                    method,
                    *build_validation_cells(result.external_validation, metrics),
                ]


def _iter_class_rows(
    class_names: dict[str, list[str]], scores: dict[str, DatasetScores]
) -> RowIterator:
    for dataset, names in class_names.items():
        for method, result in scores[dataset].method_results.items():
            for name, class_result in zip(names, result.class_scores, strict=True):
                yield [dataset, method, "folds", *build_class_cells(name, class_result)]
            if result.external_validation:
                for name, validation in zip(
                    names, result.external_validation.class_scores, strict=True
                ):
                    yield [dataset, method, "test file", *build_class_cells(name, validation)]


def _iter_confusion_rows(
    class_names: dict[str, list[str]], scores: dict[str, DatasetScores]
) -> RowIterator:
    for dataset, names in class_names.items():
        for method, result in scores[dataset].method_results.items():
            for repeat, fold, true_class, predicted_class in np.argwhere(
                result.confusion_matrices
            ).tolist():
                count = result.confusion_matrices[repeat, fold, true_class, predicted_class]
                yield [
                    dataset,
                    method,
                    repeat + 1,
                    fold + 1,
                    names[true_class],
                    names[predicted_class],
                    count.item(),
                ]


def _iter_pair_rows(description: StudyDescription, scores: dict[str, DatasetScores]) -> RowIterator:
    metric_name = description["metric"]
    for dataset, dataset_scores in scores.items():
        ranking = dataset_scores.control_ranking or dataset_scores.rankings[metric_name]
        for a, b in ranking.pair_indices:
            comparison = ranking.get_comparison(a, b)
            if description["datasets"][dataset]["design"] != "repeats":
                # The corrected t-test assumes random folds of equal size.
                comparison = comparison._replace(p_corrected=np.nan, p_holm=np.nan)
            yield [dataset, a, b, *comparison, metric_name, ranking.get_verdict(a, b)]
