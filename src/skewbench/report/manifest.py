"""List the score files, tables and figures of a study.

The planner imports this module, so it must not import plotting libraries.
"""

from collections.abc import Iterable
from hashlib import sha256

from skewbench.evaluation.study_description import (
    StudyDescription,
    get_main_metric,
    get_min_class_count,
    list_multiclass_datasets,
)
from skewbench.utils.file_names import sanitize_name

MAX_LINES_PER_PANEL = 6
"""Maximum number of methods plotted in one panel."""

AXIS_NOUNS = {
    None: "method",
    "resample": "sampler",
    "reduce": "reducer",
    "classify": "classifier",
    "methods": "model",
    "strategy": "strategy",
}
"""Map a grid axis to the noun for its values. The key None stands for entire methods."""


def get_plural_axis_noun(axis: str | None) -> str:
    return "strategies" if axis == "strategy" else f"{AXIS_NOUNS[axis]}s"


def make_file_stem(prefix: str, name: str) -> str:
    """Build a file stem from a user-supplied `name`.

    Distinct names give distinct stems, even on a case-insensitive file system.
    """
    safe_name = sanitize_name(name)
    if safe_name != name:
        safe_name += f"--{sha256(name.encode()).hexdigest()[:8]}"
    return f"{prefix}-{safe_name}"


def make_file_stems(prefix: str, names: Iterable[str]) -> dict[str, str]:
    """Map the file stem of each of `names` to that name."""
    return {make_file_stem(prefix, name): name for name in names}


def list_externally_validated_datasets(description: StudyDescription) -> list[str]:
    return [name for name, entry in description["datasets"].items() if entry["outside"]]


def list_datasets_with_characteristics(description: StudyDescription) -> list[str]:
    return [name for name, entry in description["datasets"].items() if entry["characteristics"]]


def list_score_files(description: StudyDescription) -> list[str]:
    external_files = ["outside.csv"] if list_externally_validated_datasets(description) else []
    multiclass_files = (
        ["classes.csv", "confusion.csv"] if list_multiclass_datasets(description) else []
    )
    return ["summary.csv", "scores.csv", "tests.csv", *external_files, *multiclass_files]


def has_control_comparison(description: StudyDescription) -> bool:
    """Return whether the report starts with a comparison to a reference method across datasets."""
    return _has_ranks(description) and (description["large"] or bool(description["control"]))


def get_summary_axis(description: StudyDescription) -> str | None:
    """Return the grid axis whose values are averaged over the other axes, or None.

    This is the axis of the control if it has one, and otherwise "strategy" or "resample".
    """
    control, grid = description["control"], description["grid"]
    default_axis = "strategy" if "strategy" in next(iter(grid.values()), {}) else "resample"
    axis = control["axis"] if control and control["axis"] else default_axis
    values = {grid_point.get(axis) for grid_point in grid.values()}
    return axis if 1 < len(values) < len(grid) else None


def list_table_stems(description: StudyDescription) -> list[str]:
    """List the stems of the study's tables, written as tables/STEM.csv, .md and .tex."""
    has_multiple_methods, published = len(description["methods"]) > 1, description["published"]
    has_named_folds = any(entry["fold_names"] for entry in description["datasets"].values())
    # A large study omits the tables that would duplicate summary.csv and tests.csv.
    is_small = not description["large"]
    has_comparison = has_control_comparison(description)
    axis = get_summary_axis(description)
    multiclass_datasets = list_multiclass_datasets(description)
    is_included = {
        "main": has_comparison,
        "by-method": has_comparison,
        **({f"by-{AXIS_NOUNS[axis]}": has_comparison} if axis else {}),
        "answers": not is_small,
        "failures": not is_small,
        "scores": True,
        "ranking": is_small,
        "verdicts": has_multiple_methods and is_small,
        "ranks": _has_ranks(description) and is_small,
        "pairs-across-datasets": _has_ranks(description) and not has_comparison,
        "metrics": is_small,
        "risks": description["risks"],
        "net-benefit": _has_net_benefit(description),
        "classes": multiclass_datasets and is_small,
        "class-risks": multiclass_datasets and is_small and description["risks"],
        "outside-classes": is_small
        and set(multiclass_datasets) & set(list_externally_validated_datasets(description)),
        "calibration-before": description["risks"] and _has_classifier_probabilities(description),
        "named-folds": has_named_folds,
        "named-folds-risks": has_named_folds and description["risks"],
        "outside": list_externally_validated_datasets(description),
        "outside-risks": list_externally_validated_datasets(description) and description["risks"],
        "variables": description["variables"],
        "variables-by-method": description["variables"],
        "odds-ratios": description["variables"],
        "p-values-corrected": has_multiple_methods and published,
        "p-values-welch": has_multiple_methods and published,
        "claims": published,
        "reproduction": published
        and any("scores" in entry for entry in published["datasets"].values()),
        "reproduction-p-values": published,
        "datasets": True,
        "flow": True,
        "methods": True,
        "tripod": is_small and not published,
        "census": description["census"],
        "resampling": True,
        "choices": True,
        "times": True,
    }
    sweep_stems = make_file_stems("sweep", (sweep["name"] for sweep in description["sweeps"]))
    characteristics_stems = make_file_stems(
        "cases", list_datasets_with_characteristics(description) if is_small else []
    )
    per_class_stems = (
        [
            *make_file_stems("recalls", multiclass_datasets),
            *make_file_stems("confusion", multiclass_datasets),
        ]
        if is_small
        else []
    )
    return [
        *(stem for stem, included in is_included.items() if included),
        *per_class_stems,
        *characteristics_stems,
        *sweep_stems,
    ]


def build_figure_batches(description: StudyDescription) -> dict[str, dict[str, str]]:
    """Return {batch: {stem: caption}} for the figures, written as figures/STEM.pdf and .png."""
    if description["large"]:
        batches = {
            "curves": build_optional_captions(description),
            "overview": _build_control_difference_captions(description),
        }
        return {batch: captions for batch, captions in batches.items() if captions}
    batches = {
        "scores": _build_score_captions(description),
        "curves": _build_curve_captions(description),
    }
    if len(description["datasets"]) > 1:
        batches["overview"] = _build_overview_captions(description)
    return batches


def _get_metric_display_name(description: StudyDescription) -> str:
    return get_main_metric(description, get_min_class_count(description)).display_name


def _has_net_benefit(description: StudyDescription) -> bool:
    return description["risks"] and get_min_class_count(description) == 2


def _format_multiclass_note(description: StudyDescription, text: str) -> str:
    return f" With several classes, {text}" if list_multiclass_datasets(description) else ""


def _has_ranks(description: StudyDescription) -> bool:
    return len(description["methods"]) > 1 and len(description["datasets"]) > 1


def _has_classifier_probabilities(description: StudyDescription) -> bool:
    """Return whether any classifier is third-party. Only those output their own probabilities."""
    return any(run["definition"]["steps"][-1]["target"] for run in description["runs"])


def _format_line_limit_note(description: StudyDescription) -> str:
    if len(description["methods"]) <= MAX_LINES_PER_PANEL:
        return ""
    return (
        f" At most {MAX_LINES_PER_PANEL} methods are drawn, the recommended and best-ranked first."
    )


def _format_interval_note(description: StudyDescription) -> str:
    has_intervals = any(entry["halving"] for entry in description["datasets"].values())
    return " Ranges are 95% intervals." if has_intervals else ""


def _build_score_captions(description: StudyDescription) -> dict[str, str]:
    metric_name = _get_metric_display_name(description)
    captions = {
        stem: f"The {metric_name} on {dataset}.{_format_interval_note(description)}"
        for stem, dataset in make_file_stems("scores", description["datasets"]).items()
    }
    if len(description["methods"]) > 1:
        captions["differences"] = f"Each method's {metric_name} minus that of the best."
        if _format_interval_note(description):
            captions["differences"] += (
                " The 95% intervals hold for all pairs on a dataset at once. Where there is a "
                "signal, a method is worse if its interval leaves out 0."
            )
    for stem, dataset in make_file_stems(
        "confusion", list_multiclass_datasets(description)
    ).items():
        captions[stem] = (
            f"What the rows of each class in {dataset} are called, in per cent of the class. The "
            "diagonal holds the recalls."
        )
    if description["variables"]:
        for stem, dataset in make_file_stems("variables", description["datasets"]).items():
            captions[stem] = f"The variables that matter most on {dataset}, with 95% intervals."
    return captions


def _build_calibration_captions(description: StudyDescription) -> dict[str, str]:
    captions = {}
    binning_clause = "against the observed share of positive rows, in bins of about equal count."
    binning_clause += _format_multiclass_note(
        description, "a row is positive for its own, and has a risk of each."
    )
    if description["risks"]:
        captions["calibration"] = (
            f"Risks of held-out rows {binning_clause} Calibrated risks lie on the dotted line."
        )
    if _has_net_benefit(description):
        captions["decision-curve"] = (
            "Net benefit of acting on the rows whose risk reaches a threshold. A method is of use "
            "where it is above both acting on all and acting on none, the dotted line."
        )
    if _has_classifier_probabilities(description):
        captions["calibration-before" if description["risks"] else "calibration"] = (
            f"The classifiers' own probabilities, without calibration, {binning_clause} Class "
            "weights and resampling move them off the dotted line."
        )
    for stem, dataset in make_file_stems(
        "outside", list_externally_validated_datasets(description)
    ).items():
        captions[stem] = f"Models fitted on all rows of {dataset}, on its test file."
    return {
        stem: caption + _format_line_limit_note(description) for stem, caption in captions.items()
    }


def _build_curve_captions(description: StudyDescription) -> dict[str, str]:
    averaging_clause = (
        f"computed in each test fold and then averaged.{_format_line_limit_note(description)}"
    )
    averaging_clause += _format_multiclass_note(
        description, "each is set against the rest, and the curves averaged."
    )
    if any(entry["repeats"] > 1 for entry in description["datasets"].values()):
        averaging_clause += " Bands span one standard deviation between repeats."
    return {
        "roc": f"ROC curves, {averaging_clause} The dotted line is chance.",
        "precision-recall": (
            f"Precision-recall curves, {averaging_clause} The dotted line is the share of positive "
            "rows."
        ),
        **_build_calibration_captions(description),
        **build_optional_captions(description),
    }


def build_optional_captions(description: StudyDescription) -> dict[str, str]:
    """Map stem to caption for the opt-in figures: sweeps, RMSEP and the BAM steps."""
    metric_name, captions = _get_metric_display_name(description), {}
    for sweep in description["sweeps"]:
        captions[make_file_stem("sweep", sweep["name"])] = (
            f"The {metric_name} of {sweep['method']} as {sweep['parameter']} "
            f"varies.{_format_interval_note(description)} The best point of a sweep "
            "flatters the method: to choose a value fairly, tune it."
        )
    if description["rmsep"]:
        captions["rmsep"] = (
            "Cross-validated error (RMSEP) of predicting the classes, as 0 and 1, from PLS or PCA "
            "components. Bands span one standard deviation between repeats."
        )
    if description["bam_steps"]:
        captions["bam-steps"] = (
            "BAM step by step, run on simulated two-dimensional data with N = 200%."
        )
    return captions


def _build_control_difference_captions(description: StudyDescription) -> dict[str, str]:
    if not has_control_comparison(description):
        return {}
    metric_name = _get_metric_display_name(description)
    return {
        "gaps": (
            f"Differences in {metric_name} behind the main table, over the datasets on which both "
            "sides have a score. A dot is the median, a bar spans the middle half of the datasets, "
            "and a line the middle 80%. They show spread, and are not confidence intervals."
        )
    }


def _build_overview_captions(description: StudyDescription) -> dict[str, str]:
    metric_name = _get_metric_display_name(description)
    captions = {
        "comparison": (
            f"The {metric_name} of every method on every "
            f"dataset.{_format_interval_note(description)}"
        )
    }
    if has_control_comparison(description):
        return captions | _build_control_difference_captions(description)
    if _has_ranks(description):
        captions["critical-difference"] = (
            "Mean rank of each method over the datasets; 1 is best. A thick line joins methods "
            "that Friedman's test and Nemenyi's critical difference do not separate at the 5% "
            "level."
        )
    return captions
