"""Format numbers, scores and lists for the report, its tables and the terminal."""

from collections.abc import Iterable
from math import isnan

from skewbench.evaluation.ranking import ALPHA, Estimate
from skewbench.metrics.base import Metric, MetricSpec
from skewbench.metrics.registry import resolve_metric

MISSING_TEXT = "–"


def format_number(value: float, format_spec: str = ".1f") -> str:
    """Format `value` with a Unicode minus sign and no sign on zero. NaN gives MISSING_TEXT."""
    if isnan(value):
        return MISSING_TEXT
    text = format(value, format_spec)
    if not text.strip("+-0."):
        return text.lstrip("+-")
    return text.replace("-", "−")


def get_display_scale(metric: Metric) -> int:
    """Return the factor by which tables and figures multiply the scores of `metric`."""
    return 100 if metric.is_percentage else 1


def format_scaled_score(metric: Metric, value: float, sign: str = "") -> str:
    """Format a score for a table. Pass `sign="+"` for a difference."""
    return format_number(
        get_display_scale(metric) * value, sign + (".1f" if metric.is_percentage else ".4f")
    )


def format_scaled_estimate(metric: Metric, estimate: Estimate) -> str:
    """Format a score and its confidence interval, if any, for a table."""
    text = format_scaled_score(metric, estimate.score)
    if isnan(estimate.low):
        return text
    separator = " to " if estimate.low < 0 else "–"
    low_text = format_scaled_score(metric, estimate.low)
    high_text = format_scaled_score(metric, estimate.high)
    return f"{text} ({low_text}{separator}{high_text})"


def format_score(metric: Metric, value: float, low_precision: bool = False) -> str:
    """Format a score for a sentence."""
    if _is_proportion(metric):
        # A value strictly between 0 and 1 must not round to 0% or 100%.
        if low_precision and (0 < value < 0.005 or 0.995 <= value < 1):
            return format_number(min(max(value, 0.001), 0.999), ".1%")
        return format_number(value, ".0%" if low_precision else ".1%")
    if not metric.is_percentage:
        return format_loss(value)
    return format_number(value, ".2f" if low_precision else ".3f")


def format_loss(value: float) -> str:
    """Format a loss, with more decimals below 0.01, where the losses of rare outcomes lie."""
    return format_number(value, ".3f" if abs(value) >= 0.01 else ".5f")


def format_probability(value: float, suffix: str = "%") -> str:
    return format_number(100 * value, ".1f" if value >= 0.01 else ".2g") + suffix


def format_range(low: float, high: float, format_spec: str) -> str:
    return f"{format_number(low, format_spec)} to {format_number(high, format_spec)}"


def format_estimate(metric_spec: MetricSpec, estimate: Estimate) -> str:
    """Format a score and its confidence interval, if any, for a sentence."""
    metric = resolve_metric(metric_spec)
    text = format_score(metric, estimate.score, low_precision=True)
    if isnan(estimate.low):
        return text
    return f"{text} ({format_confidence_interval(metric, estimate.low, estimate.high)})"


def format_confidence_interval(metric: Metric, low: float, high: float) -> str:
    if _is_proportion(metric):  # A confidence limit may round outward to 0% or 100%.
        low, high = 0 if 0 < low < 0.005 else low, 1 if high >= 0.995 else high
    return (
        f"{format_score(metric, low, low_precision=True)} to "
        f"{format_score(metric, high, low_precision=True)}"
    )


def format_p_value(p_value: float) -> str:
    if isnan(p_value):
        return MISSING_TEXT
    if p_value < 2.2e-16:
        return "< 2.2e-16"
    if p_value < 0.001:
        return f"{p_value:.1e}"
    # A p-value below ALPHA must not round up to ALPHA.
    return f"< {ALPHA}" if p_value < ALPHA <= round(p_value, 3) else f"{p_value:.3f}"


def format_p_value_clause(p_value: float) -> str:
    text = format_p_value(p_value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def format_metric_label(metric: Metric) -> str:
    unit = " (%)" if _is_proportion(metric) else " × 100" if metric.is_percentage else ""
    return capitalize_first(metric.display_name) + unit


def _is_proportion(metric: Metric) -> bool:
    return metric.is_percentage and metric.bounds == (0, 1)


def replace_unprintable(text: str) -> str:
    """Replace unprintable characters with spaces, so that none reaches a terminal or a font."""
    return "".join(char if char.isprintable() else " " for char in text)


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_list(
    items: Iterable[str], conjunction: str = "and", max_items: int | None = None
) -> str:
    """Join `items` as "a, b and c". Beyond `max_items`, the last entry is "N others"."""
    names = list(items)
    if max_items and len(names) > max_items:
        names[max_items - 1 :] = [f"{len(names) - max_items + 1:,} others"]
    *leading, last = names
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last
