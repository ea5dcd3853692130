"""Detect columns that are not features: IDs, dates and copies of the label.

A column is excluded only on evidence that a real measurement would not produce. A pattern that a
feature could also show, such as increasing with every row, gives only a warning.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from skewbench.data.encoding import MAX_CATEGORY_COUNT
from skewbench.io.cells import normalize_name
from skewbench.io.id_column_names import infer_id_kind, normalize_column_name
from skewbench.loading.label_encoding import LabelEncoding

ReasonAndMask = tuple[str, np.ndarray]
"""A reason, and a mask of shape (column_count,) of the columns that it applies to."""

ID_EXCLUSION_REASONS = ("a row number", "an id", "an id with repeats", "an id or free text")

_MAX_COMPARED_CLASSES = 200

_ENTITY = r"(?:patient|subject|sample|participant|case|record|row|serial|specimen|study)"
_ID_NAME_PATTERN = re.compile(
    rf"(?:.*[\W_])?(?:id|uuid|mrn|identifier)|id[\W_].*|ptid"
    rf"|{_ENTITY}(?:[\W_]*(?:code|id|no|nr|num|number|#))*|unnamed: \d+|__index_level_\d+__"
)
# In any other position these may be measurements: NO is also nitric oxide.
_FIRST_COLUMN_ID_PATTERN = re.compile(r"pid|eid|index|idx|no|nr|#|s/n")
# `patient_id` identifies a subject, whereas `admission_type_id` is a coded category.
_SUBJECT_NAME_PATTERN = re.compile(
    rf"{_ENTITY}(?!.*(?:type|class|category|status)).*|id|pid|ptid|eid|mrn"
)
# The summary rows that STAR and HTSeq write among the genes, after `normalize_column_name`.
_COUNT_SUMMARY_PATTERN = re.compile(
    r"n_(?:unmapped|multimapping|no ?feature|ambiguous)"
    r"|_*(?:no_feature|too_low_a ?qual|not_aligned|alignment_not_unique)|__ambiguous"
)
DATE_NAME_PATTERN = re.compile(r"(?:.*[\W_])?(?:date|dob)(?:[\W_].*)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_PATTERN = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d.*)?",
    re.IGNORECASE,
)
SERIAL_DATE_RANGE = (10_000, 60_000)  # 1927 to 2064.
RECENT_SERIAL_DATE_RANGE = (36_526, 49_310)  # 2000 to 2034.


class NonFeatureDetector:
    """Flag non-feature columns by their names and values.

    `values` has shape (row_count, len(names)). A categorical column contains indices into
    `categories[column_index]`.
    """

    def __init__(
        self,
        values: np.ndarray,
        names: list[str],
        categories: dict[int, list[str]],
        label_encoding: LabelEncoding,
    ) -> None:
        self.values, self.categories, self.label_encoding = values, categories, label_encoding
        self.row_count, self.column_count = values.shape
        self.normalized_names = [normalize_column_name(name) for name in names]
        self.is_categorical = np.isin(np.arange(self.column_count), list(categories))
        self.is_present = ~np.isnan(values)
        self.present_counts = self.is_present.sum(axis=0)
        self.min_values, self.max_values = _compute_column_ranges(values)
        self.is_integer = ~self.is_categorical & (np.floor(values) == values).all(
            axis=0, where=self.is_present
        )
        self.distinct_counts = np.zeros(self.column_count, int)  # Set for discrete columns only.
        is_discrete = self.is_integer | self.is_categorical
        sorted_values = np.sort(values[:, is_discrete], axis=0)
        self.distinct_counts[is_discrete] = (sorted_values[1:] > sorted_values[:-1]).sum(axis=0) + 1
        self.has_subject_name = np.array(
            [
                is_discrete_column and infer_id_kind(name, allow_abbreviations=False) is not None
                for name, is_discrete_column in zip(names, is_discrete.tolist(), strict=True)
            ],
            bool,
        )
        self.has_id_name = self._match_names(_ID_NAME_PATTERN) | self.has_subject_name
        self.has_id_name[:1] |= self._match_names(_FIRST_COLUMN_ID_PATTERN)[:1]

    def iter_exclusions(self, label_name: str) -> Iterator[ReasonAndMask]:
        yield "a copy of the label", self._flag_label_copies(normalize_name(label_name))
        yield "a summary of uncounted reads, not a gene", self._match_names(_COUNT_SUMMARY_PATTERN)
        yield "a date", self._flag_dates()
        yield "a row number", self._flag_row_numbers()
        is_unique = (self.distinct_counts == self.present_counts) & (self.present_counts >= 5)
        has_high_cardinality = self.distinct_counts > np.maximum(10, self.present_counts / 2)
        yield "an id", self.has_id_name & is_unique
        is_subject_id = self.has_subject_name | (
            self.has_id_name & self._match_names(_SUBJECT_NAME_PATTERN)
        )
        yield "an id with repeats", is_subject_id & (self.distinct_counts > 5)
        yield "an id", self.has_id_name & has_high_cardinality
        yield "text with a single value", self.is_categorical & (self.distinct_counts == 1)
        yield (
            "an id or free text",
            self.is_categorical & (has_high_cardinality | (is_unique & (self.present_counts > 9))),
        )

    def iter_warnings(self) -> Iterator[ReasonAndMask]:
        yield (
            f"only the {MAX_CATEGORY_COUNT} commonest values are told apart",
            self.is_categorical & (self.distinct_counts > MAX_CATEGORY_COUNT),
        )
        yield "named like an id", self.has_id_name & (self.distinct_counts > 2)
        is_increasing = (self.values[1:] > self.values[:-1]).all(axis=0)
        yield (
            "rising with every row, as an id does",
            is_increasing & self.is_integer & (self.row_count >= 20),
        )
        in_range = (self.min_values >= RECENT_SERIAL_DATE_RANGE[0]) & (
            self.max_values <= RECENT_SERIAL_DATE_RANGE[1]
        )
        yield "perhaps dates, as a spreadsheet's day numbers", self.is_integer & in_range

    def _match_names(self, pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([bool(pattern.fullmatch(name)) for name in self.normalized_names], bool)

    def _flag_dates(self) -> np.ndarray:
        earliest, latest = SERIAL_DATE_RANGE
        is_date = self._match_names(DATE_NAME_PATTERN)
        is_date &= (self.min_values >= earliest) & (self.max_values <= latest)
        for column_index, levels in self.categories.items():
            is_date[column_index] = is_date_text(levels)
        return is_date

    def _flag_row_numbers(self) -> np.ndarray:
        if self.row_count < 10:
            return np.zeros(self.column_count, bool)
        integer_indices = np.flatnonzero(self.is_integer)
        increments = np.diff(self.values[:, integer_indices], axis=0)
        span = (self.max_values - self.min_values + 1)[integer_indices]
        is_counter = (
            np.maximum((increments == 1).mean(axis=0), (increments == -1).mean(axis=0)) >= 0.9
        )
        # A row number may restart for each class, but does not cycle like the hour of the day.
        is_counter &= self.distinct_counts[integer_indices] > self.row_count / (
            len(self.label_encoding.raw_labels) + 1
        )
        if not self.label_encoding.positive_codes:
            is_counter &= (
                self.distinct_counts[integer_indices] > np.bincount(self.label_encoding.y).max() / 2
            )
        if self.row_count >= 20:
            # Filtered or shuffled row numbers. Measurements in so narrow a range would have ties.
            is_counter |= (
                (increments > 0).all(axis=0) & (span <= 2 * self.row_count) & (self.row_count >= 30)
            )
            is_permutation = (
                (self.distinct_counts[integer_indices] == self.row_count)
                & (span == self.row_count)
                & ~is_counter
            )
            # Multiple permutation columns are ranks, not row numbers.
            is_counter |= is_permutation & (is_permutation.sum() == 1)
        return np.isin(np.arange(self.column_count), integer_indices[is_counter])

    def _flag_label_copies(self, label_name: str) -> np.ndarray:
        """Flag columns that map one-to-one to the classes.

        A real marker can do so too. The match must therefore be too improbable for chance, or the
        column must have the label's values or contain its name.
        """
        label_encoding = self.label_encoding
        class_counts = np.bincount(self.label_encoding.y).tolist()
        is_copy = np.zeros(self.column_count, bool)
        log_permutation_count = math.lgamma(self.row_count + 1) - sum(
            math.lgamma(count + 1) for count in class_counts
        )
        # The log of the expected number of columns that match the classes by chance.
        log_expected_matches = (
            math.log(max(1, self.column_count))
            + math.lgamma(len(class_counts) + 1)
            - log_permutation_count
        )
        encodings = [(label_encoding.y, label_encoding.class_names)]
        if len(class_counts) < len(label_encoding.raw_labels) <= _MAX_COMPARED_CLASSES:
            encodings.append((label_encoding.codes, label_encoding.raw_labels))
        for codes, labels in encodings:
            ranges = [
                _compute_column_ranges(self.values[codes == code]) for code in range(len(labels))
            ]
            class_minima, class_maxima = np.array(ranges).transpose(1, 0, 2)
            is_constant_in_class = (class_minima == class_maxima).all(axis=0)
            differs_by_class = (np.diff(np.sort(class_minima, axis=0), axis=0) > 0).all(axis=0)
            is_mostly_present = self.present_counts >= 0.9 * self.row_count
            is_candidate = is_constant_in_class & differs_by_class & is_mostly_present
            for column_index in np.flatnonzero(is_candidate).tolist():
                levels = {normalize_name(level) for level in self.categories.get(column_index, [])}
                is_copy[column_index] |= (
                    log_expected_matches < math.log(1e-3)
                    or levels == set(map(normalize_name, labels))
                    or (
                        not label_name.isdigit()
                        and label_name in re.split(r"[\W_]", self.normalized_names[column_index])
                    )
                )
        return is_copy


def is_date_text(levels: list[str]) -> bool:
    """Return whether most of a column's distinct values look like dates."""
    sample = levels[:: max(1, len(levels) // 50)]
    return sum(bool(_DATE_PATTERN.fullmatch(level)) for level in sample) > len(sample) / 2


def _compute_column_ranges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's minimum and maximum; NaN if all its values are missing."""
    return np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
