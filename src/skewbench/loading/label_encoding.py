"""Encode the label column as class indices."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skewbench.io.cells import format_canonical_number, normalize_name, parse_number
from skewbench.io.table import SourceConfig, Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

# YAML parses an unquoted yes, on or true as the same boolean, so a boolean matches all of them.
BOOLEAN_SPELLINGS = {True: ("true", "yes", "on", "1"), False: ("false", "no", "off", "0")}
BOOLEAN_BY_SPELLING = {
    spelling: boolean for boolean, spellings in BOOLEAN_SPELLINGS.items() for spelling in spellings
}
BOOLEAN_BY_SPELLING |= {"y": True, "n": False}
_POLARITY_BY_SPELLING = BOOLEAN_BY_SPELLING | {"-1": False, "positive": True, "negative": False}


@dataclass(frozen=True)
class LabelEncoding:
    """The mapping from the labels in a file to class indices."""

    raw_labels: list[str]
    """The distinct labels in the file."""
    codes: np.ndarray
    """Each row's index in `raw_labels`."""
    positive_codes: tuple[int, ...]
    """Indices in `raw_labels` of the positive labels. Empty for a multiclass task."""

    @property
    def y(self) -> np.ndarray:
        if not self.positive_codes:
            return self.codes
        return np.isin(self.codes, self.positive_codes).astype(np.int8)

    @property
    def positive_labels(self) -> list[str]:
        return [self.raw_labels[code] for code in self.positive_codes]

    @property
    def class_names(self) -> list[str]:
        """The value of `Schema.labels`."""
        if not self.positive_codes:
            return self.raw_labels
        positive_labels = self.positive_labels
        negative_labels = [label for label in self.raw_labels if label not in positive_labels]
        positive_name = " or ".join(positive_labels)
        if positive_name in negative_labels:
            positive_name = " + ".join(positive_labels)
        if len(negative_labels) == 1:
            return [negative_labels[0], positive_name]
        return [
            f"not {positive_name}" if len(positive_labels) == 1 else f"not ({positive_name})",
            positive_name,
        ]

    @property
    def notes(self) -> list[str]:
        codes_by_class = {
            name: self.codes[self.y == label] for label, name in enumerate(self.class_names)
        }
        return [
            f"Class {quote_text(name)} joins {format_value_counts(self.raw_labels, codes)}."
            for name, codes in codes_by_class.items()
            if codes.min() < codes.max()
        ]


def encode_column_levels(
    table: Table, column_index: int, key: Callable[[str], str] = normalize_name
) -> tuple[list[str], np.ndarray]:
    """Return the sorted levels of a column and each row's level code (-1 if missing).

    Values with the same `key` form one level, named by its most frequent spelling.
    """
    texts, codes = table.factorize_column(column_index)
    keys = (
        texts
        if column_index in table.metadata.case_sensitive_columns
        else [key(text) for text in texts]
    )
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
    spelling_by_key: dict[str, str] = {}
    for _, text, text_key in sorted(zip((-count for count in counts), texts, keys, strict=True)):
        spelling_by_key.setdefault(text_key, text)
    levels = sorted(spelling_by_key.values())
    code_by_level = {level: code for code, level in enumerate(levels)}
    level_codes = [code_by_level[spelling_by_key[text_key]] for text_key in keys]
    return levels, np.array([*level_codes, -1])[codes]


def sort_labels_naturally(
    levels: list[str], codes: np.ndarray, numbers: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Sort numbers and value-label codes by value, then text naturally (`T2` before `T10`)."""
    numeric_values = np.full(len(levels) + 1, np.inf)
    np.fmin.at(numeric_values, codes, numbers)

    def get_sort_key(level_index: int) -> tuple[float, list[str | float]]:
        parts = re.split(r"([0-9]+)", normalize_name(levels[level_index]))
        tokens = [float(part) if index % 2 else part for index, part in enumerate(parts)]
        return numeric_values[level_index], tokens

    order = sorted(range(len(levels)), key=get_sort_key)
    return [levels[level_index] for level_index in order], np.append(np.argsort(order), -1)[codes]


def build_label_encoding(table: Table, column_index: int, source: SourceConfig) -> LabelEncoding:
    """Encode the label column and, for a binary task, determine the positive class."""
    positive = source.get("positive")
    levels, codes = encode_column_levels(table, column_index)
    has_positive_option = positive not in (None, [])
    column_description = f"the label column {quote_text(table.column_names[column_index])}"
    if len(levels) < 2:
        contents = f"only {format_value_counts(levels, codes)}" if levels else "no value"
        raise InputError(
            f"{column_description} holds {contents}, but at least two classes are required. Check "
            f"{format_option('label')}."
        )
    if len(levels) > 2:
        levels, codes = sort_labels_naturally(levels, codes, table.numbers[:, column_index])
    counts = np.bincount(codes)
    if table.header is None and _is_header_label(levels, codes, merges_classes=has_positive_option):
        raise InputError(
            f"{table.describe_cell(0, column_index)}, which no other row does. If that row is the "
            "header, set `header: true` (--header)."
        )
    if has_positive_option:
        positive_codes = resolve_label_option(
            table, column_index, levels, codes, "positive", positive
        )
        if len(positive_codes) == len(levels):
            raise InputError(
                f"{format_option('positive')} lists every class. At least one class must be "
                "negative."
            )
        return LabelEncoding(levels, codes, positive_codes)
    if len(levels) > 2:
        return LabelEncoding(levels, codes, ())
    polarities = [_POLARITY_BY_SPELLING.get(normalize_name(level)) for level in levels]
    if set(polarities) == {False, True} and not source.get("positive_is_rarer"):
        return LabelEncoding(levels, codes, (polarities.index(True),))
    # The minority class is positive. A tie goes to the later label: 2 rather than 1.
    return LabelEncoding(levels, codes, (int(counts[1] <= counts[0]),))


def resolve_label_option(
    table: Table,
    column_index: int,
    levels: list[str],
    codes: np.ndarray,
    key: str,
    option_value: object,
) -> tuple[int, ...]:
    """Return the indices in `levels` of the labels that the option `key` lists.

    A string that is not itself a label is split at commas.
    """

    def find_level_index(item: object) -> int | None:
        level_index = _find_level_by_name(levels, item)
        if level_index is not None:
            return level_index
        return _find_level_by_code(table.numbers[:, column_index], codes, item)

    level_indices = set()
    for item in option_value if isinstance(option_value, list) else [option_value]:
        parts = [item] if find_level_index(item) is not None else str(item).split(",")
        for part in parts:
            if (level_index := find_level_index(part)) is None:
                is_single_value = len(parts) == 1 and item is option_value
                raise InputError(
                    f"{format_option(key)} {'is' if is_single_value else 'lists'} "
                    f"{quote_text(str(part).strip())}, but the label column "
                    f"{quote_text(table.column_names[column_index])} holds "
                    f"{format_value_counts(levels, codes)}."
                )
            level_indices.add(level_index)
    return tuple(sorted(level_indices))


def _is_header_label(levels: list[str], codes: np.ndarray, *, merges_classes: bool) -> bool:
    """Return whether the first row's label looks like a column name rather than a class."""
    is_singleton = np.bincount(codes) == 1
    if not is_singleton[codes[0]] or parse_number(levels[codes[0]]) is not None:
        return False
    # If classes are merged, a label with a single row is plausible among many.
    return len(levels) == 3 or (len(levels) > 3 and not merges_classes and is_singleton.sum() == 1)


def _find_level_by_name(levels: list[str], label: object) -> int | None:
    if str(label) in levels:
        return levels.index(str(label))
    keys = [normalize_name(level) for level in levels]
    text = normalize_name(str(label))
    spellings = (
        [text] if (value := parse_number(text)) is None else [text, format_canonical_number(value)]
    )
    if isinstance(label, bool):
        spellings += BOOLEAN_SPELLINGS[label]
    elif keys == ["false", "true"] and value in (0, 1):
        return int(value)
    return next((keys.index(spelling) for spelling in spellings if spelling in keys), None)


def _find_level_by_code(numbers: np.ndarray, codes: np.ndarray, label: object) -> int | None:
    """Find a level by the numeric code behind its value label."""
    value_code = parse_number(str(label))
    if value_code is None or value_code not in numbers:
        return None
    return int(codes[numbers == value_code][0])


def format_value_counts(levels: list[str], codes: np.ndarray) -> str:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    order = np.argsort(-counts, kind="stable")
    return format_truncated_list(
        [
            f"{quote_text(levels[level_index])} ({counts[level_index]:,})"
            for level_index in order
            if counts[level_index]
        ],
        20,
    )
