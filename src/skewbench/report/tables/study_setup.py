"""Tables of a study's datasets and methods, and of their diagnostics and run times."""

from collections import defaultdict

from skewbench.evaluation.imbalance_strategies import describe_threshold_rule
from skewbench.evaluation.study_description import list_multiclass_datasets
from skewbench.pipeline.specs import MethodSpec
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import BLANK_CELL, Cell, ReportTable, Row, make_number_cell
from skewbench.report.text.hyperparameters import describe_hyperparameters
from skewbench.utils.formatting import format_count

_MEAN_DIAGNOSTIC_HEADERS = {
    "added": "Rows added",
    "removed": "Rows removed",
    "relabelled": "Rows relabelled",
    "components": "Components",
}
# Diagnostics that are counted over folds, as {name: (column header, explanation)}.
_FLAG_DIAGNOSTICS = {
    "unchanged": ("Did nothing", "the resampler touched no row"),
    "few_neighbours": (
        "Few neighbours",
        "the resampler had fewer than k neighbours and used those there were",
    ),
    "class_spared": (
        "Class spared",
        "the resampler skipped a deletion that would have emptied a class",
    ),
    "fractional_categories": (
        "Mixed categories",
        "the resampler made rows that lie between categories, which smote-nc would not",
    ),
    "components_capped": ("Capped", "the data allowed fewer components than were asked for"),
    "not_converged": ("Not converged", "the classifier warned that its fit had not converged"),
}
_RESAMPLING_COUNT_HEADERS = {
    "border": "Border",
    "added": "Added",
    "removed": "Deleted",
    "minority": "Minority after",
    "majority": "Majority after",
}


def build_datasets_table(results: StudyResults) -> ReportTable:
    multiclass_datasets = list_multiclass_datasets(results.description)
    class_headers = ["Positive class", "Positive", "Negative", "Positive (%)"]
    if multiclass_datasets:
        class_headers = ["Classes", "Smallest class", "Its rows", "Its share (%)"]
    header = ["Dataset", "Rows", "Features", *class_headers, "Imbalance"]
    published_keys = ["rows", "features"] if results.published_results else []
    rows: list[Row] = []
    for dataset, entry in results.description["datasets"].items():
        class_names, class_counts = entry["class_names"], entry["class_counts"]
        imbalance_ratio = max(class_counts) / min(class_counts)
        class_index = class_counts.index(min(class_counts)) if multiclass_datasets else 1
        percent_cell = make_number_cell(100 * class_counts[class_index] / entry["rows"])
        class_cells: Row = [class_names[1], class_counts[1], class_counts[0], percent_cell]
        if multiclass_datasets:
            class_cells = [
                len(class_names),
                class_names[class_index],
                class_counts[class_index],
                percent_cell,
            ]
        published_cells = [
            results.get_published_entry(dataset).get(key, BLANK_CELL) for key in published_keys
        ]
        ratio_cell = Cell(imbalance_ratio, f"1:{imbalance_ratio:.1f}")
        rows.append(
            [dataset, entry["rows"], entry["features"], *class_cells, ratio_cell, *published_cells]
        )
    header += [f"Published {key}" for key in published_keys]
    note = "Imbalance: the smallest class to the largest."
    if any("weight" in entry["source"] for entry in results.description["datasets"].values()):
        note += " Counts and percentages are unweighted."
    return ReportTable("Datasets", header, rows, note)


def build_methods_table(results: StudyResults) -> ReportTable:
    description = results.description
    variants: dict[str, dict[str, list[str]]] = {
        method: defaultdict(list) for method in description["methods"]
    }
    for run in description["runs"]:
        if not run["sweep"]:
            variants[run["method"]][_describe_pipeline(results, run["definition"])].append(
                run["dataset"]
            )
    rows: list[Row] = [
        [
            method,
            "all" if len(datasets) == len(results.dataset_scores) else ", ".join(datasets),
            pipeline_text,
        ]
        for method, datasets_by_pipeline in variants.items()
        for pipeline_text, datasets in datasets_by_pipeline.items()
    ]
    note = "A hyperparameter that is not shown has its library's default. Seeds are set per fold."
    return ReportTable("Methods", ["Method", "Datasets", "Steps and settings"], rows, note)


def _describe_pipeline(results: StudyResults, definition: MethodSpec) -> str:
    parts = []
    for step in definition["steps"]:
        phrases = describe_hyperparameters(results, step).values()
        parts.append(step["name"] + (f" ({', '.join(phrases)})" if phrases else ""))
    if threshold_rule := describe_threshold_rule(definition):
        parts.append(threshold_rule)
    return ", then ".join(parts)


def build_resampling_counts_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    notes = [
        f"{results.description['census']} applied once to each whole dataset, for this table alone."
    ]
    for dataset in results.description["datasets"]:
        published = results.get_published_entry(dataset)
        sources = {
            "here": results.dataset_scores[dataset].resampling_counts,
            "published": published.get("census"),
        }
        for source, counts in sources.items():
            if counts:
                rows.append(
                    [
                        dataset,
                        source,
                        *(counts.get(name, BLANK_CELL) for name in _RESAMPLING_COUNT_HEADERS),
                    ]
                )
        if "census_note" in published:
            notes.append(f"For {dataset}, {published['census_note']}.")
    header = ["Dataset", "Source", *_RESAMPLING_COUNT_HEADERS.values()]
    return ReportTable("Border, added and deleted rows", header, rows, " ".join(notes))


def build_step_diagnostics_table(results: StudyResults) -> ReportTable:
    diagnostics_by_run = {
        run_key: run.diagnostics for run_key, run in results.runs.items() if run.diagnostics
    }
    present_names = {name for diagnostics in diagnostics_by_run.values() for name in diagnostics}
    nonzero_names = {
        name
        for diagnostics in diagnostics_by_run.values()
        for name, diagnostic in diagnostics.items()
        if diagnostic.nonzero_count
    }
    mean_names = [name for name in _MEAN_DIAGNOSTIC_HEADERS if name in nonzero_names]
    flag_names = [name for name in _FLAG_DIAGNOSTICS if name in present_names]
    rows: list[Row] = [
        [
            *run_key,
            *(
                make_number_cell(diagnostics[name].mean, ",.1f")
                if name in diagnostics
                else BLANK_CELL
                for name in mean_names
            ),
            *(
                diagnostics[name].nonzero_count if name in diagnostics else BLANK_CELL
                for name in flag_names
            ),
        ]
        for run_key, diagnostics in diagnostics_by_run.items()
    ]
    header = ["Dataset", "Method", *(_MEAN_DIAGNOSTIC_HEADERS[name] for name in mean_names)]
    header += [_FLAG_DIAGNOSTICS[name][0] for name in flag_names]
    notes = ["Rows and components are means per training fold. The rest count folds."]
    notes += ["{}: {}.".format(*_FLAG_DIAGNOSTICS[name]) for name in flag_names]
    return ReportTable("What the resamplers and reducers did", header, rows, " ".join(notes))


def list_fold_warnings(results: StudyResults) -> list[str]:
    """List one warning per run and flag diagnostic that is set in any training fold."""
    return [
        f"{method} on {dataset}: in {diagnostic.nonzero_count} of {diagnostic.fold_count} folds "
        f"{explanation}."
        for (dataset, method), run in results.runs.items()
        for name, (_, explanation) in _FLAG_DIAGNOSTICS.items()
        if (diagnostic := run.diagnostics.get(name)) and diagnostic.nonzero_count
    ]


def build_best_params_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    for run_key, run in results.runs.items():
        for parameter, value_counts in run.best_param_counts.items():
            top_values = [f"{value} ({count})" for value, count in value_counts.items()][:5]
            if len(value_counts) > 5:
                top_values.append(format_count(len(value_counts) - 5, "other value"))
            rows.append([*run_key, parameter, "; ".join(top_values)])
    header = ["Dataset", "Method", "Parameter", "Chosen (in how many folds)"]
    note = "Each choice was made on the rows of one training fold alone."
    return ReportTable("What was chosen inside the training folds", header, rows, note)


def build_run_time_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = [
        [
            method,
            *(_make_run_time_cell(results, dataset, method) for dataset in results.dataset_scores),
        ]
        for method in results.description["methods"]
    ]
    for sweep in results.description["sweeps"]:
        seconds = (
            scores.sweep_seconds.get(sweep["name"]) for scores in results.dataset_scores.values()
        )
        cells = (
            BLANK_CELL if total is None else make_number_cell(total, ",.1f") for total in seconds
        )
        rows.append([f"sweep {sweep['name']}", *cells])
    note = (
        "Job time of all fits: test folds, tuning, calibration, intervals, the test file and "
        "variable importance. A stage that methods share counts for each of them. Start-up, "
        "scoring and the report are not included."
    )
    return ReportTable("Run time in seconds", ["Method", *results.dataset_scores], rows, note)


def _make_run_time_cell(results: StudyResults, dataset: str, method: str) -> Cell:
    if (run := results.runs.get((dataset, method))) is None:
        return BLANK_CELL
    importance = results.importances.get(dataset, {}).get(method)
    return make_number_cell(
        run.runtime_seconds + (importance.get("seconds", 0) if importance else 0), ",.1f"
    )
