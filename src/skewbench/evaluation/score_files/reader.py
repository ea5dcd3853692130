"""Read a study's recommended method from summary.csv, using only the standard library."""

from pathlib import Path

from skewbench.utils.safe_csv import read_safe_csv


def read_recommended_method(summary_csv: Path, dataset: str) -> str | None:
    """Return the method recommended for `dataset`, or None, as when none is better than chance."""
    for row in read_safe_csv(summary_csv):
        if row["dataset"] == dataset and row.get("recommended") == "true":
            return row["method"]
    return None
