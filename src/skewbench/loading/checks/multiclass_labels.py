"""Check that each value of a multiclass label is a real class, with enough rows to test."""

import re
from collections.abc import Iterator

import numpy as np

from skewbench.io.cells import normalize_name, parse_number
from skewbench.io.findings import Finding
from skewbench.io.id_column_names import infer_id_kind
from skewbench.io.limits import MAX_CLASSES
from skewbench.io.table import Table
from skewbench.loading.label_encoding import BOOLEAN_BY_SPELLING, LabelEncoding, format_value_counts
from skewbench.model_selection.split_half import MIN_RARE_CLASS_UNIT_COUNT
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

MIN_CLASS_SIZE = 3
"""One test row, and two training rows so that the training set can be split again."""
SMALL_CLASS_SIZE = 10
_MAX_ORDINAL_LEVELS = 10
"""Grades and scales have at most this many levels. More may indicate a continuous variable."""
_MISSING_LABEL_PATTERN = re.compile(
    r"unknown|unk|missing|n\.?a|n/a|nan|null|nd|n/d|tbd|pending|undetermined|blank|\(blank\)"
    r"|not (?:available|known|applicable|reported|recorded|done|determined|assessed)"
    r"|\[not .*\]|\[unknown\]|-{2,}|[–—]|\?+|-9+|9{2,}"
)


def check_multiclass_labels(
    table: Table, column_index: int, label_encoding: LabelEncoding
) -> list[Finding]:
    """Return notes on suspicious labels. Raise `InputError` if the classes cannot be evaluated."""
    if label_encoding.positive_codes:
        return []
    _reject_untestable_classes(table.column_names[column_index], label_encoding)
    messages = [
        *_check_label_cardinality(table.column_names[column_index], label_encoding),
        *_check_label_spellings(table, column_index, label_encoding),
        *_check_missing_like_labels(label_encoding),
        *_check_small_classes(label_encoding),
    ]
    return [
        Finding("labels", "note", text, columns=[table.column_names[column_index]])
        for text in messages
    ]


def _reject_untestable_classes(column_name: str, label_encoding: LabelEncoding) -> None:
    names, codes = label_encoding.raw_labels, label_encoding.codes
    is_rare = np.bincount(codes) < MIN_CLASS_SIZE
    if len(names) <= MAX_CLASSES and not is_rare.any():
        return
    label_summary = (
        f"the label column {quote_text(column_name)} holds {len(names):,} labels: "
        f"{format_value_counts(names, codes)}."
    )
    if len(names) > _MAX_ORDINAL_LEVELS and (is_rare.mean() > 0.5 or len(names) > MAX_CLASSES):
        likely_kind = (
            "a measurement or an ID" if _is_mostly_numeric(names) else "an ID or free text"
        )
        limit_hint = f" The limit is {MAX_CLASSES} classes." if len(names) > MAX_CLASSES else ""
        raise InputError(
            f"{label_summary}{limit_hint} It looks like {likely_kind}, and only classes can be "
            f"predicted. Set {format_option('label')} to another column, or merge its values into "
            f"a few classes, in the file or with {format_option('positive')}."
        )
    raise InputError(
        f"{label_summary} Too few rows are {format_value_counts(names, codes[is_rare[codes]])}: a "
        f"class needs {MIN_CLASS_SIZE} rows for training and testing. Correct any mistyped label, "
        f"remove its rows with {format_option('exclude')}, or list some labels in "
        f"{format_option('positive')} for a one-vs-rest task."
    )


def _is_mostly_numeric(names: list[str]) -> bool:
    """Return whether the labels are numbers, allowing for a few such as `<5`."""
    return sum(parse_number(name) is not None for name in names) >= 0.8 * len(names)


def _check_label_cardinality(column_name: str, label_encoding: LabelEncoding) -> Iterator[str]:
    class_count = len(label_encoding.raw_labels)
    if class_count <= _MAX_ORDINAL_LEVELS or normalize_name(column_name) in ("class", "label"):
        return
    if infer_id_kind(column_name) or _is_mostly_numeric(label_encoding.raw_labels):
        yield (
            f"Each of the {class_count} values of {quote_text(column_name)} is a class of its "
            f"own, in no order. If it is a measurement or an id, see {format_option('label')}."
        )


def _check_label_spellings(
    table: Table, column_index: int, label_encoding: LabelEncoding
) -> Iterator[str]:
    raw_texts, codes = table.factorize_column(column_index)
    is_changed = np.array([text not in label_encoding.raw_labels for text in raw_texts])[codes]
    if is_changed.any():
        yield (
            f"Read {format_value_counts(raw_texts, codes[is_changed])} as the class that differs "
            "only in case or by a full stop. If these are classes of their own, rename them."
        )
    labels_by_key: dict[object, list[str]] = {}
    for name in label_encoding.raw_labels:
        # Keep separators between digits, so that 1-2 does not become 12.
        key = re.sub(
            r"(?<=[^\W\d_])[ _-]+(?=\w)|(?<=\d)[ _-]+(?=[^\W\d_])", "", normalize_name(name)
        )
        labels_by_key.setdefault(BOOLEAN_BY_SPELLING.get(key, key), []).append(quote_text(name))
    for names in labels_by_key.values():
        if len(names) > 1:
            yield (
                f"{format_truncated_list(names)} are separate classes. If they mean the same, "
                "spell them alike."
            )


def _check_missing_like_labels(label_encoding: LabelEncoding) -> Iterator[str]:
    names, codes = label_encoding.raw_labels, label_encoding.codes
    is_dash_missing = "+" not in names
    is_missing_like = np.array(
        [
            bool(_MISSING_LABEL_PATTERN.fullmatch(normalize_name(name)))
            or (name == "-" and is_dash_missing)
            for name in names
        ]
    )
    if is_missing_like.any():
        yield (
            f"Studied as a class: {format_value_counts(names, codes[is_missing_like[codes]])}. If "
            f"that means a missing label, leave those rows out with {format_option('exclude')}."
        )


def _check_small_classes(label_encoding: LabelEncoding) -> Iterator[str]:
    class_counts = np.bincount(label_encoding.codes)
    is_small = (class_counts < SMALL_CLASS_SIZE)[label_encoding.codes]
    if is_small.any():
        interval_note = (
            f" Intervals take {MIN_RARE_CLASS_UNIT_COUNT} rows."
            if class_counts.min() < MIN_RARE_CLASS_UNIT_COUNT
            else ""
        )
        yield (
            "Few rows are "
            f"{format_value_counts(label_encoding.raw_labels, label_encoding.codes[is_small])}. A "
            "small class weighs as much in the G-mean as any other, and makes it 0 if it is "
            f"missed.{interval_note} To leave a class out, see {format_option('exclude')}."
        )
