"""Map the TRIPOD+AI items on analysis and results to study outputs (Collins et al., 2024)."""

from skewbench.evaluation.study_description import get_min_class_count, list_multiclass_datasets
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import ReportTable, Row

_METHODS_PARAGRAPH = "Methods paragraph"
_NOT_ANSWERED = "Not answered"


def build_tripod_table(results: StudyResults) -> ReportTable:
    runs, entries = results.runs.values(), results.description["datasets"].values()
    has_calibration = any(run.calibration for run in runs)
    has_external_validation = any(run.external_validation for run in runs)
    has_group_folds = any(entry["design"] == "groups" for entry in entries)
    has_characteristics = any(entry["characteristics"] for entry in entries)

    def format_table_paths(*stems: str | bool) -> str:
        return ", ".join(f"tables/{stem}" for stem in stems if stem)

    performance_source = format_table_paths(
        "ranking",
        has_calibration and "risks",
        has_calibration and get_min_class_count(results.description) == 2 and "net-benefit",
        bool(list_multiclass_datasets(results.description)) and "classes",
        has_external_validation and "outside",
        has_external_validation and has_calibration and "outside-risks",
    )
    if not any(ranking.is_better_than_chance for ranking in results.rankings.values()):
        performance_source += " (the study's own scores have no intervals)"
    characteristics_source = format_table_paths("cases-*") if has_characteristics else _NOT_ANSWERED
    comparison_source = characteristics_source if has_external_validation else _NOT_ANSWERED
    rows: list[Row] = [
        [
            "7",
            "Preparing the data",
            "The notes under Data",
            "Whatever was done before the file was read",
        ],
        [
            "9a",
            "Choice of predictors",
            format_table_paths("methods"),
            "Why these columns were offered",
        ],
        ["10", "Study size", format_table_paths("datasets"), "Why that size is enough"],
        [
            "11",
            "Missing data",
            f"{_METHODS_PARAGRAPH}, "
            f"{format_table_paths('flow', has_characteristics and 'cases-*')}",
            "Why values are missing",
        ],
        ["12a", "Use and splitting of the data", _METHODS_PARAGRAPH, ""],
        [
            "12b",
            "Handling of predictors",
            f"{_METHODS_PARAGRAPH}, {format_table_paths('methods')}",
            "",
        ],
        [
            "12c",
            "Models, tuning and internal validation",
            f"{_METHODS_PARAGRAPH}, {format_table_paths('methods')}",
            "Why these models",
        ],
        [
            "12d",
            "Handling of differences between clusters",
            _METHODS_PARAGRAPH if has_group_folds else _NOT_ANSWERED,
            "" if has_group_folds else "All, if there are several centres",
        ],
        [
            "12e",
            "Measures and comparison of models",
            _METHODS_PARAGRAPH,
            "Why they suit the decision",
        ],
        ["12f", "Updating after evaluation", "Nothing is updated", "Any updating of your own"],
        ["12g", "How predictions were made", _METHODS_PARAGRAPH, ""],
        [
            "13",
            "Class imbalance and recalibration",
            f"{_METHODS_PARAGRAPH}, {format_table_paths('methods', has_calibration and 'risks')}",
            "Why imbalance was treated",
        ],
        ["14", "Fairness", _NOT_ANSWERED, "All"],
        [
            "15",
            "Output and thresholds",
            f"{_METHODS_PARAGRAPH}, {format_table_paths('methods', has_calibration and 'risks')}",
            "Why this threshold",
        ],
        [
            "16",
            "Development against evaluation data",
            comparison_source,
            "Differences in setting, eligibility and definitions",
        ],
        [
            "20a",
            "Flow of participants",
            format_table_paths("flow"),
            "Exclusions before the file, and follow-up",
        ],
        [
            "20b",
            "Characteristics of participants",
            characteristics_source,
            "Dates, treatments and demographic groups",
        ],
        [
            "20c",
            "Distributions in both sets of data",
            comparison_source,
            "" if has_external_validation else "All, if you evaluate on other data",
        ],
        [
            "21",
            "Participants and events in each analysis",
            f"{format_table_paths('flow')}, scores.csv",
            "",
        ],
        [
            "22",
            "The full model",
            "The file that skewbench fit saves",
            "Where to get it, and on what terms",
        ],
        [
            "23a",
            "Performance with intervals",
            performance_source,
            "Subgroups: see skewbench validate --by",
        ],
        [
            "23b",
            "Performance across clusters",
            format_table_paths("named-folds") if has_group_folds else _NOT_ANSWERED,
            "" if has_group_folds else "All, if there are several centres",
        ],
        ["24", "Results of updating", "Nothing is updated", "Any updating of your own"],
    ]
    note = (
        "Topics are paraphrased; fill in the checklist itself (doi:10.1136/bmj-2023-078378). All "
        "items that are not listed are yours to write: 1 to 6, 8, 9b, 9c, 17 to 19, and 25 to 27."
    )
    header = ["Item", "Topic", "Answered in", "Yours to write"]
    return ReportTable("TRIPOD+AI: analysis and results", header, rows, note)
