"""Aggregate one method's per-split perturbation records into a feature ranking."""

import numpy as np

from skewbench.data.dataset import Dataset, Schema
from skewbench.data.split_records import SplitRecord
from skewbench.inspection.importance import PooledPerturbations
from skewbench.inspection.odds_ratios import estimate_odds_ratios
from skewbench.inspection.perturbation import MAX_PERTURBED_FEATURES
from skewbench.inspection.results import FeatureImportance, InspectionResult

_MIN_RELIABLE_UNIT_COUNT = 10


def rank_features(data: Dataset, schema: Schema, records: list[SplitRecord]) -> InspectionResult:
    """Estimate and rank the feature importances of one method on one dataset.

    Parameters
    ----------
    data : Dataset
        The dataset as the fit jobs see it, without feature and class names.
    schema : Schema
        The original feature and class names.
    records : list of SplitRecord
        The output of `measure_score_shifts` for each split.

    Returns
    -------
    InspectionResult
        The features by descending importance, with selection stability and odds ratios.
    """
    feature_count, metadata = len(schema.columns), records[0].metadata
    perturbations = PooledPerturbations(data, records)
    selection_frequencies = None
    if all(record.metadata["selects"] for record in records):
        selected_columns = np.concatenate([record.arrays["kept"] for record in records])
        selection_frequencies = np.bincount(selected_columns, minlength=feature_count) / len(
            records
        )
    stability = (
        None
        if selection_frequencies is None
        else compute_nogueira_stability(selection_frequencies, len(records))
    )

    vip_scores = _average_vip_scores(records, feature_count)
    features = []
    for column in _list_reported_columns(perturbations, feature_count):
        estimate = perturbations.estimate_importance(column)
        feature = FeatureImportance(
            name=schema.columns[column],
            importance=estimate.value,
            low=estimate.low,
            high=estimate.high,
            stands_out=estimate.is_significant,
            significant_classes={
                schema.labels[label]: float(value) for label, value in estimate.significant_classes
            },
            selected=None
            if selection_frequencies is None
            else float(selection_frequencies[column]),
            vip=None if np.isnan(vip_scores[column]) else float(vip_scores[column]),
        )
        features.append(feature)
    features.sort(key=lambda feature: -feature["importance"])

    train_indices = np.unique(np.concatenate([record.arrays["trained"] for record in records]))
    odds_ratios, odds_ratio_notes = estimate_odds_ratios(
        metadata["steps"], data, schema, train_indices
    )
    return InspectionResult(
        variables=features,
        columns=feature_count,
        stability=stability,
        odds_ratios=odds_ratios,
        notes=_build_notes(perturbations, stability) + odds_ratio_notes,
    )


def compute_nogueira_stability(selection_frequencies: np.ndarray, split_count: int) -> float | None:
    """Compute the stability of feature selection from each feature's selection frequency.

    Return None for a single split, or if every feature is always selected.

    Nogueira, Sechidis and Brown (2018), Journal of Machine Learning Research 18(174), 1-54.
    """
    mean_frequency = selection_frequencies.mean()
    if split_count < 2 or mean_frequency == 1:
        return None
    variance = (
        split_count
        / (split_count - 1)
        * np.mean(selection_frequencies * (1 - selection_frequencies))
    )
    return float(1 - variance / (mean_frequency * (1 - mean_frequency)))


def _list_reported_columns(perturbations: PooledPerturbations, feature_count: int) -> list[int]:
    """List the perturbed columns or, with few features, also those that no split selected."""
    if perturbations.min_class_unit_count < 2:
        return []
    if feature_count <= MAX_PERTURBED_FEATURES:
        return list(range(feature_count))
    perturbed_columns = np.concatenate(
        [record.arrays["measured"] for record in perturbations.records]
    )
    return np.unique(perturbed_columns).tolist()


def _average_vip_scores(records: list[SplitRecord], feature_count: int) -> np.ndarray:
    """Average each column's VIP over the splits in which PLS received it; NaN if there are none."""
    selected_columns = np.concatenate([record.arrays["kept"] for record in records])
    vip_scores = np.concatenate([record.arrays["vip"] for record in records])
    has_score = ~np.isnan(vip_scores)
    totals = np.bincount(selected_columns[has_score], vip_scores[has_score], feature_count)
    split_counts = np.bincount(selected_columns[has_score], minlength=feature_count)
    return np.divide(
        totals, split_counts, out=np.full(feature_count, np.nan), where=split_counts > 0
    )


def _build_notes(perturbations: PooledPerturbations, stability: float | None) -> list[str]:
    records, min_unit_count = perturbations.records, perturbations.min_class_unit_count
    unit_name = "rows" if perturbations.data.groups is None else "groups"
    notes = []
    if min_unit_count < 2:
        notes.append(f"Importance needs two held-out {unit_name} of each class, so none is given.")
    elif min_unit_count < _MIN_RELIABLE_UNIT_COUNT:
        notes.append(
            f"Only {min_unit_count} held-out {unit_name} hold the scarcest class, so even a "
            "strong variable may not stand out."
        )
    if any(len(arrays["measured"]) < len(arrays["kept"]) for _, arrays in records):
        max_perturbed_count = max(len(arrays["measured"]) for _, arrays in records)
        notes.append(
            f"Each fold measured the {max_perturbed_count} columns that correlate most with the "
            "class in its training rows, and counted the others as 0. A column that matters only "
            "together with another can be missed."
        )
    if stability is not None:
        notes.append(
            "Training folds share most of their rows, so even noise is selected repeatedly. "
            "A stable list is no evidence that its columns matter."
        )
    if any(record.metadata["selects_untraced"] for record in records):
        notes.append("A selection that follows a step that mixes the columns is not counted.")
    if any(record.metadata["pls_untraced"] for record in records):
        notes.append("There are no VIP scores, because a step before PLS mixes the columns.")
    return notes
