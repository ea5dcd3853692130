"""Translate the arguments of `compare` and `Study.rescore` to config entries and files."""

import os
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skewbench.api.data_files import add_column, build_data_file, to_frame
from skewbench.api.object_targets import build_target_module, get_object_name, is_estimator_instance
from skewbench.api.pickling import find_import_path
from skewbench.api.splitters import build_fold_columns
from skewbench.config.schema import Config
from skewbench.execution.study_directory import to_study_path
from skewbench.utils.errors import InputError, make_unknown_name_error

_ARRAY_TYPES = (np.ndarray, pd.Series, pd.Index)
_COLUMN_KEYS = ("group", "id", "time", "weight", "fold")


class ConfigBuilder:
    """Builds config entries, and collects in `files` those that they refer to. Writes nothing."""

    def __init__(self, directory: Path) -> None:
        self.files: dict[str, bytes] = {}
        """File contents by path, relative to the study directory."""
        self._directory = directory

    def convert_value(self, value: Any, argument: str) -> Any:
        """Convert `value` to JSON types, with a target in place of each estimator or callable."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (str, bool, int, float):
            return value
        if isinstance(value, os.PathLike):
            return to_study_path(os.fspath(value), self._directory)
        if isinstance(value, Mapping):
            for key, item in value.items():
                if key != "name" and "name" in value and _is_code(item):
                    raise InputError(
                        f"{argument}.{key} must be a number, string or list, not {item!r}. Set it "
                        "on the estimator, or use functools.partial."
                    )
            return {str(key): self.convert_value(item, argument) for key, item in value.items()}
        if isinstance(value, (list, tuple, range, *_ARRAY_TYPES)):
            return [self.convert_value(item, argument) for item in value]
        if not _is_code(value):
            raise InputError(f"{argument} cannot be {value!r}, of type {type(value).__name__}.")
        if import_path := find_import_path(value):
            return import_path
        target, source = build_target_module(value, argument)
        self.files[target.rpartition(":")[0]] = source.encode()
        return target

    def convert_metric(self, metric: Any) -> Any:
        function = metric.get("name") if isinstance(metric, Mapping) else metric
        if hasattr(function, "_score_func") or is_estimator_instance(function):
            raise InputError(
                f"metric must be a name or a function of labels and predictions, not {function!r}."
            )
        # A library function's import path determines what it receives, as for `log_loss`.
        if isinstance(function, partial) and not function.args and find_import_path(function.func):
            options = dict(metric) if isinstance(metric, Mapping) else {}
            metric = function.keywords | options | {"name": function.func}
        return self.convert_value(metric, "metric")

    def build_methods(self, methods: Any, known_methods: Config) -> tuple[list[str], Config]:
        """Return the names of `methods`, and the entries of those that need a declaration."""
        methods_by_name, entries = _to_named_values(methods, "methods"), {}
        for name, method in methods_by_name.items():
            if not isinstance(method, str) or (method not in known_methods and "." in method):
                entries[name] = self._build_method_entry(method, f"methods.{name}")
            elif method not in known_methods:
                raise make_unknown_name_error("method", method, known_methods, "methods")
            elif method != name:
                entries[name] = deepcopy(known_methods[method])
        return list(methods_by_name), entries

    def build_strategies(self, strategies: Any) -> Config:
        return {
            name: self.convert_value(strategy, f"strategies.{name}")
            for name, strategy in _to_named_values(strategies, "strategies").items()
        }

    def build_dataset(self, data: Any, y: Any, cv: Any, options: Config, name: str) -> Config:
        """Return the dataset entry for `data`, with `options` as its other keys."""
        options = dict(options)
        for key in options.keys() & {"test", "labels"}:
            if isinstance(options[key], str | os.PathLike):
                options[key] = Path(options[key])
            else:
                options[key] = self._add_data_file(to_frame(options[key], key), key, key)
        if isinstance(data, str | os.PathLike):
            if y is not None or cv is not None:
                raise InputError(f"y and cv need a DataFrame or an array, but data is '{data}'.")
            if not Path(data).expanduser().is_file():
                raise InputError(f"data: the file '{data}' does not exist.")
            path = to_study_path(os.fspath(data), self._directory)
        else:
            frame = to_frame(data, "data")
            last_column = frame.columns[-1]
            options |= _add_role_columns(frame, y, cv, options)
            if frame.columns[-1] != last_column and "last" not in frame:
                _reject_last_references(options, last_column)
            path = self._add_data_file(frame, name, "data")
        return {"path": path} | {
            key: self.convert_value(value, key) for key, value in options.items()
        }

    def _add_data_file(self, frame: pd.DataFrame, name: str, argument: str) -> str:
        path, self.files[path] = build_data_file(frame, name, argument)
        return path

    def _build_method_entry(self, method: Any, argument: str) -> Config:
        if isinstance(method, Mapping) and "name" not in method:
            entry = dict(method)
        else:
            entry = {"steps": method if isinstance(method, list | tuple) else [method]}
        if isinstance(steps := entry.get("steps"), list | tuple):
            entry["steps"] = [
                _with_step_kind(step, is_last=index == len(steps) - 1)
                for index, step in enumerate(steps)
            ]
        return self.convert_value(entry, argument)


def _is_code(value: Any) -> bool:
    return callable(value) or is_estimator_instance(value)


def _with_step_kind(step: Any, *, is_last: bool) -> Any:
    """State the kind of an estimator instance, which its factory would not reveal."""
    estimator = step.get("name") if isinstance(step, Mapping) else step
    if not is_estimator_instance(estimator):
        return step
    can_classify = any(
        hasattr(estimator, name) for name in ("predict", "predict_proba", "decision_function")
    )
    if not (can_classify and is_last):
        for kind, method_name in (("resample", "fit_resample"), ("reduce", "transform")):
            if hasattr(estimator, method_name):
                return {kind: step}
    return {"classify": step}


def _to_named_values(values: Any, argument: str) -> dict[str, Any]:
    """Return a mapping as it is, and name the items of a list after themselves."""
    if isinstance(values, Mapping):
        pairs = [(str(name), value) for name, value in values.items()]
    else:
        items = values if isinstance(values, (list, tuple, *_ARRAY_TYPES)) else [values]
        pairs = [(_derive_name(item, argument), item) for item in items]
    if not pairs:
        raise InputError(f"{argument} is empty.")
    names = [name for name, _ in pairs]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"{argument} has two items named '{duplicates[0]}'. Pass a dict with distinct names."
        )
    return dict(pairs)


def _derive_name(value: Any, argument: str) -> str:
    if isinstance(value, str):
        return str(value)
    if _is_code(value):
        return get_object_name(value)
    raise InputError(f"{argument}: {value!r} has no name. Pass a dict that maps names to values.")


def _add_role_columns(frame: pd.DataFrame, y: Any, cv: Any, options: Config) -> Config:
    """Add to `frame` the columns given as arrays or by `cv`. Return the keys that name them."""
    roles: Config = {}
    feature_frame = frame.copy(deep=False)
    if (y is None) == ("label" not in options):
        raise InputError("Pass either y, the class of each row, or label, a column of data.")
    if y is not None:
        name = getattr(y, "name", None)
        roles["label"] = add_column(frame, y, name if isinstance(name, str) else "label", "y")
    elif np.ndim(options["label"]):
        raise InputError("label must name a column. Pass the classes themselves as y.")
    elif "labels" not in options:
        roles["label"] = _find_column(frame, options["label"], "label")
    for key in _COLUMN_KEYS:
        if isinstance(options.get(key), np.ndarray | pd.Series):
            roles[key] = add_column(frame, options[key], key, key)
    if cv is None:
        return roles
    if "fold" in options or "labels" in options:
        raise InputError("cv cannot be combined with fold or labels.")
    group = roles.get("group", options.get("group", "none"))
    groups = None if group == "none" else frame[_find_column(frame, group, "group")]
    features = feature_frame.drop(columns=roles["label"], errors="ignore")
    roles["fold"] = [
        add_column(frame, column, f"fold_{repeat}", "cv")
        for repeat, column in enumerate(
            build_fold_columns(cv, features, frame[roles["label"]], groups), 1
        )
    ]
    return roles


def _reject_last_references(options: Config, last_column: str) -> None:
    """Raise if an option has the reference `last`, which would select an appended column."""
    for key in options.keys() & {"drop", "keep", "text", *_COLUMN_KEYS}:
        if "last" in np.ravel(options[key]).tolist():
            raise InputError(f"{key}: use the column name '{last_column}' instead of 'last'.")


def _find_column(frame: pd.DataFrame, reference: Any, argument: str) -> str:
    if str(reference) not in frame:
        raise make_unknown_name_error("column", reference, frame.columns, argument)
    return str(reference)
