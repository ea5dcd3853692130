"""Command-line options that several commands share."""

import argparse
import csv
import re
from pathlib import Path
from typing import Any

_TRANSFORM_NAMES = ("log2", "log10", "log1p", "standardise", "cpm")
_BOUND_NAMES = ("floor", "ceiling")
_TRANSFORM_CHOICES = ", ".join([*_TRANSFORM_NAMES, *(f"{bound}=N" for bound in _BOUND_NAMES)])
_FORMATS = ("table", "excel", "parquet", "arff", "keel", "libsvm", "stata", "spss", "sas", "geo")


def _parse_list(text: str) -> list[str]:
    """Split `text` at commas. As in CSV, an item in double quotes may contain commas."""
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return [item.strip() for item in items if item.strip()]


def parse_metric_option(text: str) -> str | dict[str, Any]:
    """Parse a metric's name, or its mapping in YAML. A function's file is made absolute."""
    import yaml

    try:
        spec = yaml.safe_load(text) if text.lstrip().startswith("{") else {"name": text}
    except yaml.YAMLError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a YAML mapping") from None
    file, _, function_name = str(spec.get("name")).rpartition(":")
    if file.endswith(".py"):
        spec["name"] = f"{Path(file).absolute()}:{function_name}"
    return spec["name"] if spec.keys() == {"name"} else spec


class _MissingCodesAction(argparse.Action):
    """Collect a list, or a mapping once any item has the form COLUMN=VALUE."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        previous = getattr(namespace, self.dest) or []
        codes_by_column = dict(previous) if isinstance(previous, dict) else {"*": previous}
        for item in values:
            name, _, code = item.rpartition("=")
            if not name.strip("<>"):
                name, code = "*", item
            codes_by_column[name.strip()] = [*codes_by_column.get(name.strip(), []), code.strip()]
        codes_by_column = {name: codes for name, codes in codes_by_column.items() if codes}
        setattr(
            namespace,
            self.dest,
            codes_by_column["*"] if list(codes_by_column) == ["*"] else codes_by_column,
        )


def _parse_transforms(text: str) -> list[str | dict[str, float]]:
    return [item if item in _TRANSFORM_NAMES else _parse_bound(item) for item in _parse_list(text)]


def _parse_bound(text: str) -> dict[str, float]:
    name, _, limit = (part.strip() for part in text.partition("="))
    if name not in _BOUND_NAMES or not re.fullmatch(
        r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", limit
    ):
        raise argparse.ArgumentTypeError(f"invalid step {text!r}; choose from {_TRANSFORM_CHOICES}")
    value = float(limit)
    return {name: int(value) if value.is_integer() else value}


def _parse_line_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a non-negative integer, not {text!r}")
    return int(text)


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def _parse_separator(text: str) -> str:
    if not re.fullmatch(r'[^"\r\n]|tab|whitespace|\\t', text):
        raise argparse.ArgumentTypeError(f"expected one character, tab or whitespace, not {text!r}")
    return "tab" if text == r"\t" else text


def _make_list_option(metavar: str, help_text: str) -> dict[str, Any]:
    return {"type": _parse_list, "action": "extend", "metavar": metavar, "help": help_text}


IGNORE_CHECKS_OPTION = _make_list_option(
    "A,B", "data checks whose findings you have reviewed; they are still listed"
)
TRUST_OPTION: dict[str, Any] = {
    "action": "append",
    "metavar": "NAME",
    "help": "a package, type or .py file whose code the model may load; repeat for several",
}

_CONTENT_OPTIONS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COL", "help": "the column of class labels"},
    "positive": {
        "action": "append",
        "metavar": "A,B",
        "help": "the class or classes to detect, versus all others (default: 1, yes or true, "
        "or else the rarer of two; three or more classes give a multiclass study). Repeat the "
        "option for names that contain commas",
    },
    "exclude": {"action": "append", "metavar": "A,B", "help": "classes whose rows are excluded"},
    "drop": _make_list_option("A,B", "columns to exclude"),
    "group": {
        "metavar": "COL",
        "help": "a column of group IDs; no group is split between training and test. Use `none` "
        "if all rows are independent (default: subject IDs, duplicates and near duplicates)",
    },
    "id": {
        "metavar": "COL",
        "help": "the column that identifies each row in the results (default: an ID or row number)",
    },
    "fold": _make_list_option(
        "A,B", "a column of predefined test folds for each repeat, or keel for KEEL's partitions"
    ),
    "time": {
        "metavar": "COL",
        "help": "a column of dates or numbers: train on earlier rows and test on later ones",
    },
    "weight": {
        "metavar": "COL",
        "help": "a column of sample weights, used in every fit and every metric",
    },
    "test": {"metavar": "FILE", "help": "an external test set, never used for fitting"},
    "keep": _make_list_option(
        "A,B", "columns to use as features although they look like an ID, a date or the label"
    ),
    "text": _make_list_option("A,B", "numeric columns to treat as categorical"),
    "missing": _make_list_option(
        "X,Y", "additional missing value codes, as in --missing=-999,ND or --missing age=0"
    )
    | {"action": _MissingCodesAction},
    "missing_indicators": {
        "action": argparse.BooleanOptionalAction,
        "help": "add a 0/1 feature for each column with missing values (default: yes)",
    },
    "detection_limit": {
        "choices": ["limit", "half"],
        "help": "read a cell such as <0.5 as its limit, or as half of it",
    },
    "ignore_checks": IGNORE_CHECKS_OPTION,
    "transform": {
        "type": _parse_transforms,
        "metavar": "STEPS",
        "help": f"steps applied in order to each row's numeric features: {_TRANSFORM_CHOICES}",
    },
}
_LAYOUT_OPTIONS: dict[str, dict[str, Any]] = {
    "samples": {
        "choices": ["rows", "columns"],
        "help": "columns: a matrix with a column per sample and a row per gene (default: rows)",
    },
    "labels": {"metavar": "FILE", "help": "a second file with each sample's name and label"},
    "format": {
        "choices": _FORMATS,
        "help": "the file's format",
    },
    "header": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether the first row names the columns",
    },
    "skip": {
        "type": _parse_line_count,
        "metavar": "N",
        "help": "the number of lines before the table",
    },
    "separator": {
        "type": _parse_separator,
        "metavar": "SEP",
        "help": "a character, tab or whitespace",
    },
    "decimal": {"choices": [".", ","], "metavar": "MARK", "help": "the decimal mark, . or ,"},
    "encoding": {"metavar": "NAME", "help": "such as cp1252 or utf-16 (default: UTF-8)"},
    "sheet": {"metavar": "NAME", "help": "a workbook's sheet, by name or by number from 1"},
    "sha256": {
        "metavar": "HEX",
        "help": "the checksum that the file must have; required for a URL",
    },
}


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the FILE argument, and one option for each key of a dataset's config entry."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a CSV, TSV, Excel, Parquet, Stata, SPSS, SAS, ARFF, KEEL or LIBSVM file, a GEO "
        "series matrix, a URL, or openml:ID",
    )
    for title, description, options in (
        (
            "data options",
            "Give a column by name, by number from 1, or as `last`.",
            _CONTENT_OPTIONS,
        ),
        ("file format options", "Most files need none of these.", _LAYOUT_OPTIONS),
    ):
        group = parser.add_argument_group(title, description)
        for key, keyword_arguments in options.items():
            group.add_argument(f"--{key.replace('_', '-')}", **keyword_arguments)


def build_source_config(args: argparse.Namespace) -> dict[str, Any]:
    """Return the dataset's config entry for `args`, with paths as they were typed."""
    location: dict[str, Any] = {"path": args.file}
    if re.match(r"https?://", args.file):
        location = {"url": args.file}
    elif openml_match := re.fullmatch(r"openml:(\d+)", args.file):
        location = {"openml": int(openml_match[1])}
    options = {key: getattr(args, key) for key in (*_CONTENT_OPTIONS, *_LAYOUT_OPTIONS)}
    if len(args.positive or []) == 1:
        options["positive"] = args.positive[0]
    return location | {key: value for key, value in options.items() if value is not None}


def add_cores_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--cores",
        type=parse_positive_integer,
        metavar="N",
        help="the number of parallel jobs (default: all cores)",
    )
