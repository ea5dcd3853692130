"""`compare`: run a study from Python."""

import os
import warnings
from pathlib import Path
from typing import Any

from skewbench.api.config_builder import ConfigBuilder
from skewbench.api.runner import run_study
from skewbench.api.study import Study
from skewbench.config.expansion import get_base_methods
from skewbench.config.methods import get_built_in_methods
from skewbench.config.schema import Config, load_bundled_yaml, read_yaml, validate_config
from skewbench.execution.study_directory import (
    CONFIG_PATH,
    DEFAULT_METHODS,
    DEFAULT_STUDY_NAME,
    DEFAULT_WEIGHTED_METHODS,
    OMITTED_METHODS_NOTE,
    OVERRIDE_CONFIG_PATH,
    derive_dataset_name,
    is_config_edited,
)
from skewbench.io.locations import LOCATION_KEYS
from skewbench.utils.errors import InputError, make_unknown_name_error

_DEFAULT_DATASET_NAME = "data"


def compare(
    data: Any,
    y: Any = None,
    *,
    methods: Any = None,
    strategies: Any = None,
    cv: Any = None,
    dataset_name: str | None = None,
    output_directory: str | os.PathLike[str] = "study",
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Study:
    """Compare methods by cross-validation, in a study directory that caches every fit.

    After an interrupt or a change, calling it again computes only what is missing.

    Parameters
    ----------
    data : DataFrame, array of shape (n_samples, n_features), or path
        The table. A DataFrame's index is not used.
    y : array of shape (n_samples,), optional
        The classes. Otherwise, `label` names their column in `data`.
    methods : dict or list, optional
        By name: an estimator, a sampler, a class, a function, a list of such steps, a built-in
        method's name or a method entry as in the config. By default, those of `skewbench run`.
    strategies : list or dict, optional
        Imbalance strategies to combine with each method: "none", "class-weight", "threshold" or
        a sampler. The results are named "METHOD+STRATEGY".
    cv : splitter or iterable of (train, test), optional
        Predefined folds. Each training set must be the complement of its test set.
    dataset_name : str, optional
        The dataset's name in the results; by default "data", or the file's name.
    output_directory : path, default="study"
        The study directory.
    n_jobs : int, optional
        The number of cores. None and -1 use all.
    progress : bool, default=True
        Whether to show a progress bar.
    **options
        `seed`, and any dataset or study key of the config, such as `label`, `group`, `weight`,
        `metric`, `repeats` and `folds`.

    Returns
    -------
    Study

    Raises
    ------
    InputError
        A ValueError: an argument is invalid, a data check stops the run, or every method fails.
    """
    directory = Path(output_directory).expanduser().absolute()
    if directory.exists() and not directory.is_dir():
        raise InputError(f"output_directory must be a directory, but '{directory}' is a file.")
    root_options, dataset_options, study_options = _split_options(options)
    is_override = is_config_edited(directory, "run", "compare")
    config: Config = {"seed": 1, "datasets": {}, "methods": {}, "studies": {}}
    if is_override:
        config = validate_config(read_yaml(directory / CONFIG_PATH))

    builder = ConfigBuilder(directory)
    if dataset_name is None and isinstance(data, str | os.PathLike):
        dataset_name = derive_dataset_name(os.fspath(data), has_label="label" in dataset_options)
    dataset_name = str(dataset_name or _DEFAULT_DATASET_NAME)
    study, method_entries = _build_study(builder, methods, strategies, study_options, config)
    dataset = builder.build_dataset(data, y, cv, dataset_options, dataset_name)
    config |= {key: builder.convert_value(value, key) for key, value in root_options.items()}
    if "weight" in dataset and methods is None and "grid" not in study:
        warnings.warn(OMITTED_METHODS_NOTE, stacklevel=2)
        study["methods"] = list(DEFAULT_WEIGHTED_METHODS)
    config["datasets"][dataset_name] = dataset
    config["methods"] |= method_entries
    config["studies"][DEFAULT_STUDY_NAME] = {"datasets": [dataset_name]} | study

    if is_override:
        warnings.warn(
            f"{directory / CONFIG_PATH} has your edits and stays as it is. These arguments are "
            f"written to {OVERRIDE_CONFIG_PATH}, and their results replace those in "
            f"results/{DEFAULT_STUDY_NAME}/.",
            stacklevel=2,
        )
    run_study(
        directory,
        config,
        builder.files,
        DEFAULT_STUDY_NAME,
        is_override=is_override,
        n_jobs=n_jobs,
        progress=progress,
    )
    return Study(directory, DEFAULT_STUDY_NAME, n_jobs=n_jobs, progress=progress)


def _split_options(options: Config) -> list[Config]:
    """Split `options` into top-level, dataset and study keys. None stands for the default."""
    schema = load_bundled_yaml("workflow/schemas/config.schema.yaml")
    dataset_schema = load_bundled_yaml("workflow/schemas/dataset.schema.yaml")
    key_sets = [
        schema["properties"].keys() - {"datasets", "methods", "studies"},
        dataset_schema["properties"].keys() - set(LOCATION_KEYS),
        schema["$defs"]["study"]["properties"].keys() - {"datasets"},
    ]
    valid_keys = {"strategies", "cv", "dataset_name", "output_directory", "n_jobs", "progress"}
    valid_keys = valid_keys.union(*key_sets)
    aliases = {"random_state": "seed", "scoring": "metric", "sample_weight": "weight"}
    for key in options:
        if key not in valid_keys:
            suggestions = [aliases[key]] if key in aliases else sorted(valid_keys)
            raise make_unknown_name_error("argument", key, suggestions, "compare")
    return [
        {key: value for key, value in options.items() if key in keys and value is not None}
        for keys in key_sets
    ]


def _build_study(
    builder: ConfigBuilder, methods: Any, strategies: Any, options: Config, config: Config
) -> tuple[Config, Config]:
    """Return the study's entry without `datasets`, and the entries of its methods."""
    study = {
        key: builder.convert_metric(value) if key == "metric" else builder.convert_value(value, key)
        for key, value in options.items()
    }
    if strategies is not None and (methods is None or "grid" in study):
        raise InputError("strategies needs methods, and cannot be combined with grid.")
    if methods is None:
        return study if "grid" in study else {"methods": list(DEFAULT_METHODS)} | study, {}
    if strategies is None:
        names, entries = builder.build_methods(methods, get_built_in_methods() | config["methods"])
        return {"methods": names} | study, entries
    names, entries = builder.build_methods(methods, get_base_methods(config["methods"]))
    grid = {"methods": names, "strategy": builder.build_strategies(strategies)}
    return {"grid": grid} | study, entries
