"""Tables of feature distributions by class, and of excluded rows."""

from collections.abc import Callable, Iterator
from functools import partial

from skewbench.data.predictions import get_scored_classes
from skewbench.data.row_metadata import FeatureSummary
from skewbench.report.formatting import MISSING_TEXT, format_number
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import BLANK_CELL, Cell, ReportTable, Row
from skewbench.utils.formatting import format_count

_MISSING_CELL = Cell("", MISSING_TEXT)

_FileSummary = tuple[FeatureSummary | None, list[int]]
"""A feature's summary, or None if the file lacks the feature, and the file's class counts."""

_TESTED_ROW_LABELS = {"time": "Tested in a period", "predefined": "Tested in a predefined fold"}


def build_row_flow_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    for dataset, entry in results.description["datasets"].items():
        files = [(dataset, entry["flow"], entry["class_counts"])]
        if external := entry["outside"]:
            files.append((f"{dataset}, test file", external["flow"], external["class_counts"]))
        for name, steps, class_counts in files:
            rows += [[name, step["what"], step["rows"]] for step in steps]
            rows += [
                [name, f"Of these: {entry['class_names'][label]}", class_counts[label]]
                for label in _get_class_order(class_counts)
            ]
            featured_method = results.get_featured_method(dataset)
            if name == dataset and entry["design"] in _TESTED_ROW_LABELS and featured_method:
                test_class_counts = results.runs[dataset, featured_method].class_counts
                rows.append([name, _TESTED_ROW_LABELS[entry["design"]], sum(test_class_counts)])
                for label in get_scored_classes(len(test_class_counts)):
                    rows.append(
                        [name, f"Of these: {entry['class_names'][label]}", test_class_counts[label]]
                    )
    note = "A row with missing values in its features is kept."
    return ReportTable("From rows read to rows used", ["Data", "Step", "Rows"], rows, note)


def build_characteristics_table(results: StudyResults, dataset: str) -> ReportTable:
    entry = results.description["datasets"][dataset]
    files = [("", entry["class_counts"], entry["characteristics"])]
    if external := entry["outside"]:
        files.append(("Test file: ", external["class_counts"], external["characteristics"]))
    header = ["Variable", "Value"]
    header += [
        f"{prefix}{entry['class_names'][label]} (n = {class_counts[label]:,})"
        for prefix, class_counts, _ in files
        for label in _get_class_order(class_counts)
    ]
    features_by_file = [
        ({feature["name"]: feature for feature in features}, class_counts)
        for _, class_counts, features in files
    ]
    rows: list[Row] = []
    for name in features_by_file[0][0]:
        file_summaries = [
            (features_by_name.get(name), class_counts)
            for features_by_name, class_counts in features_by_file
        ]
        rows += [[name, label, *cells] for label, cells in _iter_feature_rows(file_summaries)]
    note = (
        "Numbers: the median and quartiles of the known values. Others: rows, and their share of "
        "the class. Values are as they were read, before any were filled in."
    )
    if "weight" in entry["source"]:
        note += " This table is unweighted: it describes the sample, not the population."
    if len(entry["characteristics"]) < entry["features"]:
        displayed_count = len(entry["characteristics"])
        note += f" Shown: {displayed_count:,} of {format_count(entry['features'], 'variable')}."
    return ReportTable(f"The cases in {dataset}", header, rows, note)


def _iter_feature_rows(file_summaries: list[_FileSummary]) -> Iterator[tuple[str, list[Cell]]]:
    """Yield (label, cells) for each table row of one feature, with one cell per file and class."""
    features = [feature for feature, _ in file_summaries if feature]

    def concatenate_cells(
        make_cells: Callable[[FeatureSummary, list[int]], list[Cell]],
    ) -> list[Cell]:
        return [
            cell
            for feature, class_counts in file_summaries
            for cell in (
                make_cells(feature, class_counts) if feature else [BLANK_CELL] * len(class_counts)
            )
        ]

    # A binary numeric feature is shown as counts, unless it has more values in another file.
    if any(feature["kind"] == "number" and not feature["levels"] for feature in features):
        yield "median (quartiles)", concatenate_cells(_make_quartile_cells)
    else:
        for level in dict.fromkeys(level for feature in features for level in feature["levels"]):
            yield level, concatenate_cells(partial(_make_level_cells, level))
        if any(
            feature and any(_count_unlisted_rows(feature, class_counts))
            for feature, class_counts in file_summaries
        ):
            yield (
                "(other values)",
                concatenate_cells(
                    lambda feature, class_counts: _make_count_cells(
                        _count_unlisted_rows(feature, class_counts), class_counts
                    )
                ),
            )
    if any(any(feature["missing"]) for feature in features):
        yield (
            "(missing)",
            concatenate_cells(
                lambda feature, class_counts: _make_count_cells(feature["missing"], class_counts)
            ),
        )


def _make_level_cells(level: str, feature: FeatureSummary, class_counts: list[int]) -> list[Cell]:
    if level not in feature["levels"] and any(_count_unlisted_rows(feature, class_counts)):
        return [BLANK_CELL] * len(class_counts)  # The level may be among the unlisted ones.
    return _make_count_cells(feature["levels"].get(level, [0] * len(class_counts)), class_counts)


def _count_unlisted_rows(feature: FeatureSummary, class_counts: list[int]) -> list[int]:
    """Count, per class, the rows whose value is neither missing nor a listed level."""
    listed_counts = [feature["missing"], *feature["levels"].values()]
    return [
        count - sum(row_counts[label] for row_counts in listed_counts)
        for label, count in enumerate(class_counts)
    ]


def _make_count_cells(row_counts: list[int], class_counts: list[int]) -> list[Cell]:
    return [
        _make_text_cell(f"{row_counts[label]:,} ({row_counts[label] / class_counts[label]:.1%})")
        if class_counts[label]
        else _MISSING_CELL
        for label in _get_class_order(class_counts)
    ]


def _make_quartile_cells(feature: FeatureSummary, class_counts: list[int]) -> list[Cell]:
    cells = []
    for label in _get_class_order(class_counts):
        if (quartiles := feature["quartiles"][label]) is None:
            cells.append(_MISSING_CELL)
            continue
        low, median, high = (
            format_number(value, ",.0f" if abs(value) >= 1000 else ".4g") for value in quartiles
        )
        cells.append(_make_text_cell(f"{median} ({low} to {high})"))
    return cells


def _get_class_order(class_counts: list[int]) -> list[int]:
    """Return class indices in display order. For binary data, the positive class is first."""
    return [1, 0] if len(class_counts) == 2 else list(range(len(class_counts)))


def _make_text_cell(text: str) -> Cell:
    return Cell(text, text)
