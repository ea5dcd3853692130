"""Report the subgroups, periods or held-out groups whose probabilities are miscalibrated."""

from collections.abc import Iterator
from math import isnan
from typing import NamedTuple

from scipy.special import bdtr, ndtr, ndtri

from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.ranking import ALPHA, Estimate
from skewbench.report.formatting import format_list, format_number, format_probability, format_range
from skewbench.utils.formatting import format_count, quote_text

_MAX_DETAILED_TESTS = 8


class _CalibrationTest(NamedTuple):
    subgroup: str
    p_value: float
    finding: str
    """The phrase that completes "risks are ...". It holds only if the test is significant."""


def describe_miscalibration(
    subgroups: dict[str, ValidationResult], class_names: list[str]
) -> list[str]:
    tests = [
        test
        for name, result in subgroups.items()
        for test in _iter_calibration_tests(quote_text(name), result, class_names)
        if not isnan(test.p_value)
    ]
    tests.sort(key=lambda test: test.p_value)
    significant_tests = [test for test in tests if test.p_value * len(tests) < ALPHA]
    sentences = [
        f"In {test.subgroup}, risks are {test.finding}."
        for test in significant_tests[:_MAX_DETAILED_TESTS]
    ]
    if remaining_subgroups := dict.fromkeys(
        test.subgroup for test in significant_tests[_MAX_DETAILED_TESTS:]
    ):
        sentences.append(
            f"They are also miscalibrated in {format_list(remaining_subgroups, max_items=6)}."
        )
    adjustment = f"Bonferroni's adjustment for {format_count(len(tests), 'calibration test')}"
    if significant_tests:
        sentences.append(f"This holds after {adjustment}.")
    significant_subgroups = {test.subgroup for test in significant_tests}
    nominally_significant = (test.subgroup for test in tests if test.p_value < ALPHA)
    if unadjusted_only := dict.fromkeys(
        name for name in nominally_significant if name not in significant_subgroups
    ):
        sentences.append(
            f"Risks may be miscalibrated in {format_list(unadjusted_only, max_items=6)}: that is "
            f"significant only without {adjustment}."
        )
    return sentences


def _iter_calibration_tests(
    subgroup: str, result: ValidationResult, class_names: list[str]
) -> Iterator[_CalibrationTest]:
    if result.calibration is None:
        return
    scores_by_suffix = {
        f" for {quote_text(name)}": scores
        for name, scores in zip(class_names, result.class_scores, strict=False)
    }
    for suffix, one_vs_rest in (scores_by_suffix or {"": result}).items():
        calibration = one_vs_rest.calibration
        if calibration is None or isnan(calibration.mean_probability):
            continue
        direction = "high" if calibration.mean_probability > calibration.observed_rate else "low"
        finding = (
            f"too {direction}{suffix}: they average "
            f"{format_probability(calibration.mean_probability)} against an observed "
            f"{format_probability(calibration.observed_rate)}"
        )
        p_value = _compute_p_value(calibration.intercept, 0)
        if isnan(p_value) and one_vs_rest.unit_kind == "rows" and not one_vs_rest.is_weighted:
            # With too few rows of a class the intercept is undefined, so test the class count.
            p_value = _compute_count_p_value(one_vs_rest.class_counts, calibration.mean_probability)
        yield _CalibrationTest(subgroup, p_value, finding)
    slope = result.calibration.slope
    finding = (
        f"too {'extreme' if slope.score < 1 else 'cautious'}: the calibration slope is "
        f"{format_number(slope.score, '.2f')} ({format_range(slope.low, slope.high, '.2f')})"
    )
    yield _CalibrationTest(subgroup, _compute_p_value(slope, 1), finding)


def _compute_p_value(estimate: Estimate, null_value: float) -> float:
    """Compute a two-sided p-value from a symmetric confidence interval, or NaN without one."""
    standard_error = (estimate.high - estimate.low) / (2 * ndtri(1 - ALPHA / 2))
    return float(2 * ndtr(-abs(estimate.score - null_value) / standard_error))


def _compute_count_p_value(class_counts: list[int], mean_probability: float) -> float:
    """Compute a two-sided binomial p-value. It is conservative if the probabilities vary by row."""
    negative_count, positive_count = class_counts
    row_count = negative_count + positive_count
    tails = (
        bdtr(positive_count, row_count, mean_probability),
        bdtr(negative_count, row_count, 1 - mean_probability),
    )
    return float(min(2 * min(tails), 1))
