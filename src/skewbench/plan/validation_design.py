"""Choose a dataset's cross-validation scheme from its profile and the study's settings."""

import math
from dataclasses import dataclass
from typing import Literal

from skewbench.config.schema import Config
from skewbench.data.unit_counts import get_second_largest
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.model_selection.split_half import (
    MIN_CLASS_UNIT_COUNT,
    SplitHalfDesign,
    plan_split_half_design,
)
from skewbench.plan import split_blocks
from skewbench.plan.split_blocks import SplitBlock, SplitScheme
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_option, quote_text

DEFAULT_REPEAT_COUNT, DEFAULT_FOLD_COUNT = 20, 10
# (max row count, repeat count, fold count). Repeats average out the variance due to the fold
# assignment, which is small on large datasets.
_DEFAULTS_BY_ROW_COUNT = (
    (10_000, DEFAULT_REPEAT_COUNT, DEFAULT_FOLD_COUNT),
    (30_000, 3, 5),
    (math.inf, 1, 5),
)


@dataclass(frozen=True)
class ValidationDesign:
    """The cross-validation splits and split-half replicates of one dataset."""

    kind: Literal["repeats", "time", "groups", "predefined"]
    splits: SplitBlock
    requested_fold_count: int
    """The fold count before it is capped by the size of a small class."""
    fold_names: list[str] | None
    split_half_design: SplitHalfDesign | None
    supports_inner_cv: bool
    """Whether every training set has enough rows or groups of each class for inner folds."""
    replicate_scheme: SplitScheme = split_blocks.SPLIT_HALF

    @classmethod
    def from_profile(
        cls, profile: DatasetProfile, entry: Config, seed: int, *, needs_inner_cv: bool
    ) -> "ValidationDesign":
        """Choose predefined folds, time series splits, leave-one-group-out or repeated k-fold.

        Parameters
        ----------
        profile : DatasetProfile
            The dataset's class counts, groups and time periods.
        entry : dict
            The study's entry, of which `folds`, `repeats` and `intervals` are used.
        seed : int
            The seed of the splits.
        needs_inner_cv : bool
            Whether to raise InputError if a class is too small for inner cross-validation.

        Returns
        -------
        ValidationDesign
        """
        if profile.predefined_folds:
            return cls._from_predefined_folds(profile, entry, seed, needs_inner_cv=needs_inner_cv)
        period_names = profile.period_names
        default_repeat_count, default_fold_count = _get_default_split_counts(profile)
        requested_fold_count = entry["folds"] or default_fold_count
        fold_count = (
            len(period_names)
            if period_names
            else _cap_fold_count(profile, requested_fold_count, is_explicit=bool(entry["folds"]))
        )
        split_half_design = _choose_split_half_design(profile) if entry["intervals"] else None
        if period_names:
            split_half_design = split_half_design and SplitHalfDesign(
                count=split_half_design["count"], folds=fold_count
            )
            time_splits = SplitBlock(split_blocks.TIME_SERIES, fold_count, seed, 1, 1)
            return cls(
                "time",
                time_splits,
                fold_count,
                period_names,
                split_half_design,
                True,
                split_blocks.TIME_SERIES_SPLIT_HALF,
            )

        supports_inner_cv = (
            profile.min_class_unit_count - math.ceil(profile.min_class_unit_count / fold_count) >= 2
        )
        if needs_inner_cv and not supports_inner_cv:
            raise InputError(
                f"with {fold_count} folds, a training set can contain only one "
                f"{_get_unit_name(profile)} of a class, too few for inner cross-validation. "
                "Remove the methods that need tuning, such as threshold."
                f"{_format_smallest_class_hint(profile)}"
            )
        if profile.group_names and fold_count == profile.groups:
            group_splits = SplitBlock(split_blocks.LEAVE_ONE_GROUP_OUT, fold_count, seed, 1, 1)
            return cls(
                "groups",
                group_splits,
                fold_count,
                profile.group_names,
                split_half_design,
                supports_inner_cv,
            )
        kfold_splits = SplitBlock(
            split_blocks.REPEATED_KFOLD,
            fold_count,
            seed,
            1,
            entry["repeats"] or default_repeat_count,
        )
        return cls(
            "repeats",
            kfold_splits,
            requested_fold_count,
            None,
            split_half_design,
            supports_inner_cv,
        )

    @classmethod
    def _from_predefined_folds(
        cls, profile: DatasetProfile, entry: Config, seed: int, *, needs_inner_cv: bool
    ) -> "ValidationDesign":
        folds = profile.predefined_folds
        assert folds
        fold_count, repeat_count = folds["fold_count"], entry["repeats"] or folds["repeat_count"]
        for key, count, is_contradicted in (
            ("folds", fold_count, entry["folds"] not in (None, fold_count)),
            ("repeats", folds["repeat_count"], repeat_count > folds["repeat_count"]),
        ):
            if is_contradicted:
                raise InputError(
                    f"{format_option(key)} is {entry[key]}, but {format_option('fold')} defines "
                    f"{format_count(count, key.removesuffix('s'))}. Remove `{key}`."
                )
        supports_inner_cv = folds["min_train_unit_count"] >= 2
        if needs_inner_cv and not supports_inner_cv:
            raise InputError(
                f"a training set of {format_option('fold')} contains only one "
                f"{_get_unit_name(profile)} of a class, too few for inner cross-validation. "
                "Remove the methods that need tuning, such as threshold."
            )
        split_half_design = None
        if entry["intervals"] and folds["can_halve"]:
            split_half_design = plan_split_half_design(
                profile.row_count, folds["halved_class_units"]
            )
        if split_half_design and fold_count == 1:
            split_half_design["folds"] = 1
        return cls(
            "predefined",
            SplitBlock(split_blocks.PREDEFINED, fold_count, seed, 1, repeat_count),
            fold_count,
            None,
            split_half_design,
            supports_inner_cv,
            split_blocks.PREDEFINED_SPLIT_HALF
            if folds["has_untested_rows"]
            else split_blocks.SPLIT_HALF,
        )

    @property
    def replicate_splits(self) -> SplitBlock | None:
        """The splits of the split-half replicates, or None without confidence intervals."""
        if self.split_half_design is None:
            return None
        return SplitBlock(
            self.replicate_scheme,
            self.split_half_design["folds"],
            self.splits.seed,
            1,
            self.split_half_design["count"],
        )


def _get_default_split_counts(profile: DatasetProfile) -> tuple[int, int]:
    """Return the default (repeat count, fold count)."""
    repeat_count, fold_count = next(
        (repeat_count, fold_count)
        for max_row_count, repeat_count, fold_count in _DEFAULTS_BY_ROW_COUNT
        if profile.row_count <= max_row_count
    )
    has_few_groups = profile.groups is not None and profile.groups <= DEFAULT_FOLD_COUNT
    # With few groups, such as hospitals, use leave-one-group-out regardless of the row count.
    return repeat_count, DEFAULT_FOLD_COUNT if has_few_groups else fold_count


def _choose_split_half_design(profile: DatasetProfile) -> SplitHalfDesign | None:
    # Time-ordered inner splits cannot reserve a rare class's rows for training.
    is_possible = (
        profile.min_class_unit_count >= MIN_CLASS_UNIT_COUNT
        if profile.period_names
        else profile.can_halve
    )
    return plan_split_half_design(profile.row_count, profile.class_units) if is_possible else None


def _format_smallest_class_hint(profile: DatasetProfile) -> str:
    if len(profile.class_units) == 2:
        return ""
    name = profile.schema.labels[profile.class_units.index(profile.min_class_unit_count)]
    return f" That class is {quote_text(name)}: to leave it out, see {format_option('exclude')}."


def _get_unit_name(profile: DatasetProfile) -> str:
    return "group" if profile.groups else "row"


def _cap_fold_count(profile: DatasetProfile, requested_count: int, *, is_explicit: bool) -> int:
    """Cap `requested_count` at the group count and at the size of the second largest class.

    If the user set it (`is_explicit`), raise InputError instead. With groups or a rare third class,
    a test fold may lack a class, but a training set must contain every class.
    """
    if profile.min_class_unit_count < 2:
        raise InputError(
            f"one class has a single {_get_unit_name(profile)}, so it cannot be in both a training "
            f"set and a test set.{_format_smallest_class_hint(profile)}"
        )
    minority_count = get_second_largest(profile.class_counts)
    max_fold_count = min(minority_count, profile.groups or minority_count)
    if is_explicit and max_fold_count < requested_count:
        class_description = "smaller" if len(profile.class_counts) == 2 else "second largest"
        limiting_units = (
            f"rows in its {class_description} class"
            if max_fold_count == minority_count
            else "groups"
        )
        raise InputError(
            f"it has only {max_fold_count} {limiting_units}, too few for {requested_count} folds. "
            f"Use at most {max_fold_count} folds (`folds`, --folds)."
        )
    return min(requested_count, max_fold_count)
