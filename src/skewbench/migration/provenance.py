"""Migrate a study's provenance.json, so that a refit matches how its methods were scored."""

from pathlib import Path
from typing import Any, NamedTuple

_FOLD_MEAN_METRICS = ("roc_auc", "average_precision")
_FORMER_PRESETS = {"rusboost": "imblearn.ensemble.RUSBoostClassifier"}


class StoredRun(NamedTuple):
    """The config entries of one method on one dataset."""

    source: dict[str, Any]
    method: dict[str, Any]
    metric: Any
    """The metric that the method was tuned by."""


def migrate_provenance(provenance: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that `skewbench fit` reads and that earlier formats did not record."""
    study = provenance["study"]
    study.setdefault("risks", False)
    for dataset_entry in study["datasets"].values():
        dataset_entry.setdefault("rows", None)
        dataset_entry.setdefault("features", None)
    for run in study["runs"]:
        run.setdefault("origin", None)
    provenance["code"].setdefault("files", {})
    provenance.setdefault("working_directory", ".")
    return provenance


def read_summary_text(results_directory: Path) -> str:
    """Return the study's answer.txt, which format 1 did not have."""
    if not (path := results_directory / "answer.txt").is_file():
        return "This study has no summary text. Run it again to get one."
    return path.read_text(encoding="utf-8").strip()


def migrate_run(run: StoredRun, stored_format: int) -> StoredRun:
    """Return `run` with the defaults of `stored_format` set explicitly."""
    source, method, metric = dict(run.source), dict(run.method), run.metric
    if stored_format == 1:  # Format 1 did not infer groups.
        source.setdefault("group", "none")
    if stored_format <= 3:
        method["steps"] = [
            {kind: step | {"name": _FORMER_PRESETS.get(step["name"], step["name"])}}
            for entry in method["steps"]
            for kind, step in entry.items()
        ]
        step_names = [step["name"] for entry in method["steps"] for step in entry.values()]
        source["missing_indicators"] = step_names == ["auto"]
        source |= {"ignore_checks": ["all"], "positive_is_rarer": True}
        method["calibration"] = "platt"
        metric += "_fold_mean" if metric in _FOLD_MEAN_METRICS else ""
    if stored_format <= 4 and source.get("keep"):  # A kept date was categorical.
        source["parse_date_features"] = False
    return StoredRun(source, method, metric)
