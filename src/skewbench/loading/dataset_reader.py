"""Read a raw data file as a `Dataset`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skewbench.data.dataset import Dataset
from skewbench.data.row_metadata import RowMetadata
from skewbench.io.cells import normalize_name
from skewbench.io.formats.keel_partitions import read_keel_partitions
from skewbench.io.keel_partitions import list_partition_names
from skewbench.io.reader import read_sample_table, wrap_read_errors
from skewbench.io.table import SourceConfig
from skewbench.loading.amount_columns import read_non_feature_columns
from skewbench.loading.baseline_characteristics import compute_characteristics
from skewbench.loading.checks.ignored_checks import validate_ignore_checks
from skewbench.loading.checks.registry import run_data_checks
from skewbench.loading.column_roles import assign_column_roles
from skewbench.loading.feature_summary import summarize_features
from skewbench.loading.fingerprints import compute_fingerprints
from skewbench.loading.groups import build_group_names
from skewbench.loading.id_column import get_id_column_name, select_id_column
from skewbench.loading.parsed_table import ParsedTable
from skewbench.loading.row_flow import build_row_flow, report_excluded_rows
from skewbench.loading.weight_column import report_weights
from skewbench.utils.files import verify_file_digest
from skewbench.utils.formatting import format_truncated_list, quote_text


def read_dataset(source: SourceConfig) -> Dataset:
    """Read, check and encode the training file of a dataset.

    Parameters
    ----------
    source : SourceConfig
        The dataset's config entry. `source["path"]` must be a local file.

    Returns
    -------
    Dataset
        `values` has shape (row_count, feature_count) and `y` has shape (row_count,). Findings with
        action `stop` are returned in `findings`, not raised, so that the caller can report all of
        them in one message.

    Raises
    ------
    InputError
        If the file cannot be parsed, or does not match the options in `source`.
    """
    validate_ignore_checks(source.get("ignore_checks", []))
    path = Path(source["path"])
    with wrap_read_errors(path):
        if "sha256" in source:
            verify_file_digest(path, source["sha256"])
        has_inline_label = "labels" not in source and "label" in source
        if partitions := list_partition_names(source):
            table = read_keel_partitions(source, partitions)
        else:
            table = read_sample_table(path, source, [source["label"]] if has_inline_label else [])
    if isinstance(source.get("missing"), dict):
        source = source | {"missing": table.resolve_column_keys(source["missing"])}
    data, check_findings = run_data_checks(
        ParsedTable.from_roles(assign_column_roles(table, source), source)
    )
    roles, features, values, y, groups = data.roles, data.features, data.values, data.y, data.groups

    id_index = roles.id_column_index
    if id_index is None:
        id_index = select_id_column(
            roles.table, features.id_candidate_indices, roles.group_column_index
        )
    row_metadata = RowMetadata(
        row_numbers=roles.table.row_numbers,
        row_ids=None if id_index is None else roles.table.get_raw_column(id_index),
        group_names=build_group_names(data.sampling_units, roles.group) if roles.group else None,
        time_names=roles.time_column.time_names if roles.time_column else None,
        row_flow=build_row_flow(len(y), roles.excluded_row_counts),
        feature_summaries=compute_characteristics(
            features.table, features.column_indices, values, y, data.schema
        ),
    )
    fingerprints = compute_fingerprints(
        values, y, data.sampling_units, row_metadata.row_ids, roles.group
    )
    fingerprints["has_near_duplicates"] = any(
        (finding.name, finding.action) == ("near-duplicates", "fixed") for finding in check_findings
    )
    schema = replace(
        data.schema,
        source=data.schema.source | {"layout": _build_layout(data, id_index)},
        summary=summarize_features(values, y),
        fingerprints=fingerprints,
    )
    findings = [
        *roles.table.findings,
        *report_excluded_rows(roles.excluded_row_counts),
        *features.findings,
        *check_findings,
        *report_weights(roles.weight_name, roles.weights),
    ]
    return Dataset(
        values,
        y,
        schema,
        groups,
        notes=[*table.notes, *_describe_number_formats(data), *roles.notes],
        findings=sorted(findings, key=lambda finding: finding.action != "stop"),
        time=roles.time_column.ranks if roles.time_column else None,
        row_metadata=row_metadata,
        weights=roles.weights,
        amounts=read_non_feature_columns(data),
        missing_indicators=source.get("missing_indicators", True),
        folds=roles.folds,
    )


def _build_layout(data: ParsedTable, id_index: int | None) -> dict[str, Any]:
    """Build the stored description of the training file that is needed to read new data."""
    roles, table = data.roles, data.roles.table
    name_counts = Counter(normalize_name(name) for name in table.header or [] if name)
    return {
        "header": table.header is not None,
        "usual_decimal": data.source.get("decimal") or table.decimal_mark,
        "width": roles.file_column_count,
        "label": roles.label_name,
        "label_at": roles.inline_label_index,
        "classes": roles.label_encoding.raw_labels,
        "positive": roles.label_encoding.positive_labels,
        "excluded": roles.excluded_labels,
        "class_codes": roles.value_labels,
        "id": None if id_index is None else table.column_names[id_index],
        "id_name": None if id_index is None else get_id_column_name(table, id_index),
        "group": roles.group.name if roles.group else None,
        "time": roles.time_column.column_name if roles.time_column else None,
        **({"weight": roles.weight_name} if roles.weight_name else {}),
        "units": data.features.measurement_units,
        "repeated": {name: count for name, count in name_counts.items() if count > 1},
    }


def _describe_number_formats(data: ParsedTable) -> list[str]:
    notes = []
    has_fractions = (
        np.any(data.raw_numbers % 1 > 0) if data.roles.table.decimal_mark == "," else False
    )
    if has_fractions and "decimal" not in data.source:
        notes.append("Numbers are read with a decimal comma.")
    if units := data.features.measurement_units:
        descriptions = [
            f"{quote_text(name)} ({unit or 'accounting signs'})" for name, unit in units.items()
        ]
        notes.append(f"Read as numbers: {format_truncated_list(descriptions)}.")
    return notes
