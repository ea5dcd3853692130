"""Infer the group column: a subject ID whose values repeat across rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from skewbench.io.cells import normalize_name
from skewbench.io.id_column_names import IdKind, infer_id_kind, is_explicit_id_name
from skewbench.io.table import Table
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_column_names, format_count, format_option, quote_text

GROUP_REMEDY = (
    f"Set {format_option('group')} to the column that identifies the subject or, if all rows are "
    f"independent, set {format_option('group', 'none')}."
)
_BOOLEAN_TEXTS = {"0", "1", "yes", "no", "y", "n", "true", "false"}
_MAX_TYPE_LEVEL_COUNT = 5
"""A `sample` or `study_id` column with at most this many levels is a category, not an ID."""
_MAX_MISSING_FRACTION = 0.1


@dataclass(frozen=True)
class GroupCandidate:
    """A column that is named like an ID."""

    table: Table
    column_index: int
    id_kind: IdKind
    codes: np.ndarray
    """The group code of each row; -1 if the value is missing."""

    @property
    def name(self) -> str:
        return self.table.column_names[self.column_index]

    @property
    def group_count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def has_repeats(self) -> bool:
        return self.group_count < len(self.codes) - self.missing_count

    @property
    def missing_count(self) -> int:
        return int((self.codes < 0).sum())

    def contains_groups_of(self, other: "GroupCandidate") -> bool:
        """Return whether each group of `other` is nested within one group of this column."""
        pair_codes = other.codes * (self.group_count + 1) + self.codes + 1
        return len(np.unique(pair_codes[other.codes >= 0])) == other.group_count


def iter_group_candidates(
    table: Table, skipped_indices: Collection[int], *, first_column_is_id: bool
) -> Iterator[GroupCandidate]:
    """Yield the columns that are named like IDs.

    If `first_column_is_id` is true, column 0 is treated as an ID regardless of its name.
    """
    may_be_genes = table.location_kind == "sample"
    for column_index, raw_name in enumerate(table.header or []):
        id_kind = infer_id_kind(
            raw_name,
            allow_abbreviations=not may_be_genes
            or column_index in table.metadata.non_feature_columns,
        )
        if first_column_is_id and column_index == 0:
            id_kind = id_kind or IdKind.RECORD
        if (
            id_kind
            and column_index not in skipped_indices
            and table.is_present[:, column_index].any()
        ):
            codes = _encode_id_column(
                table, column_index, is_explicit_id=is_explicit_id_name(raw_name)
            )
            if codes is not None:
                yield GroupCandidate(table, column_index, id_kind, codes)


def select_group_candidate(candidates: list[GroupCandidate]) -> GroupCandidate | None:
    """Select the group column, or None if no ID repeats. Raise `InputError` if it is ambiguous."""
    subject_candidates = [
        candidate for candidate in candidates if candidate.id_kind is IdKind.SUBJECT
    ]
    repeating_candidates = [candidate for candidate in subject_candidates if candidate.has_repeats]
    has_one_row_per_subject = any(
        not candidate.has_repeats and not candidate.missing_count
        for candidate in subject_candidates
    )
    if repeating_candidates or not has_one_row_per_subject:
        # Grouping by patient also keeps the rows of each of the patient's admissions together.
        repeating_candidates += [
            candidate
            for candidate in candidates
            if _is_repeated_record(candidate)
            and not any(subject.contains_groups_of(candidate) for subject in repeating_candidates)
        ]
    if not repeating_candidates:
        if not has_one_row_per_subject:
            _reject_merged_cells(candidates)
        return None
    best_candidate = min(repeating_candidates, key=lambda candidate: candidate.missing_count)
    if not all(
        best_candidate.contains_groups_of(candidate)
        and candidate.contains_groups_of(best_candidate)
        for candidate in repeating_candidates
    ):
        names = format_column_names([candidate.name for candidate in repeating_candidates])
        raise InputError(f"cannot infer `group`: {names} all look like subject IDs. {GROUP_REMEDY}")
    if best_candidate.missing_count > _MAX_MISSING_FRACTION * len(best_candidate.codes):
        raise InputError(
            f"column {quote_text(best_candidate.name)} looks like a subject ID, but is blank in "
            f"{format_count(best_candidate.missing_count, 'row')}. {GROUP_REMEDY}"
        )
    return best_candidate


def _encode_id_column(
    table: Table, column_index: int, *, is_explicit_id: bool
) -> np.ndarray | None:
    """Return the group codes, or None if the values are boolean or fractional.

    The values are not checked if `is_explicit_id` is true.
    """
    numbers = table.numbers[:, column_index]
    if not is_explicit_id and (numbers != np.floor(numbers)).any(where=~np.isnan(numbers)):
        return None
    levels, codes = encode_column_levels(table, column_index)
    if (
        not is_explicit_id
        and len(levels) <= 2
        and {normalize_name(level) for level in levels} <= _BOOLEAN_TEXTS
    ):
        return None
    return codes


def _is_repeated_record(candidate: GroupCandidate) -> bool:
    if candidate.id_kind is not IdKind.RECORD or not candidate.has_repeats:
        return False
    return candidate.group_count > _MAX_TYPE_LEVEL_COUNT or _is_primary_id(candidate)


def _is_primary_id(candidate: GroupCandidate) -> bool:
    return "".join(filter(str.isalpha, normalize_name(candidate.name))) in ("id", "recordid")


def _reject_merged_cells(candidates: list[GroupCandidate]) -> None:
    """Raise if an ID is only on each subject's first row, as when merged cells are saved as CSV."""
    for candidate in candidates:
        is_subject_id = candidate.id_kind is IdKind.SUBJECT or _is_primary_id(candidate)
        if (
            is_subject_id
            and candidate.codes[0] >= 0
            and candidate.group_count > 1
            and candidate.missing_count >= candidate.group_count / 2
        ):
            raise InputError(
                f"column {quote_text(candidate.name)} is blank in "
                f"{format_count(candidate.missing_count, 'row')}. If a blank stands for the value "
                "above it, fill it in, so that the rows can be grouped. If all rows are "
                f"independent, set {format_option('group', 'none')}."
            )
