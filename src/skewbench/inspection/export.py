"""Write a study's feature importances to variables.csv."""

from pathlib import Path

from skewbench.inspection.results import InspectionResult
from skewbench.utils.safe_csv import write_safe_csv

_HEADER = (
    "dataset",
    "method",
    "variable",
    "importance",
    "selected",
    "importance_low",
    "importance_high",
    "stands_out",
    "vip",
    "significant_for",
)


def write_importance_csv(
    results: dict[str, dict[str, InspectionResult]], output_directory: Path
) -> None:
    """Write one row per feature. `results` is keyed by dataset, then by method."""
    rows = [
        (
            dataset,
            method,
            feature["name"],
            feature["importance"],
            feature["selected"],
            feature["low"],
            feature["high"],
            feature["stands_out"],
            feature["vip"],
            "; ".join(feature.get("significant_classes", ())),
        )
        for dataset, results_by_method in results.items()
        for method, result in results_by_method.items()
        for feature in result["variables"]
    ]
    write_safe_csv(output_directory / "variables.csv", _HEADER, rows)
