"""Read a dataset's `test` file: held-out rows that are never used for fitting or selection."""

from pathlib import Path

import numpy as np

from skewbench.data.dataset import Dataset
from skewbench.data.row_metadata import RowMetadata
from skewbench.io.findings import Finding
from skewbench.io.reader import wrap_read_errors
from skewbench.io.table import SourceConfig
from skewbench.loading.amount_columns import read_new_columns
from skewbench.loading.baseline_characteristics import compute_characteristics
from skewbench.loading.fingerprints import compute_row_fingerprints, hash_ids, match_hashes
from skewbench.loading.groups import build_group_names
from skewbench.loading.new_data.column_matching import read_new_table, wrap_new_data_errors
from skewbench.loading.new_data.labeled_table import (
    LabeledTable,
    build_labeled_table,
    find_label_column,
)
from skewbench.loading.new_data.row_independence import (
    exclude_training_overlap,
    group_dependent_rows,
)
from skewbench.loading.row_flow import ExcludedRowCounts, build_row_flow, report_excluded_rows
from skewbench.loading.weight_column import report_weights
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

_SAME_FILE_MESSAGE = (
    f"this is the training file. Set {format_option('test')} to a file of held-out rows."
)


def read_test_file(source: SourceConfig, training: Dataset) -> Dataset:
    """Read the `test` file, excluding rows that overlap with the training data.

    Parameters
    ----------
    source : SourceConfig
        The dataset's config entry, with a `test` key.
    training : Dataset
        The result of `read_dataset(source)`.

    Returns
    -------
    Dataset
        The test rows, with the schema of `training`.
    """
    assert training.row_metadata
    path, schema = Path(source["test"]).expanduser(), training.schema
    with wrap_read_errors(path):
        if path.samefile(source["path"]):
            raise InputError(_SAME_FILE_MESSAGE)
    with wrap_new_data_errors(path):
        table, column_indices = read_new_table(path, schema)
        shares_labels_file = "labels" in source and find_label_column(table, schema) is None
    labels_path = Path(source["labels"]) if shares_labels_file else None
    ignored_checks = source.get("ignore_checks", [])
    labeled = build_labeled_table(path, table, column_indices, schema, labels_path, ignored_checks)

    with wrap_read_errors(path):
        if shares_labels_file:
            _reject_conflicting_sample_names(labeled, training)
        labeled = exclude_training_overlap(labeled, schema, ignored_checks, training)
        class_findings = _check_classes(labeled.y, schema.labels, labeled.excluded_row_counts)

    groups, group_findings = group_dependent_rows(labeled, schema)
    group_names = None
    if groups is not None and labeled.group and labeled.group.has_multiple_groups:
        group_names = build_group_names(groups, labeled.group)
    discrete_names = [
        summary["name"] for summary in training.row_metadata.feature_summaries if summary["levels"]
    ]
    row_metadata = RowMetadata(
        row_numbers=labeled.table.row_numbers,
        row_ids=labeled.ids,
        group_names=group_names,
        time_names=None,
        row_flow=build_row_flow(len(labeled.y), labeled.excluded_row_counts),
        feature_summaries=compute_characteristics(
            labeled.table, column_indices, labeled.values, labeled.y, schema, discrete_names
        ),
    )
    findings = labeled.findings + class_findings + group_findings
    findings += report_weights(schema.source["layout"].get("weight"), labeled.weights)
    return Dataset(
        labeled.values,
        labeled.y,
        schema,
        groups,
        labeled.notes,
        findings,
        row_metadata=row_metadata,
        weights=labeled.weights,
        amounts=read_new_columns(labeled, training.amounts, schema),
    )


def _check_classes(
    y: np.ndarray, labels: list[str], excluded_row_counts: ExcludedRowCounts
) -> list[Finding]:
    absent_classes = [quote_text(name) for label, name in enumerate(labels) if label not in y]
    if y.min() == y.max():
        requirement = "both" if len(labels) == 2 else "two classes"
        message = (
            f"the file has no row of class {format_truncated_list(absent_classes)}, and a test "
            f"needs {requirement}."
        )
        raise InputError(
            " ".join(
                [
                    message,
                    *(finding.message for finding in report_excluded_rows(excluded_row_counts)),
                ]
            )
        )
    if not absent_classes:
        return []
    evidence = (
        f"The test file has no row of class {format_truncated_list(absent_classes)}, so it tests "
        "only the others."
    )
    return [Finding("labels", "note", evidence)]


def _reject_conflicting_sample_names(labeled: LabeledTable, training: Dataset) -> None:
    ids, fingerprints = labeled.ids or [], training.schema.fingerprints
    is_conflicting = match_hashes(hash_ids(ids), fingerprints["ids"])
    is_conflicting &= ~match_hashes(compute_row_fingerprints(labeled.values), fingerprints["rows"])
    if is_conflicting.any():
        names = format_truncated_list(
            [quote_text(ids[row]) for row in np.flatnonzero(is_conflicting)], 3
        )
        raise InputError(
            f"the training file also has samples named {names}, with different values, but the "
            "labels file has only one label per name. Give the test samples unique names."
        )
