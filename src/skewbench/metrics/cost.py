"""The expected cost per row of a binary classifier's errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skewbench.metrics.base import Response
from skewbench.metrics.row_metric import RowMetric, Rows, list_candidate_thresholds
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import quote_text


@dataclass(frozen=True, kw_only=True)
class ExpectedCost(RowMetric):
    """The mean over rows of `miss` for a false negative and `false_alarm` for a false positive."""

    miss: float | str
    false_alarm: float | str
    """Like `miss`: an amount, or the name of a column of amounts."""
    response: Response = "y_pred"
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0, np.inf)
    is_percentage: bool = False

    @classmethod
    def from_spec(cls, name: str, spec: dict[str, Any]) -> "ExpectedCost":
        miss, false_alarm = (_format_amount(spec[key]) for key in ("miss", "false_alarm"))
        return cls(
            name=name,
            display_name="cost per row"
            + ("" if name == "cost" else f" at {miss} to {false_alarm}"),
            description=f"the mean cost of the errors over all rows, where a false negative costs "
            f"{miss} and a false positive costs {false_alarm}",
            parameters=spec,
            miss=spec["miss"],
            false_alarm=spec["false_alarm"],
        )

    def compute(self, rows: Rows) -> float:
        if not len(rows.y):
            return np.nan
        is_error = rows.response != rows.y
        return float(self._get_error_costs(rows) @ is_error / rows.sample_weight.sum())

    def compute_pseudo_unit_effects(self, rows: Rows) -> list[float]:
        # The largest amount, as in the gamma interval of Fay and Feuer (1997): a small sample
        # often lacks the errors that cost most.
        error_costs, weights = self._get_error_costs(rows), rows.sample_weight
        effects = []
        for label in (0, 1):
            class_costs = error_costs * (rows.y == label)
            unit_cost = np.bincount(rows.unit_ids, class_costs).max()
            class_total = class_costs.sum()
            error_rate = class_costs @ (rows.response != label) / (class_total or 1)
            step = unit_cost * class_total / (unit_cost + class_total or 1) / weights.sum()
            effects += [(1 - error_rate) * step, -error_rate * step]
        return effects

    def find_threshold(self, rows: Rows) -> float:
        score_indices = np.unique(rows.response, return_inverse=True)[1]
        # Raising the threshold past a row adds a miss or removes a false alarm.
        changes = np.bincount(score_indices, self._get_error_costs(rows) * (2 * rows.y - 1))
        best_index = np.argmin(np.concatenate([[0], changes.cumsum()]))
        return float(list_candidate_thresholds(rows.response)[best_index])

    def check_class_counts(self, class_counts: Sequence[int]) -> None:
        check_binary_target("cost", class_counts)

    def _get_error_costs(self, rows: Rows) -> np.ndarray:
        """Return what each row costs if it is misclassified, times its sample weight."""
        miss, false_alarm = (
            rows.amounts[amount] if isinstance(amount, str) else amount
            for amount in (self.miss, self.false_alarm)
        )
        return np.where(rows.y == 1, miss, false_alarm) * rows.sample_weight


def check_binary_target(metric_name: str, class_counts: Sequence[int]) -> None:
    if len(class_counts) > 2:
        raise InputError(
            f"the metric {metric_name} needs a positive class, but the dataset has "
            f"{len(class_counts)} classes. Set `positive` for a one-vs-rest problem."
        )


def _format_amount(amount: float | str) -> str:
    return f"its value of {quote_text(amount)}" if isinstance(amount, str) else f"{amount:,.10g}"
