"""Tables of fitted models on held-out data: a test file, a time period or a group."""

from collections.abc import Sequence
from dataclasses import dataclass

from skewbench.evaluation.dataset_scores import ClassScores
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.metrics.base import Metric, MetricSpec
from skewbench.metrics.registry import get_metric_name, get_metrics
from skewbench.metrics.specs import to_pooled_spec
from skewbench.report.formatting import capitalize_first, format_metric_label
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import (
    BLANK_CELL,
    ReportTable,
    Row,
    make_coefficient_cell,
    make_estimate_cell,
    make_percent_cell,
)
from skewbench.report.text import sentences

_BINARY_METRICS = ("roc_auc", "sensitivity", "specificity", "ppv", "npv")
_MULTICLASS_METRICS = ("roc_auc", "gmean", "balanced_accuracy", "f1", "accuracy")
_INTERVAL_NOTE = (
    "In brackets, the 95% interval, where each class has enough rows or groups for one."
)

EntryScores = ValidationResult | ClassScores


@dataclass(frozen=True)
class ValidationTables:
    """A scores table and a calibration table, since a single table would exceed the page width."""

    title: str
    key_columns: Sequence[str]
    entries: Sequence[tuple[Sequence[str], EntryScores]]
    """One (key cells, scores) pair per row, with one key cell for each of `key_columns`."""
    note: str
    metric_specs: Sequence[MetricSpec] = ("roc_auc",)
    """The metrics in the first score columns of their table."""

    def build_scores_table(self) -> ReportTable:
        default_names = _BINARY_METRICS if self._min_class_count == 2 else _MULTICLASS_METRICS
        metrics = [
            metric for metric in self._list_metrics(default_names) if not metric.needs_calibration
        ]
        rows: list[Row] = [
            [
                *key_cells,
                sum(scores.class_counts),
                scores.class_counts[1] if len(scores.class_counts) == 2 else BLANK_CELL,
                *(make_estimate_cell(metric, scores.estimates[metric.name]) for metric in metrics),
            ]
            for key_cells, scores in self.entries
        ]
        header = [*self.key_columns, "Rows", "Positive", *map(format_metric_label, metrics)]
        return self._build_table("scores", header, rows, f"{self.note} {_INTERVAL_NOTE}")

    def build_calibration_table(self) -> ReportTable:
        losses = [metric for metric in self._list_metrics(["brier"]) if metric.needs_calibration]
        rows: list[Row] = [
            [
                *key_cells,
                make_percent_cell(scores.calibration.observed_rate),
                make_percent_cell(scores.calibration.mean_probability),
                make_coefficient_cell(scores.calibration.intercept),
                make_coefficient_cell(scores.calibration.slope),
                *(make_estimate_cell(metric, scores.estimates[metric.name]) for metric in losses),
            ]
            for key_cells, scores in self.entries
            if scores.calibration
        ]
        header = [*self.key_columns, "Observed (%)", "Mean risk (%)", "Intercept", "Slope"]
        header += map(format_metric_label, losses)
        note = f"{self.note} Ideally the intercept is 0 and the slope 1. {_INTERVAL_NOTE}"
        return self._build_table("risks", header, rows, note)

    def _list_metrics(self, default_names: Sequence[str]) -> list[Metric]:
        specs = list(map(to_pooled_spec, self.metric_specs))
        metrics = get_metrics(self._min_class_count, specs)
        names = dict.fromkeys([*map(get_metric_name, specs), *default_names])
        return [metrics[name] for name in names]

    @property
    def _min_class_count(self) -> int:
        return min((len(scores.class_counts) for _, scores in self.entries), default=2)

    def _build_table(
        self, subject: str, header: list[str], rows: list[Row], note: str
    ) -> ReportTable:
        table = ReportTable(f"{self.title}: {subject}", header, rows, note)
        return table if self._min_class_count == 2 else table.drop_empty_columns()


def build_external_validation_tables(results: StudyResults) -> ValidationTables:
    entries = [
        (run_key, run.external_validation)
        for run_key, run in results.runs.items()
        if run.external_validation
    ]
    note = (
        "Each method was fitted once on all the dataset's rows. Nothing was chosen by the test "
        "file; picking the best line here would flatter it."
    )
    if any(scores.unit_kind == "rows of few groups" for _, scores in entries):
        note += f" {sentences.FEW_GROUPS_WARNING}"
    key_columns = ["Dataset", "Method"]
    return ValidationTables("On the test file", key_columns, entries, note, results.metric_specs)


def build_named_fold_tables(results: StudyResults) -> ValidationTables:
    entries = []
    fold_kinds = set()
    for dataset, entry in results.description["datasets"].items():
        if method := results.get_featured_method(dataset):
            for fold_name, fold_scores in results.get_named_fold_scores(dataset, method).items():
                entries.append(((dataset, method, fold_name), fold_scores))
                fold_kinds.add("period" if entry["design"] == "time" else "group")
    fold_kind = " or ".join(sorted(fold_kinds)) or "fold"
    note = (
        f"Each {fold_kind} is scored by a model that was fitted without it, and its intervals hold "
        f"for that {fold_kind} alone. scores.csv has the other methods."
    )
    key_columns = ["Dataset", "Method", capitalize_first(fold_kind)]
    return ValidationTables(f"Each {fold_kind}", key_columns, entries, note, results.metric_specs)
