"""Tables of feature importance and odds ratios."""

from collections import defaultdict

from skewbench.evaluation.study_description import list_multiclass_datasets
from skewbench.inspection.results import FeatureImportance, InspectionResult
from skewbench.report.formatting import format_list
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import BLANK_CELL, Cell, ReportTable, Row, make_number_cell
from skewbench.report.text import sentences

_InspectionsByRun = dict[tuple[str, str], InspectionResult]

MAX_DISPLAYED_FEATURES = 15
"""Maximum number of features per method in a table or a figure."""


def select_top_features(inspection: InspectionResult) -> list[FeatureImportance]:
    """Select up to MAX_DISPLAYED_FEATURES, preferring significant ones, in order of importance."""
    features = inspection["variables"]
    by_priority = sorted(range(len(features)), key=lambda i: not features[i]["stands_out"])
    return [features[index] for index in sorted(by_priority[:MAX_DISPLAYED_FEATURES])]


def build_importance_table(results: StudyResults) -> ReportTable:
    featured = {
        dataset: results.get_featured_importance(dataset) for dataset in results.dataset_scores
    }
    featured_runs = [
        (dataset, *inspection) for dataset, inspection in featured.items() if inspection
    ]
    feature_entries = [
        (dataset, method, feature)
        for dataset, method, inspection in featured_runs
        for feature in select_top_features(inspection)
    ]
    has_selection = any(feature["selected"] is not None for *_, feature in feature_entries)
    has_vip = any(feature["vip"] is not None for *_, feature in feature_entries)
    rows: list[Row] = []
    for dataset, method, feature in feature_entries:
        cells = [
            make_number_cell(value, ".3f")
            for value in (feature["importance"], feature["low"], feature["high"])
        ]
        if has_selection:
            cells.append(
                BLANK_CELL
                if feature["selected"] is None
                else make_number_cell(100 * feature["selected"], ".0f")
            )
        if has_vip:
            cells.append(_make_optional_cell(feature["vip"]))
        rows.append([dataset, method, feature["name"], *cells, _describe_significance(feature)])
    header = ["Dataset", "Method", "Variable", "Importance", "95% from", "95% to"]
    notes = [
        "Importance: how far the correlation of score and class falls on held-out rows when the "
        "variable is given other rows' values. One stands out if that is more than the best of so "
        "many would show by chance. This describes the model, not a cause."
    ]
    if list_multiclass_datasets(results.description):
        notes.append(
            "With several classes it is the mean over each against the rest, and the last column "
            "names each class for which it is significant, with the importance for that class."
        )
    if has_selection:
        header.append("Selected (%)")
        notes.append("Selected: the share of training folds that kept it.")
    if has_vip:
        header.append("VIP")
        notes.append("VIP: its weight in the PLS components, where 1 is average.")
    notes.append("variables.csv has the other variables and methods.")
    return ReportTable(
        "The variables that matter most", [*header, "Stands out"], rows, " ".join(notes)
    )


def _describe_significance(feature: FeatureImportance) -> str:
    if class_importances := feature.get("significant_classes"):
        return "for " + ", ".join(
            f"{name} ({value:.3f})" for name, value in class_importances.items()
        )
    return "yes" if feature["stands_out"] else "no"


def build_importance_by_method_table(results: StudyResults) -> ReportTable:
    inspections = _collect_inspections(results)
    has_selection = any(inspection["stability"] is not None for inspection in inspections.values())
    rows: list[Row] = []
    for run_key, inspection in inspections.items():
        names = [
            sentences.format_feature_name(feature, str)
            for feature in inspection["variables"]
            if feature["stands_out"]
        ]
        name_list = format_list(names, max_items=6) if names else "none"
        stability_cells = [_make_optional_cell(inspection["stability"])] if has_selection else []
        rows.append([*run_key, len(names), name_list, *stability_cells])
    header = ["Dataset", "Method", "Stand out", "Which"]
    notes = _collect_notes(results, inspections)
    if has_selection:
        header.append("Stability")
        notes.insert(
            0,
            "Stability: 1 if every training fold selects the same variables, and 0 if they agree "
            "no more than by chance.",
        )
    return ReportTable("Variables by method", header, rows, " ".join(notes))


def build_odds_ratios_table(results: StudyResults) -> ReportTable:
    inspections = {
        run_key: inspection
        for run_key, inspection in _collect_inspections(results).items()
        if inspection["odds_ratios"]
    }
    # Methods with identical odds ratios share their table rows.
    methods_by_ratios: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (dataset, method), inspection in inspections.items():
        methods_by_ratios[dataset, repr(inspection["odds_ratios"])].append(method)
    rows: list[Row] = []
    for (dataset, _), methods in methods_by_ratios.items():
        for odds_ratio in inspections[dataset, methods[0]]["odds_ratios"]:
            cells = [
                make_number_cell(value, "#.4g")
                for value in (odds_ratio["ratio"], odds_ratio["low"], odds_ratio["high"])
            ]
            rows.append(
                [
                    dataset,
                    ", ".join(methods),
                    odds_ratio["variable"],
                    odds_ratio["contrast"],
                    *cells,
                ]
            )
    header = ["Dataset", "Method", "Variable", "Contrast", "Odds ratio", "95% from", "95% to"]
    return ReportTable("Odds ratios", header, rows, " ".join(_collect_notes(results, inspections)))


def _collect_inspections(results: StudyResults) -> _InspectionsByRun:
    return {
        (dataset, method): inspection
        for dataset, method in results.runs
        if (inspection := results.importances.get(dataset, {}).get(method))
    }


def _collect_notes(results: StudyResults, inspections: _InspectionsByRun) -> list[str]:
    """List each distinct note, prefixed with its runs unless it applies to all of them."""
    runs_by_note: dict[str, list[str]] = defaultdict(list)
    for (dataset, method), inspection in inspections.items():
        for note in inspection["notes"]:
            runs_by_note[note].append(
                f"{method} on {dataset}" if len(results.dataset_scores) > 1 else method
            )
    return [
        note if len(names) == len(inspections) else f"For {format_list(names)}: {note}"
        for note, names in runs_by_note.items()
    ]


def _make_optional_cell(value: float | None) -> Cell:
    return BLANK_CELL if value is None else make_number_cell(value, ".2f")
