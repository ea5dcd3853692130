"""`skewbench predict`: score a new file with a saved model."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import isnan
from pathlib import Path

from skewbench.cli.options import IGNORE_CHECKS_OPTION, TRUST_OPTION
from skewbench.io.findings import format_findings
from skewbench.utils.formatting import format_count, quote_text
from skewbench.utils.safe_csv import format_csv_cell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a file from `skewbench fit`")
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="new rows; columns are matched by name"
    )
    parser.add_argument(
        "--prevalence",
        metavar="FRACTION",
        type=_parse_prevalence,
        help="the prevalence of the positive class in FILE, such as 0.02 (default: as in training)",
    )
    parser.add_argument("--ignore-checks", default=[], **IGNORE_CHECKS_OPTION)
    parser.add_argument("--trust", default=[], **TRUST_OPTION)
    parser.epilog = (
        "Prints CSV: each row's number below the header (blank rows count), its predicted label, "
        "a score that is above 0 for the positive class, its risk (calibrated probability), its ID "
        "if the file has IDs, and a caution if the row is unlike the training data. For a "
        "multiclass model, score and risk refer to the predicted class, and per-class columns "
        "follow."
    )


def _parse_prevalence(text: str) -> float:
    with suppress(ValueError):
        if 0 < (prevalence := float(text)) < 1:
            return prevalence
    raise argparse.ArgumentTypeError(
        f"expected a number between 0 and 1, such as 0.02 for 2%, not {text!r}"
    )


def main(args: argparse.Namespace) -> None:
    import csv

    import numpy as np

    from skewbench.api.model import Model
    from skewbench.data.predictions import (
        build_per_class_columns,
        select_reported_values,
        to_predicted_classes,
    )
    from skewbench.jobs.outdated_models import get_outdated_marker_path
    from skewbench.pipeline.model import FittedPipeline

    classifier = Model(FittedPipeline.load(args.model, args.trust), args.ignore_checks)
    if args.prevalence:
        classifier = classifier.adjust_to_prevalence(args.prevalence)
    new_data, predictions = classifier.predict_with_checks(args.file)
    model = classifier.pipeline
    probabilities = (
        np.full_like(predictions.scores, np.nan)
        if predictions.calibrated_probabilities is None
        else predictions.calibrated_probabilities
    )
    labels = [_escape_text_cell(label) for label in model.schema.labels]
    columns: list[tuple[str, Sequence[object]]] = [
        ("row", new_data.row_numbers.tolist()),
        ("prediction", [labels[index] for index in to_predicted_classes(predictions.scores)]),
        ("score", select_reported_values(predictions.scores, predictions.scores).tolist()),
        ("risk", _format_number_cells(select_reported_values(probabilities, predictions.scores))),
    ]
    per_class_columns = build_per_class_columns(
        model.schema.labels, predictions.scores, probabilities
    )
    if new_data.id_column and new_data.ids:
        is_name_taken = new_data.id_column in (*dict(columns), "caution", *per_class_columns)
        columns.append(
            (
                "id" if is_name_taken else _escape_text_cell(new_data.id_column),
                [*map(_escape_text_cell, new_data.ids)],
            )
        )
    columns.append(("caution", new_data.row_warnings))
    columns += [(name, _format_number_cells(values)) for name, values in per_class_columns.items()]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(name for name, _ in columns)
    writer.writerows(zip(*(values for _, values in columns), strict=True))
    outdated_marker = get_outdated_marker_path(args.model)
    if outdated_marker.is_file():
        print(outdated_marker.read_text(encoding="utf-8").strip(), file=sys.stderr)
    if len(labels) == 2:
        print(
            f"`score` and `risk` are of class {quote_text(model.schema.labels[1])}.",
            file=sys.stderr,
        )
    for title, findings in (("the training data", model.findings), (args.file, new_data.findings)):
        if findings:
            print(f"\nFindings in {title}\n{format_findings(findings)}", file=sys.stderr)
    if warning_count := sum(map(bool, new_data.row_warnings)):
        print(
            f"See the column `caution` for {format_count(warning_count, 'row')}.", file=sys.stderr
        )


def _format_number_cells(values: Iterable[float]) -> list[object]:
    return ["" if isnan(value) else float(value) for value in values]


def _escape_text_cell(text: str) -> str:
    """Escape formulas, but not a sign or signed number: scripts expect such labels unchanged."""
    return text if re.fullmatch(r"[-+][\d.]*", text) else str(format_csv_cell(text))
