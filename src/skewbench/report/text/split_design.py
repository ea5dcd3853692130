"""Describe how datasets were split into folds."""

from skewbench.evaluation.study_description import DatasetEntry, StudyDescription
from skewbench.report.formatting import format_list
from skewbench.utils.formatting import format_count


def describe_dataset_design(entry: DatasetEntry) -> str:
    """Return the phrase that completes "evaluated by ..."."""
    if entry["design"] == "time":
        return f"testing in time order on {format_count(entry['folds'], 'period')}"
    if entry["design"] == "groups":
        return f"leaving out each of {entry['folds']} groups once"
    repeats = format_count(entry["repeats"], "repeat")
    if entry["design"] == "predefined" and entry["folds"] == 1:
        return "testing on a predefined hold-out set"
    if entry["design"] == "predefined":
        return f"{repeats} of {entry['folds']}-fold cross-validation with predefined folds"
    return f"{repeats} of stratified {entry['folds']}-fold cross-validation"


def describe_study_design(description: StudyDescription) -> str:
    """Describe the design of all datasets, and name the datasets if their designs differ."""
    datasets_by_phrase: dict[str, list[str]] = {}
    for dataset, entry in description["datasets"].items():
        datasets_by_phrase.setdefault(describe_dataset_design(entry), []).append(dataset)
    if len(datasets_by_phrase) == 1:
        return next(iter(datasets_by_phrase))
    return "; ".join(
        f"{text} ({format_list(names, max_items=6)})" for text, names in datasets_by_phrase.items()
    )


def describe_grouping(description: StudyDescription) -> list[str]:
    """Describe grouped folds, for notes of tables that may be compared with published scores."""
    entries = description["datasets"]
    grouped_datasets = [name for name, entry in entries.items() if entry["groups"] is not None]
    if not grouped_datasets:
        return []
    dataset_list = format_list(grouped_datasets, max_items=6)
    if len(entries) > 1:
        dataset_list = f"{len(grouped_datasets)} of {len(entries)} datasets ({dataset_list})"
    return [
        f"In {dataset_list}, duplicate or related rows were kept in one fold. Scores from "
        "ungrouped folds (group: none), as in most published tables, can be higher."
    ]


def list_design_warnings(entry: DatasetEntry) -> list[str]:
    if entry["design"] == "time":
        text = "Each period was tested after training on earlier rows; the earliest are not scored."
        if entry["halving"]:
            text += " Intervals hold for these periods, and do not allow for later drift."
        return [text]
    if entry["design"] == "groups":
        return [
            f"Each of the {entry['folds']} groups was left out once. The score pools them, and a "
            "new group may do as badly as the worst, or worse. The report gives each by name."
        ]
    if entry["design"] == "predefined":
        text = "The folds were predefined (`fold`), not drawn at random."
        if entry["halving"]:
            units = "rows" if entry["groups"] is None else "groups"
            text += (
                f" Intervals come from random halves of the {units}, and assume that these are "
                "independent. If the folds are sites or periods, they do not cover a new one."
            )
        return [text]
    if entry["folds"] < (planned_fold_count := entry["planned_folds"]):
        units = "rows" if entry["groups"] is None else "groups"
        subject = "a class has" if len(entry["class_names"]) == 2 else "most classes have"
        return [
            f"It has {entry['folds']} folds, not {planned_fold_count}, as {subject} few {units}."
        ]
    return []
