"""Dataset metadata that can be loaded without the arrays: names, sizes and findings."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from skewbench import artifact
from skewbench.data.amounts import AmountProfile, build_amount_profile
from skewbench.data.dataset import Dataset, Schema
from skewbench.data.encoding import MAX_CATEGORY_COUNT, find_indicator_columns
from skewbench.data.row_metadata import FeatureSummary, RowFlowStep
from skewbench.data.unit_counts import count_units_per_class
from skewbench.io.findings import Finding, load_findings
from skewbench.model_selection.predefined_splits import (
    PredefinedFoldsProfile,
    profile_predefined_folds,
)
from skewbench.model_selection.split_half import can_split_in_half
from skewbench.model_selection.time_splits import PERIOD_COUNT, make_expanding_window_masks
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

# Group names serve leave-one-group-out splits, and a study cannot have more folds than this.
_MAX_NAMED_GROUPS = 1000


class ExternalDataProfile(TypedDict):
    """The profile of a dataset's `test` file."""

    class_counts: list[int]
    notes: list[str]
    flow: list[RowFlowStep]
    characteristics: list[FeatureSummary]


@dataclass(frozen=True)
class DatasetProfile:
    """The metadata of a dataset that planning and reporting need. Field names are stored keys."""

    schema: Schema
    notes: list[str]
    class_counts: list[int]
    groups: int | None
    """The number of groups; None if the rows are not grouped."""
    class_units: list[int]
    """The number of groups (or rows, if ungrouped) that contain each class.

    With `time`, this is the minimum of the counts in the first training set and in all test rows.
    """
    can_halve: bool
    """Whether the dataset is large enough for split-half replicates."""
    group_names: list[str] | None
    period_names: list[str] | None
    flow: list[RowFlowStep]
    characteristics: list[FeatureSummary]
    test: ExternalDataProfile | None
    findings: list[Finding]
    has_missing_values: bool
    has_missing_indicators: bool
    predefined_folds: PredefinedFoldsProfile | None = None
    amounts: AmountProfile | None = None
    """None for a multiclass dataset."""

    @classmethod
    def from_dataset(cls, data: Dataset, test: Dataset | None) -> "DatasetProfile":
        assert data.row_metadata
        group_count = None if data.groups is None else len(np.unique(data.groups))
        period_names, class_unit_counts = None, count_units_per_class(data.y, data.groups)
        if data.time is not None:
            period_names, class_unit_counts = _summarize_periods(
                data, data.time, data.row_metadata.time_names or []
            )
        return cls(
            schema=data.schema,
            notes=data.notes,
            class_counts=np.bincount(data.y).tolist(),
            groups=group_count,
            class_units=class_unit_counts,
            can_halve=can_split_in_half(data.y, data.groups),
            group_names=data.row_metadata.group_names
            if (group_count or 0) <= _MAX_NAMED_GROUPS
            else None,
            period_names=period_names,
            flow=data.row_metadata.row_flow,
            characteristics=data.row_metadata.feature_summaries,
            test=_build_external_profile(test) if test else None,
            findings=data.findings,
            has_missing_values=any(
                np.isnan(dataset.values).any() for dataset in (data, test) if dataset
            ),
            has_missing_indicators=len(find_indicator_columns(data)) > 0,
            predefined_folds=None
            if data.folds is None
            else profile_predefined_folds(data.y, data.groups, data.folds),
            amounts=build_amount_profile(data, test),
        )

    @property
    def row_count(self) -> int:
        return sum(self.class_counts)

    @property
    def min_class_unit_count(self) -> int:
        return min(self.class_units)

    @property
    def encoded_column_count(self) -> int:
        categories = self.schema.categories.values()
        return len(self.schema.columns) + sum(
            min(len(levels), MAX_CATEGORY_COUNT) - 1 for levels in categories
        )

    def save(self, path: str | Path, row_arrays: artifact.Arrays) -> None:
        artifact.save(path, asdict(self), row_arrays)

    @classmethod
    def load(cls, path: str | Path) -> "DatasetProfile":
        header = artifact.load(path, header_only=True)[0]
        schema, findings = Schema(**header.pop("schema")), load_findings(header.pop("findings"))
        return cls(schema=schema, findings=findings, **header)


def _build_external_profile(test: Dataset) -> ExternalDataProfile:
    assert test.row_metadata
    return ExternalDataProfile(
        class_counts=np.bincount(test.y, minlength=len(test.schema.labels)).tolist(),
        notes=[finding.message for finding in test.findings] + test.notes,
        flow=test.row_metadata.row_flow,
        characteristics=test.row_metadata.feature_summaries,
    )


def _summarize_periods(
    data: Dataset, time: np.ndarray, time_names: list[str]
) -> tuple[list[str], list[int]]:
    """Return the name of each test period, and `DatasetProfile.class_units`."""
    splits = make_expanding_window_masks(data.y, data.groups, time, PERIOD_COUNT)
    labels = data.schema.labels
    is_tested = np.any([test_mask for _, test_mask in splits], axis=0)
    if not splits or len(np.unique(data.y[is_tested])) < len(labels):
        group_hint = (
            " Groups that were trained on are not tested." if data.groups is not None else ""
        )
        raise InputError(
            "in the order of `time` (--time), the dataset has no earlier rows with two of each "
            f"class and later rows of {'both' if len(labels) == 2 else 'each'} to test on."
            f"{group_hint}"
            f"{_describe_class_time_spans(data, time, time_names) if len(labels) > 2 else ''}"
        )
    period_names = []
    for _, test_mask in splits:
        first, last = time_names[time[test_mask].min()], time_names[time[test_mask].max()]
        period_names.append(first if first == last else f"{first} to {last}")
    subsets = (data.select_rows(np.flatnonzero(mask)) for mask in (splits[0][0], is_tested))
    unit_counts = [count_units_per_class(subset.y, subset.groups) for subset in subsets]
    return period_names, np.min(unit_counts, axis=0).tolist()


def _describe_class_time_spans(data: Dataset, time: np.ndarray, time_names: list[str]) -> str:
    """Describe the time span of each class, shortest first."""
    times_by_class = {name: time[data.y == label] for label, name in enumerate(data.schema.labels)}
    spans = [
        f"{quote_text(name)} from {time_names[times_by_class[name].min()]} to "
        f"{time_names[times_by_class[name].max()]}"
        for name in sorted(times_by_class, key=lambda name: np.ptp(times_by_class[name]))
    ]
    return (
        f" The classes span these times: {format_truncated_list(spans)}. To exclude a class, see "
        f"{format_option('exclude')}."
    )
