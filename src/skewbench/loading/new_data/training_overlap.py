"""Detect rows of a validation or test file that overlap with the training rows or subjects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from skewbench.data.dataset import Dataset, Schema
from skewbench.io.findings import Finding
from skewbench.loading.checks.dependence.dependent_rows import (
    SYNTHETIC_ROWS_REASON,
    SYNTHETIC_ROWS_REMEDY,
)
from skewbench.loading.checks.dependence.interpolated_rows import find_interpolated_rows
from skewbench.loading.checks.dependence.near_duplicates import find_near_duplicates
from skewbench.loading.fingerprints import (
    compute_row_fingerprints,
    hash_ids,
    hash_with_labels,
    match_hashes,
)
from skewbench.loading.groups import is_grouping_disabled
from skewbench.loading.new_data.labeled_table import LabeledTable
from skewbench.utils.formatting import format_count, format_option, quote_text

_ALPHA = 0.01
_MATCH_RATE_ALLOWANCE = 1.5
"""Multiplies the estimated rate of equal rows, since the new population may differ."""


class TrainingOverlap(NamedTuple):
    mask: np.ndarray
    reason: str
    """Completes the sentence "Left out 3 rows ..."."""
    name: str = "training-overlap"


OverlapResults = Iterator[TrainingOverlap | Finding]


def _find_training_rows(
    labeled: LabeledTable, schema: Schema, training: Dataset | None
) -> OverlapResults:
    if not schema.fingerprints:
        evidence = (
            "This model was saved by version 0.3.0 or earlier, so it cannot recognize its "
            "training rows. Fit it again to have this file checked for them."
        )
        yield Finding("training-overlap", "note", evidence)
        return
    fingerprints, row_hashes = schema.fingerprints, compute_row_fingerprints(labeled.values)
    is_equal = match_hashes(row_hashes, fingerprints["rows"])
    match_count = int(is_equal.sum())
    match_rate = min(1, _MATCH_RATE_ALLOWANCE * fingerprints["match_rate"])
    is_significant = match_count and (
        match_rate < _ALPHA or bdtrc(match_count - 1, len(row_hashes), match_rate) < _ALPHA
    )
    if str(row_hashes.sum()) == fingerprints["table"] or (
        is_significant and not is_grouping_disabled(schema.source)
    ):
        yield TrainingOverlap(is_equal, "copied from the training file")
    elif match_count:
        evidence = (
            f"Scored {format_count(match_count, 'row')} equal to a training row, perhaps by chance."
        )
        yield Finding("training-overlap", "note", evidence)


def _find_training_subjects(
    labeled: LabeledTable, schema: Schema, training: Dataset | None
) -> OverlapResults:
    if is_grouping_disabled(schema.source):
        return
    fingerprints, layout = schema.fingerprints, schema.source["layout"]
    if "groups" in fingerprints and (group := labeled.training_group):
        is_shared = match_hashes(hash_ids(group.raw_values), fingerprints["groups"])
        yield TrainingOverlap(is_shared, f"whose {quote_text(group.name)} is in the training file")
    elif "groups" in fingerprints:
        evidence = (
            f"The file has no column {quote_text(layout['group'])}, so subjects of the training "
            "file cannot be recognized in it."
        )
        yield Finding("training-overlap", "stop", evidence, "Add that column.", [layout["group"]])
    if not (labeled.ids and "ids" in fingerprints):
        return
    id_hashes = hash_ids(labeled.ids)
    is_shared = match_hashes(id_hashes, fingerprints["ids"])
    if not (shared_count := int(is_shared.sum())):
        return
    same_label_count = np.sum(
        match_hashes(hash_with_labels(id_hashes, labeled.y), fingerprints["labeled_ids"])
    )
    chance_agreement = np.mean(np.array(fingerprints["class_fractions"])[labeled.y[is_shared]])
    id_name = quote_text(layout["id_name"])
    if (
        not fingerprints["ids_are_sequential"]
        or bdtrc(same_label_count - 1, shared_count, chance_agreement) < _ALPHA
    ):
        yield TrainingOverlap(is_shared, f"whose {id_name} is in the training file")
    elif layout["id"] != layout["group"]:
        evidence = (
            f"Scored {format_count(shared_count, 'row')} whose {id_name} is also in the training "
            "file. Both files count from the start, and the labels under one ID agree no more "
            "than by chance."
        )
        yield Finding("training-overlap", "note", evidence)


def _stack_rows(
    labeled: LabeledTable, training: Dataset | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Concatenate the values, labels and sampling units of `training`, if any, and `labeled`."""
    sampling_units = (
        np.arange(len(labeled.y)) if labeled.group is None else labeled.group.get_sampling_units()
    )
    if not training:
        return labeled.values, labeled.y, sampling_units
    row_count = len(training.y)
    training_units = np.arange(row_count) if training.groups is None else training.groups
    return (
        np.vstack([training.values, labeled.values]),
        np.concatenate([training.y, labeled.y]),
        np.concatenate([training_units, row_count + sampling_units]),
    )


def _find_synthetic_rows(
    labeled: LabeledTable, schema: Schema, training: Dataset | None
) -> OverlapResults:
    values, y, sampling_units = _stack_rows(labeled, training)
    interpolated = find_interpolated_rows(
        np.delete(values, schema.categorical_indices, axis=1), y, sampling_units
    )
    if interpolated and interpolated.is_complete:
        yield TrainingOverlap(
            interpolated.mask[-len(labeled.y) :], SYNTHETIC_ROWS_REASON, "synthetic-rows"
        )
    elif interpolated:
        evidence = "Some rows lie on the line between two others, as SMOTE makes them."
        yield Finding("synthetic-rows", "stop", evidence, SYNTHETIC_ROWS_REMEDY)


def _find_near_duplicates(
    labeled: LabeledTable, schema: Schema, training: Dataset | None
) -> OverlapResults:
    if is_grouping_disabled(schema.source):
        return
    if not training:
        if schema.fingerprints.get("has_near_duplicates") and not labeled.training_group:
            evidence = (
                "The training file had near duplicates and no subject ID, so its subjects cannot "
                "be recognized in this file."
            )
            remedy = (
                f"Pass the file as the dataset's {format_option('test')}, which is compared with "
                "the training rows."
            )
            yield Finding("training-overlap", "stop", evidence, remedy)
        return
    values, y, sampling_units = _stack_rows(labeled, training)
    is_categorical = schema.is_categorical
    duplicates = find_near_duplicates(values, is_categorical, y, sampling_units)
    if duplicates and duplicates.is_complete:
        training_groups, new_groups = np.split(duplicates.groups, [len(training.y)])
        is_near_duplicate = np.isin(new_groups, training_groups)
        yield TrainingOverlap(
            is_near_duplicate, "nearly equal to a training row", "near-duplicates"
        )
    elif duplicates:
        evidence = "Rows of the two files are near duplicates, and too many to group."
        remedy = f"Add a subject ID column and set {format_option('group')} to it."
        yield Finding("near-duplicates", "stop", evidence, remedy)


OVERLAP_CHECKS = (
    _find_synthetic_rows,
    _find_training_rows,
    _find_training_subjects,
    _find_near_duplicates,
)
"""In execution order: each check receives the rows that the earlier checks did not exclude."""
