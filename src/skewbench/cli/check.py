"""`skewbench check`: show how a data file is parsed."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from skewbench.cli.options import add_dataset_arguments, build_source_config
from skewbench.io.findings import format_findings
from skewbench.utils.formatting import format_count, format_truncated_list, quote_text

if TYPE_CHECKING:
    from skewbench.data.dataset import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)


def main(args: argparse.Namespace) -> None:
    from tempfile import TemporaryDirectory

    from skewbench.io.fetch import fetch_source
    from skewbench.loading.dataset_reader import read_dataset
    from skewbench.loading.new_data.test_file import read_test_file

    source = build_source_config(args)
    with TemporaryDirectory() as download_directory:
        local_source = fetch_source(source, Path(download_directory))
        dataset = read_dataset(local_source)
        test_dataset = read_test_file(local_source, dataset) if "test" in source else None
    print(format_dataset_summary(dataset))
    if test_dataset:
        print(f"\n{_format_test_summary(source['test'], test_dataset)}")
    if blocking_count := sum(finding.action == "stop" for finding in dataset.findings):
        sys.stdout.flush()
        sys.exit(f"\nA run would stop on {format_count(blocking_count, 'finding')}.")


def format_dataset_summary(dataset: "Dataset") -> str:
    """Format the dataset's shape, columns, classes, findings and notes for the terminal."""
    import numpy as np

    values, y, schema = dataset.values, dataset.y, dataset.schema

    def format_columns(mask: np.ndarray) -> str:
        return (
            format_truncated_list(
                [quote_text(schema.columns[index]) for index in np.flatnonzero(mask)]
            )
            or "none"
        )

    is_categorical = schema.is_categorical
    is_missing = np.isnan(values)
    categorical_columns = [
        f"{quote_text(name)} ({len(categories)} values)"
        for name, categories in schema.categories.items()
    ]
    missing_summary = "none"
    if is_missing.any():
        cell_count = format_count(int(is_missing.sum()), "cell")
        missing_summary = f"{cell_count}, in {format_columns(is_missing.any(axis=0))}"
    fields = {
        "Rows": f"{len(y):,}",
        "Features": f"{values.shape[1]:,}",
        "  numeric": format_columns(~is_categorical),
        "  text": format_truncated_list(categorical_columns) or "none",
        "Label": quote_text(schema.source["layout"]["label"]),
        **_describe_classes(dataset),
        **_describe_role_columns(dataset),
        "Groups": "none" if dataset.groups is None else f"{len(np.unique(dataset.groups)):,}",
        "Missing": missing_summary,
        "Constant": format_columns(
            np.fmin.reduce(values, axis=0) == np.fmax.reduce(values, axis=0)
        ),
        "Duplicates": _describe_duplicates(dataset),
    }
    return _format_summary(fields, dataset)


def _format_test_summary(file: str, test_dataset: "Dataset") -> str:
    return _format_summary(
        {"Test file": file, "Rows": f"{len(test_dataset.y):,}", **_describe_classes(test_dataset)},
        test_dataset,
    )


def _describe_classes(dataset: "Dataset") -> dict[str, str]:
    def describe_class(label: int) -> str:
        mask, name = dataset.y == label, dataset.schema.labels[label]
        return f"{quote_text(name)}, {format_count(int(mask.sum()), 'row')} ({mask.mean():.1%})"

    class_count = len(dataset.schema.labels)
    if class_count == 2:
        return {"  positive": describe_class(1), "  negative": describe_class(0)}
    return {f"  class {label + 1}": describe_class(label) for label in range(class_count)}


def _describe_role_columns(dataset: "Dataset") -> dict[str, str]:
    layout, fields = dataset.schema.source["layout"], {}
    if dataset.row_metadata and dataset.row_metadata.row_ids:
        examples = format_truncated_list(
            [quote_text(name) for name in dataset.row_metadata.row_ids[:3]]
        )
        fields["Id"] = f"{quote_text(layout['id_name'])}: {examples}, ..."
    if dataset.row_metadata and (times := dataset.row_metadata.time_names):
        fields["Time"] = f"{quote_text(layout['time'])}, {times[0]} to {times[-1]}"
    if (folds := dataset.folds) is not None:
        fields["Folds"] = f"{folds.max() + 1} predefined, {format_count(folds.shape[1], 'repeat')}"
    return fields


def _format_summary(fields: dict[str, str], dataset: "Dataset") -> str:
    lines = [f"{name:<12}{value}" for name, value in fields.items()]
    notes = ["Notes", *(f"- {note}" for note in dataset.notes)] if dataset.notes else []
    sections = ["\n".join(lines), format_findings(dataset.findings), "\n".join(notes)]
    return "\n\n".join(filter(None, sections))


def _describe_duplicates(dataset: "Dataset") -> str:
    import numpy as np

    from skewbench.loading.row_hashing import compute_row_hashes

    row_hashes, class_count = compute_row_hashes(dataset.values), len(dataset.schema.labels)
    unique_per_class = np.concatenate(
        [np.unique(row_hashes[dataset.y == label]) for label in range(class_count)]
    )
    descriptions = []
    if duplicate_count := len(row_hashes) - len(unique_per_class):
        descriptions.append(f"{format_count(duplicate_count, 'row')} equal to an earlier one")
    if conflict_count := int((np.unique(unique_per_class, return_counts=True)[1] > 1).sum()):
        labels = "both labels" if class_count == 2 else "different labels"
        descriptions.append(
            f"{format_count(conflict_count, 'set')} of equal features with {labels}"
        )
    return "; ".join(descriptions) or "none"
