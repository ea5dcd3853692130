"""Result types for one method's feature importances and odds ratios on one dataset."""

from typing import NotRequired, TypedDict


class FeatureImportance(TypedDict):
    name: str
    """The input feature. The one-hot columns of a categorical feature count as one."""
    importance: float
    low: float
    high: float
    """`importance` is measured on held-out rows; `low` and `high` are its confidence limits."""
    stands_out: bool
    """Whether the feature is significant after correction for the number of features."""
    significant_classes: NotRequired[dict[str, float]]
    """For multiclass data, the importance for each class for which it is significant.

    `importance` is the mean over all classes, and can be negative nonetheless.
    """
    selected: float | None
    """The fraction of training folds that selected it; None if the method has no selector."""
    vip: float | None
    """Its PLS VIP score; None if the method has no PLS."""


class OddsRatio(TypedDict):
    variable: str
    contrast: str
    """Such as "per unit" or "b against a"."""
    ratio: float
    low: float
    high: float


class InspectionResult(TypedDict):
    variables: list[FeatureImportance]
    """The measured features, by descending importance."""
    columns: int
    """The number of features in the dataset."""
    stability: float | None
    """Selection stability over training folds, from 0 (chance) to 1; None without a selector."""
    odds_ratios: list[OddsRatio]
    notes: list[str]
    """Sentences for the report, such as why there are no odds ratios."""
    seconds: NotRequired[float]
    """The runtime of the fits and perturbations."""
