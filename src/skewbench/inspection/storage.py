"""Save and load one dataset's inspection results, keyed by method."""

from pathlib import Path

from skewbench import artifact
from skewbench.inspection.results import InspectionResult


def save_inspection_results(path: str | Path, results: dict[str, InspectionResult]) -> None:
    artifact.save(path, {"methods": results}, {})


def load_inspection_results(path: str | Path) -> dict[str, InspectionResult]:
    return artifact.load(path)[0]["methods"]
