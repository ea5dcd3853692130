"""Validate each study's name and the datasets, methods and metric that it refers to."""

import re

from skewbench.config.control import resolve_control
from skewbench.config.datasets import list_dataset_names
from skewbench.config.expansion import get_grid_values
from skewbench.config.methods import get_built_in_methods
from skewbench.config.metrics import list_declared_costs, name_secondary_costs, parse_metric_entry
from skewbench.config.schema import Config, coerce_exponent_notation, get_schema_defaults
from skewbench.utils.errors import InputError, make_unknown_name_error

# A study name is also a Snakemake target and a directory in results/, so it must not collide with
# a rule name or with results/stages/.
_RESERVED_NAME_PATTERN = re.compile(
    "all|all_(folds|resampled|reduced|choices|predictions|scores|figures)|prune|stages|parse"
    "|await_data|check_data|reject_data|folds|kernels|resample|reduce|tune|predict|rmsep|census"
    "|model|score_dataset|describe_study|predict_outside|measure_variables|rank_variables"
    "|fit_batch|study_file|study_figure"
)


def resolve_study_entries(config: Config) -> dict[str, Config]:
    """Validate every study and fill in its defaults.

    Parameters
    ----------
    config : dict
        The result of `expand_config`.

    Returns
    -------
    dict
        Each study's entry by name, with `grid` and `control` resolved and `sweeps` as a list.
        `secondary_metrics` has the costs that its methods declare, other than `metric`.
    """
    casefolded_names = [name.casefold() for name in config["studies"]]
    for name in config["studies"]:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
            raise InputError(
                f"The study name '{name}' is used as a directory name and a Snakemake target, so "
                "it must have at most 60 letters A to Z, digits, '-' and '_', and start with a "
                "letter or digit. Put other text in `title`."
            )
        if (
            _RESERVED_NAME_PATTERN.fullmatch(name.casefold())
            or casefolded_names.count(name.casefold()) > 1
        ):
            raise InputError(
                f"The study name '{name}' is reserved, or differs from another study's only in "
                "case. Rename the study."
            )
    return {name: _resolve_study_entry(name, config) for name in config["studies"]}


def _resolve_study_entry(study_name: str, config: Config) -> Config:
    entry = get_schema_defaults("study") | config["studies"][study_name]
    entry |= {key: list(dict.fromkeys(map(str, entry[key]))) for key in ("datasets", "methods")}
    entry["sweeps"] = [
        {"name": sweep_name, **sweep, "values": coerce_exponent_notation(sweep["values"])}
        for sweep_name, sweep in entry["sweeps"].items()
    ]
    datasets, methods = list(entry["datasets"]), list(entry["methods"])
    for override in entry["settings"]:
        datasets += override["values"]
        methods += map(str, override["methods"])
    methods += [sweep["method"] for sweep in entry["sweeps"]]
    if entry["census"]:
        methods.append(entry["census"])

    for kind, referenced_names, valid_names in (
        ("dataset", datasets, list_dataset_names(config)),
        ("method", methods, list(get_built_in_methods() | config["methods"])),
    ):
        for name in referenced_names:
            if name not in valid_names:
                raise make_unknown_name_error(kind, name, valid_names, f"studies.{study_name}")
    method_entries = get_built_in_methods() | config["methods"]
    costs = list_declared_costs([method_entries[name] for name in entry["methods"]])
    if len(costs) == 1 and "metric" not in config["studies"][study_name]:
        entry["metric"] = costs[0]
    entry["metric"] = parse_metric_entry(entry["metric"], f"studies.{study_name}.metric")
    entry["secondary_metrics"] = name_secondary_costs(costs, entry["metric"])
    grid = get_grid_values(entry["grid"], config["methods"]) if "grid" in entry else {}
    control = resolve_control(entry, grid, f"studies.{study_name}.control")
    return entry | {"grid": grid, "control": control}
