"""Measure the association of the label with a partition of the rows or a numeric column."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, gammaln, xlogy

from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import quote_text

_CORRELATION_GRID = (0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, *np.arange(2, 10) / 10, 0.95, 0.999)


class LabelAssociation(NamedTuple):
    correlation: float
    """The intraclass correlation: 0 if labels are independent of groups, 1 if groups are pure."""
    log_likelihood_ratio: float
    """The log likelihood ratio against no correlation. 8 is a p-value of about 0.00003."""


def estimate_association(groups: np.ndarray, y: np.ndarray) -> LabelAssociation:
    """Fit a Dirichlet-multinomial, which unlike a chi-squared test is valid for groups of 2 rows.

    `groups` contains a non-negative integer for each row.
    """
    class_counts, group_sizes = np.bincount(y), np.bincount(groups)
    priors = class_counts / len(y)
    cell_counts = np.bincount(groups * len(priors) + y)
    nonempty_cells = np.flatnonzero(cell_counts)
    cell_counts, cell_priors = cell_counts[nonempty_cells], priors[nonempty_cells % len(priors)]
    null_log_likelihood = xlogy(class_counts, priors).sum()
    best = LabelAssociation(0.0, 0.0)
    for correlation in _CORRELATION_GRID:
        concentration = 1 / correlation - 1
        alphas = concentration * cell_priors
        log_likelihood = np.sum(gammaln(alphas + cell_counts) - gammaln(alphas))
        log_likelihood -= np.sum(gammaln(concentration + group_sizes) - gammaln(concentration))
        if log_likelihood - null_log_likelihood > best.log_likelihood_ratio:
            best = LabelAssociation(float(correlation), float(log_likelihood - null_log_likelihood))
    return best


def select_independent_rows(sampling_units: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the first row of each class in each unit, or all rows if there are few units.

    A few units are assumed to be sites rather than subjects.
    """
    if sampling_units.max() < 20:
        return np.arange(len(y))
    return np.sort(np.unique(sampling_units * (int(y.max()) + 1) + y, return_index=True)[1])


class ClassDifference(NamedTuple):
    p_value: float
    median_ratio: float
    """The highest class median divided by the lowest."""
    description: str


def compare_class_distributions(numbers: np.ndarray, data: ParsedTable) -> ClassDifference:
    """Run a Kruskal-Wallis test of `numbers`, of shape (row_count,), between the classes."""
    row_indices = select_independent_rows(data.sampling_units, data.y)
    frame = pd.DataFrame({"number": numbers[row_indices], "label": data.y[row_indices]}).dropna()
    # Importing scipy.stats would take longer than all the checks.
    ranks = frame["number"].rank()
    ranks_by_class = (ranks - ranks.mean()).groupby(frame["label"])
    if ranks_by_class.ngroups < 2 or ranks.nunique() < 2:
        return ClassDifference(1, 1, "")
    statistic = np.sum(ranks_by_class.sum() ** 2 / ranks_by_class.size()) / ranks.var()
    p_value = float(chdtrc(ranks_by_class.ngroups - 1, statistic))
    medians = frame.groupby("label")["number"].median().sort_values(kind="stable")
    lowest_text, highest_text = (
        f"{medians.iloc[position]:,.6g} in class "
        f"{quote_text(data.schema.labels[medians.index[position]])}"
        for position in (0, -1)
    )
    significance = f"p = {p_value:.1g}" if p_value >= 1e-3 else "p < 0.001"
    description = f"its median is {highest_text} and {lowest_text} (Kruskal-Wallis {significance})"
    median_ratio = medians.max() / medians.min() if medians.min() > 0 else np.inf
    return ClassDifference(p_value, median_ratio, description)
