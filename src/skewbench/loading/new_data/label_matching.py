"""Map the labels of new data to the classes of the training data."""

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.io.cells import format_canonical_number, make_match_key
from skewbench.io.table import Table
from skewbench.loading.label_encoding import (
    BOOLEAN_BY_SPELLING,
    encode_column_levels,
    format_value_counts,
)
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_truncated_list, quote_text

EXCLUDED_CLASS = -1


def get_value_labels(table: Table, column_index: int) -> dict[str, str]:
    """Map each numeric code of a column to its value label. Empty if it has no value labels."""
    rows = np.flatnonzero(
        (table.string_codes[:, column_index] > 0) & ~np.isnan(table.numbers[:, column_index])
    )
    if not len(rows):
        return {}
    levels, level_codes = encode_column_levels(table, column_index)
    value_codes, first_rows = np.unique(table.numbers[rows, column_index], return_index=True)
    labels = [levels[level_index] for level_index in level_codes[rows[first_rows]]]
    return dict(zip(map(format_canonical_number, value_codes.tolist()), labels, strict=True))


def list_training_labels(schema: Schema) -> list[str]:
    """List all labels of the training file, and the names of merged classes."""
    return list(_map_labels_to_classes(schema))


def _map_labels_to_classes(schema: Schema) -> dict[str, int]:
    layout = schema.source["layout"]
    class_by_label = {name: label for label, name in enumerate(schema.labels)}
    for name in layout["classes"]:
        class_by_label.setdefault(name, int(name in layout["positive"]))
    return class_by_label | dict.fromkeys(layout["excluded"], EXCLUDED_CLASS)


def encode_new_labels(
    table: Table, column_index: int, schema: Schema
) -> tuple[np.ndarray, list[str]]:
    """Return each row's class index (or `EXCLUDED_CLASS`), and notes on inexact matches."""
    texts, text_codes = table.factorize_column(column_index)
    first_rows = np.unique(text_codes, return_index=True)[1]
    numeric_codes = table.numbers[first_rows, column_index].tolist()
    training_labels, notes = list_training_labels(schema), []
    matched_labels = [_match_label(text, training_labels) for text in texts]
    for text_index, text in enumerate(texts):
        if matched_labels[text_index] is None and (
            name := _find_equivalent_label(text, numeric_codes[text_index], schema)
        ):
            matched_labels[text_index] = name
            notes.append(f"Read the label {quote_text(text)} as {quote_text(name)}.")

    is_unknown = np.array([name is None for name in matched_labels])[text_codes]
    if is_unknown.any():
        unknown_list = format_value_counts(texts, text_codes[is_unknown])
        if not _can_treat_unknown_as_negative(schema, matched_labels):
            label_list = format_truncated_list([quote_text(name) for name in training_labels], 20)
            raise InputError(
                f"the label column {quote_text(table.column_names[column_index])} holds "
                f"{unknown_list}, which the training data did not. Replace each with one of "
                f"{label_list}, or with an empty value to exclude the row."
            )
        notes.append(f"Class {quote_text(schema.labels[0])} joins {unknown_list}.")
    class_by_label = _map_labels_to_classes(schema)
    y = [0 if name is None else class_by_label[name] for name in matched_labels]
    return np.array(y, np.int8 if len(schema.labels) == 2 else int)[text_codes], notes


def _match_label(text: str, training_labels: list[str]) -> str | None:
    if text in training_labels:
        return text
    matches = [name for name in training_labels if make_match_key(name) == make_match_key(text)]
    return matches[0] if len(matches) == 1 else None


def _find_equivalent_label(text: str, code: float, schema: Schema) -> str | None:
    """Find a training label by numeric code, by value label, or as another boolean spelling."""
    training_labels = list_training_labels(schema)
    label_by_code = schema.source["layout"]["class_codes"]
    if label_by_code and not np.isnan(code):
        # Code 1 may mean "no", and a code with a different value label may mean something else.
        return _match_label(label_by_code[text], training_labels) if text in label_by_code else None
    included_labels = [
        name for name, label in _map_labels_to_classes(schema).items() if label != EXCLUDED_CLASS
    ]
    label_by_boolean = {
        BOOLEAN_BY_SPELLING.get(make_match_key(name)): name for name in included_labels
    }
    if (
        len(included_labels) == 2
        and set(label_by_boolean) == {True, False}
        and make_match_key(text) in BOOLEAN_BY_SPELLING
    ):
        return label_by_boolean[BOOLEAN_BY_SPELLING[make_match_key(text)]]
    return None if np.isnan(code) else _match_label(format_canonical_number(code), training_labels)


def _can_treat_unknown_as_negative(schema: Schema, matched_labels: list[str | None]) -> bool:
    if not schema.source["layout"].get("has_unlisted_negatives"):
        return False
    negative, positive = schema.labels
    return positive in matched_labels and negative not in matched_labels
