"""Select the feature columns of a table."""

from dataclasses import dataclass

import numpy as np

from skewbench.data.encoding import MAX_CATEGORY_COUNT
from skewbench.io import limits
from skewbench.io.detection_limits import replace_detection_limits
from skewbench.io.findings import Finding
from skewbench.io.id_column_names import infer_id_kind
from skewbench.io.numeric_categories import restore_raw_categories
from skewbench.io.table import SourceConfig, Table
from skewbench.io.units import strip_units
from skewbench.loading.checks.ignored_checks import is_check_ignored
from skewbench.loading.checks.non_feature_columns import ID_EXCLUSION_REASONS, NonFeatureDetector
from skewbench.loading.feature_dates import convert_date_columns, find_date_columns
from skewbench.loading.feature_encoding import CategoricalColumns, find_categorical_columns
from skewbench.loading.label_encoding import LabelEncoding
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_column_names, format_option


@dataclass(frozen=True)
class FeatureColumns:
    table: Table
    """The table with quantities such as `5 mg` converted to numbers."""
    column_indices: list[int]
    categories: dict[str, list[str]]
    measurement_units: dict[str, str]
    findings: list[Finding]
    id_candidate_indices: list[int]
    """Indices of the non-feature columns that look like IDs or row numbers."""
    dtypes: dict[str, str]
    date_orders: dict[str, str]
    """For `dtypes` and `date_orders`, see `Schema`."""


def select_feature_columns(
    table: Table,
    source: SourceConfig,
    reserved_indices: set[int],
    label_encoding: LabelEncoding,
    label_name: str,
) -> FeatureColumns:
    """Select the feature columns outside `reserved_indices`, and infer which are categorical."""
    drop_indices, keep_indices, text_indices = (
        {table.resolve_column(reference, key) for reference in source.get(key, [])}
        for key in ("drop", "keep", "text")
    )
    if conflicting_indices := sorted(drop_indices & keep_indices):
        names = format_column_names([table.column_names[index] for index in conflicting_indices])
        raise InputError(f"{format_option('drop')} and {format_option('keep')} both list {names}.")
    text_indices |= table.metadata.categorical_columns
    column_indices, findings = _select_candidate_columns(
        table, source, reserved_indices | drop_indices, keep_indices
    )

    date_indices = find_date_columns(
        table, keep_indices.intersection(column_indices) - text_indices
    )
    if not source.get("parse_date_features", True):  # Set only by `migrate_run`.
        date_indices = []
    if date_indices and "transform" in source:
        names = format_column_names([table.column_names[index] for index in date_indices])
        raise InputError(
            f"{format_option('transform')} applies to all numeric features, and cannot be "
            f"combined with the dates in {names}. Remove them from {format_option('keep')}."
        )
    table, date_orders = convert_date_columns(table, date_indices, {})

    numeric_indices = [index for index in column_indices if index not in text_indices]
    if detection_limit_rule := source.get("detection_limit"):
        has_numbers = ~np.isnan(table.numbers).all(axis=0)
        table = replace_detection_limits(
            table, [index for index in numeric_indices if has_numbers[index]], detection_limit_rule
        )
    table, units = strip_units(table, numeric_indices)
    if units:
        table = table.mask_missing_codes(source.get("missing", []))
    if not is_check_ignored(source.get("ignore_checks", []), "leading-zeros"):
        table = restore_raw_categories(table, text_indices)
    categorical_columns = find_categorical_columns(table, column_indices, text_indices)
    column_indices, detector_findings, id_candidates = _filter_non_features(
        table, column_indices, categorical_columns, keep_indices, label_encoding, label_name
    )
    findings += detector_findings
    if not column_indices:
        raise InputError(
            " ".join(
                ["no column is left as a feature.", *(finding.message for finding in findings)]
            )
        )
    categories = {
        table.column_names[index]: categorical_columns[index][0]
        for index in column_indices
        if index in categorical_columns
    }
    _check_encoded_size(len(table.locations), len(column_indices), categories)
    feature_units = {
        table.column_names[index]: units[index] for index in column_indices if index in units
    }
    unused_indices = drop_indices.union(table.metadata.non_feature_columns).difference(
        column_indices
    )
    id_candidates += [index for index in unused_indices if infer_id_kind(table.column_names[index])]
    # A transform makes integers fractional.
    integer_indices = () if "transform" in source else table.metadata.integer_columns
    dtypes = {}
    for index in column_indices:
        name = table.column_names[index]
        if index in text_indices:
            dtypes[name] = "category"
        elif index in date_indices:
            dtypes[name] = "datetime"
        elif sorted(map(str.lower, categories.get(name, ()))) == ["false", "true"]:
            dtypes[name] = "bool"
        elif index in integer_indices and name not in categories:
            dtypes[name] = "int64"
    return FeatureColumns(
        table,
        column_indices,
        categories,
        feature_units,
        findings,
        id_candidates,
        dtypes,
        {table.column_names[index]: order for index, order in date_orders.items()},
    )


def _build_exclusion_finding(table: Table, column_indices: list[int], reason: str) -> Finding:
    names = [table.column_names[index] for index in column_indices]
    evidence = f"Left out {format_column_names(names)}: {reason}."
    return Finding(
        "excluded-columns", "fixed", evidence, f"To use it, see {format_option('keep')}.", names
    )


def _select_candidate_columns(
    table: Table, source: SourceConfig, excluded_indices: set[int], keep_indices: set[int]
) -> tuple[list[int], list[Finding]]:
    """Return the non-empty columns that are not declared as non-features, and the findings."""
    exclusion_reasons = dict(table.metadata.non_feature_columns)
    for name in source.get("ignored", []):
        if (index := table.find_column(name)) is not None:
            exclusion_reasons[index] = "no feature, by OpenML's description"
    has_values = np.any(table.is_present, axis=0)
    column_indices, empty_names = [], []
    indices_by_reason: dict[str, list[int]] = {}
    for index in sorted(set(range(table.column_count)) - excluded_indices):
        if index in exclusion_reasons and index not in keep_indices:
            indices_by_reason.setdefault(exclusion_reasons[index], []).append(index)
        elif has_values[index]:
            column_indices.append(index)
        elif table.header and table.header[index]:
            empty_names.append(table.column_names[index])
    findings = [
        _build_exclusion_finding(table, indices, reason)
        for reason, indices in indices_by_reason.items()
    ]
    if empty_names:
        evidence = f"Left out {format_column_names(empty_names)}: empty."
        findings.append(Finding("excluded-columns", "fixed", evidence, columns=empty_names))
    return column_indices, findings


def _filter_non_features(
    table: Table,
    column_indices: list[int],
    categorical_columns: CategoricalColumns,
    keep_indices: set[int],
    label_encoding: LabelEncoding,
    label_name: str,
) -> tuple[list[int], list[Finding], list[int]]:
    """Return the feature indices, the findings, and the indices of excluded ID-like columns."""
    values = table.numbers[:, column_indices]
    categories = {}
    for candidate_index, index in enumerate(column_indices):
        if index in categorical_columns:
            categories[candidate_index], codes = categorical_columns[index]
            values[:, candidate_index] = np.where(codes < 0, np.nan, codes)
    # pandas writes a DataFrame's index as an unnamed first column.
    display_names = [
        "index"
        if index == 0 and table.header and not table.header[0]
        else table.column_names[index]
        for index in column_indices
    ]
    detector = NonFeatureDetector(values, display_names, categories, label_encoding)

    candidates, findings, id_candidates = np.array(column_indices, int), [], []
    is_used = np.ones(len(column_indices), bool)
    is_unreviewed = ~np.isin(column_indices, list(keep_indices))
    for reason, applies in detector.iter_exclusions(label_name):
        if (is_flagged := applies & is_used & is_unreviewed).any():
            is_used &= ~is_flagged
            findings.append(
                _build_exclusion_finding(table, candidates[is_flagged].tolist(), reason)
            )
            if reason in ID_EXCLUSION_REASONS:
                id_candidates += candidates[is_flagged].tolist()
    for reason, applies in detector.iter_warnings():
        if (is_flagged := applies & is_used & is_unreviewed).any():
            names = [table.column_names[index] for index in candidates[is_flagged]]
            evidence = f"Look at {format_column_names(names)}: {reason}."
            remedy = f"See {format_option('drop')}."
            findings.append(Finding("suspect-columns", "note", evidence, remedy, names))
    return candidates[is_used].tolist(), findings, id_candidates


def _check_encoded_size(
    row_count: int, column_count: int, categories: dict[str, list[str]]
) -> None:
    encoded_column_count = column_count + sum(
        min(len(levels), MAX_CATEGORY_COUNT) - 1 for levels in categories.values()
    )
    if (
        encoded_column_count > limits.MAX_COLUMNS
        or row_count * encoded_column_count > limits.MAX_CELLS
    ):
        names_by_cardinality = sorted(categories, key=lambda name: -len(categories[name]))
        raise InputError(
            f"after one-hot encoding the table would have {row_count:,} rows and "
            f"{encoded_column_count:,} columns, above the limit of {limits.MAX_COLUMNS:,} columns "
            f"or {limits.MAX_CELLS:,} cells. Most come from "
            f"{format_column_names(names_by_cardinality[:3])}: see {format_option('drop')}."
        )
