"""`skewbench run`: write a study's config from the options, then run it."""

import argparse
import copy
import sys
from contextlib import chdir
from pathlib import Path
from typing import Any

from skewbench.cli.options import (
    add_cores_argument,
    add_dataset_arguments,
    build_source_config,
    parse_metric_option,
    parse_positive_integer,
)
from skewbench.execution.exit_summary import format_study_summary
from skewbench.execution.snakemake_process import run_snakemake
from skewbench.execution.study_directory import (
    CONFIG_PATH,
    DEFAULT_METHODS,
    DEFAULT_STUDY_NAME,
    DEFAULT_WEIGHTED_METHODS,
    OMITTED_METHODS_NOTE,
    OVERRIDE_CONFIG_PATH,
    STARTER_DIRECTORY,
    create_study_directory,
    derive_dataset_name,
    is_config_edited,
    to_study_path,
    write_config,
)

_BOOLEAN_OPTIONS = {
    "intervals": "run split-half replicates, for confidence intervals and significance tests "
    "(default: yes)",
    "risks": "calibrate each method's scores to probabilities (default: yes)",
    "variables": "compute each method's feature importances (default: no)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("study options")
    group.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        required=True,
        help="the study directory; existing results are reused",
    )
    group.add_argument(
        "--methods",
        metavar="A,B",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        help=f"built-in methods, or those in DIR/{CONFIG_PATH} "
        f"(default: {', '.join(DEFAULT_METHODS)})",
    )
    group.add_argument(
        "--repeats",
        type=parse_positive_integer,
        metavar="N",
        help="the number of cross-validation repeats (default: 20; fewer on large data)",
    )
    group.add_argument(
        "--folds",
        type=parse_positive_integer,
        metavar="K",
        help="the number of folds per repeat (default: 10; 5 on large data)",
    )
    for name, help_text in _BOOLEAN_OPTIONS.items():
        group.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=help_text)
    group.add_argument(
        "--metric",
        type=parse_metric_option,
        help="the metric to rank methods by: a name, FILE.py:FUNCTION, or a mapping such as "
        "'{name: cost, miss: 30, false_alarm: 1}' (default: gmean)",
    )
    add_cores_argument(group)
    add_dataset_arguments(parser)


def main(args: argparse.Namespace) -> None:
    from skewbench.config.expansion import expand_config
    from skewbench.config.schema import read_yaml, validate_config
    from skewbench.config.studies import resolve_study_entries

    output_directory, config_path = args.out, args.out / CONFIG_PATH
    is_edited = is_config_edited(output_directory, "run")
    base_config = validate_config(
        read_yaml(config_path if is_edited else STARTER_DIRECTORY / "config.yaml")
    )
    if not is_edited:
        base_config["studies"] = {}
        del base_config["fork_jobs"]
    config = _apply_options(base_config, args)
    # Validate before writing, so that a typo cannot replace a working config.
    with chdir(output_directory if output_directory.is_dir() else "."):
        resolve_study_entries(expand_config(validate_config(config)))

    create_study_directory(output_directory)
    has_overrides = is_edited and config != base_config
    if has_overrides:
        print(
            f"{config_path} has your edits and stays as it is; the options apply to this run only."
        )
    if has_overrides or not is_edited:
        write_config(output_directory, config, "run", is_override=has_overrides)
    failure_message = run_snakemake(
        output_directory,
        [DEFAULT_STUDY_NAME],
        args.cores,
        OVERRIDE_CONFIG_PATH if has_overrides else None,
    )
    print(format_study_summary(output_directory / "results" / DEFAULT_STUDY_NAME), flush=True)
    if failure_message:
        sys.exit(f"\n{failure_message}")


def _apply_options(base_config: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """Return a copy of `base_config` with the dataset and study options of `args` applied."""
    config, source = copy.deepcopy(base_config), build_source_config(args)
    for key in source.keys() & {"path", "labels", "test"}:
        source[key] = to_study_path(source[key], args.out)
    dataset_name = derive_dataset_name(args.file, has_label="label" in source)
    config["datasets"][dataset_name] = config["datasets"].get(dataset_name, {}) | source
    is_weighted = "weight" in config["datasets"][dataset_name]
    if is_weighted and not args.methods and DEFAULT_STUDY_NAME not in config["studies"]:
        print(OMITTED_METHODS_NOTE, flush=True)
    methods = DEFAULT_WEIGHTED_METHODS if is_weighted else DEFAULT_METHODS
    study = config["studies"].setdefault(
        DEFAULT_STUDY_NAME, {"datasets": [], "methods": list(methods)}
    )
    if dataset_name not in study["datasets"]:
        study["datasets"] = [dataset_name]
    options = {key: getattr(args, key) for key in ("methods", "repeats", "folds", "metric")}
    study |= {key: value for key, value in options.items() if value}
    study |= {key: getattr(args, key) for key in _BOOLEAN_OPTIONS if getattr(args, key) is not None}
    if args.methods:
        study["methods"] = list(dict.fromkeys(args.methods))
        study.pop("grid", None)
    return config
