"""Resolve a method's config entry to a validated `MethodSpec`."""

import inspect
import math
from dataclasses import asdict
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from skewbench.base import Step, StepKind
from skewbench.config.estimator_inspection import (
    assign_input,
    build_probe_estimator,
    check_library_installed,
)
from skewbench.config.schema import (
    Config,
    coerce_exponent_notation,
    get_schema_defaults,
    load_bundled_yaml,
)
from skewbench.config.strategies import (
    STRATEGY_KEYWORDS,
    check_strategy_conflicts,
    detect_class_weighting,
    enable_class_weights,
    get_strategy_sampler,
)
from skewbench.metrics.base import MetricSpec
from skewbench.pipeline.registry import get_builtin_steps
from skewbench.pipeline.specs import MethodSpec, StepSpec
from skewbench.pipeline.tuning_score import get_threshold_spec
from skewbench.third_party.adapters import ADAPTERS_BY_KIND, INJECTED_PARAMETERS
from skewbench.third_party.presets import Preset
from skewbench.third_party.targets import (
    get_target_parameters,
    get_user_file,
    import_target,
    is_data_function,
)
from skewbench.third_party.weighting import check_weight_support
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.param_validation import validate_params

MAX_CANDIDATE_COUNT = 1000
_NOUN_BY_KIND = {
    "resample": "resampler",
    "reduce": "reducer",
    "classify": "classifier",
    None: "step",
}
_REQUIRED_METHOD_BY_KIND: dict[StepKind, str] = {
    "resample": "fit_resample",
    "reduce": "transform",
    "classify": "fit",
}
_SHORTHAND_KEYS = ("resample", "reduce", "classify", "reduce_first")

AcceptedParameters = dict[str, bool] | None
"""Whether each parameter of a step is required. None if it takes `**kwargs` or is not imported."""


@cache
def get_built_in_methods() -> dict[str, Config]:
    """Return the entries of config/methods.yaml, plus a one-step method per built-in step."""
    return {name: {"steps": [name]} for name in get_builtin_steps()} | load_bundled_yaml(
        "config/methods.yaml"
    )


def resolve_method(
    entry: Config,
    metric: MetricSpec,
    overrides: Config,
    *,
    can_import: bool = True,
    has_sample_weights: bool = False,
) -> MethodSpec:
    """Validate a method's config entry and fill in its defaults.

    Parameters
    ----------
    entry : dict
        An entry under `methods` in the config.
    metric : MetricSpec
        The metric that hyperparameters and the decision threshold are tuned by, unless `entry` has
        `tune_by`.
    overrides : dict
        Parameter values that replace the entry's, from sweeps and per-dataset settings. A key is
        `parameter`, `kind.parameter` or `step.parameter`.
    can_import : bool, default=True
        Whether third-party steps may be imported to validate their parameters.
    has_sample_weights : bool, default=False
        Whether to refuse third-party classifiers and reducers that cannot take sample weights.

    Returns
    -------
    MethodSpec
        Its last step is a classifier, `svm` if the entry has none.

    Raises
    ------
    InputError
        If a step or parameter is unknown or invalid.
    """
    # Packages in a method's own conda environment cannot be imported here. Built-in methods are
    # known to be valid, and importing scikit-learn to validate them would take a second.
    is_built_in = not (overrides or has_sample_weights) and entry in get_built_in_methods().values()
    skip_import = not can_import or "conda" in entry or is_built_in
    entry = get_schema_defaults("method") | entry
    if "conda" in entry and not Path(entry["conda"]).is_file():
        raise InputError(f"its conda environment file, {entry['conda']}, does not exist.")

    if isinstance(sampler := get_strategy_sampler(entry), str) and "." not in sampler:
        samplers = [name for name, step in get_builtin_steps().items() if step.kind == "resample"]
        if sampler not in samplers:
            raise make_unknown_name_error("strategy", sampler, [*STRATEGY_KEYWORDS, *samplers])

    steps: list[StepSpec] = []
    step_entries = _list_step_entries(entry)
    for step_number, (kind, step_entry) in enumerate(step_entries, 1):
        steps.append(
            _build_step_spec(
                kind,
                step_entry,
                steps,
                is_last=step_number == len(step_entries),
                skip_import=skip_import,
            )
        )
    if not steps or steps[-1]["kind"] != "classify":
        steps.append(
            _build_step_spec("classify", "svm", steps, is_last=True, skip_import=skip_import)
        )
    _check_step_order(steps)
    for step in steps if "conda" not in entry else ():
        check_library_installed(step)

    parameters_by_step = [_get_accepted_parameters(step, skip_import) for step in steps]
    for parameter, value in overrides.items():
        overridden_step, name = _find_step_for_parameter(steps, parameters_by_step, parameter)
        overridden_step["settings"][name] = coerce_exponent_notation(value)
    for step, parameters in zip(steps, parameters_by_step, strict=True):
        _finalize_settings(step, parameters)
    if (
        math.prod(len(values) for step in steps for values in step["tune"].values())
        > MAX_CANDIDATE_COUNT
    ):
        raise InputError(
            f"its hyperparameter lists have more than {MAX_CANDIDATE_COUNT} combinations to tune. "
            "Shorten the lists."
        )

    estimators = [None if skip_import else build_probe_estimator(step) for step in steps]
    assign_input(steps, estimators, entry["input"])
    class_weighting = detect_class_weighting(steps[-1], estimators[-1])
    check_strategy_conflicts(entry, steps, class_weighting)
    if entry.get("strategy") == "class-weight":
        enable_class_weights(steps[-1], parameters_by_step[-1] or ())
        class_weighting = "fixed"
    for step, estimator in zip(steps, estimators, strict=True):
        if estimator is not None:
            check_weight_support(
                estimator,
                step["name"],
                has_sample_weights=has_sample_weights,
                balance_classes="balance_classes" in step,
            )

    definition = MethodSpec(steps=steps, cutoff=entry["cutoff"], inner_folds=entry["inner_folds"])
    if entry.get("strategy") == "threshold":
        definition["cutoff"] = "tuned"
    if class_weighting:
        definition["class_weights"] = class_weighting
    # Only a fit that depends on the metric names it, so that rescoring can reuse all others.
    metric = entry.get("tune_by", metric)
    if any(step["tune"] for step in steps):
        definition["tune_by"] = metric
    elif definition["cutoff"] == "tuned":
        definition["tune_by"] = get_threshold_spec(metric)
    if entry["calibration"] == "platt":
        definition["calibration"] = "platt"
    return definition


def to_method_entry(definition: MethodSpec) -> Config:
    """Return a config entry that `resolve_method` maps to the same steps and settings."""
    steps = []
    for step in definition["steps"]:
        fixed_settings = {name: [value] for name, value in step["settings"].items()}
        steps.append({step["kind"]: {**fixed_settings, **step["tune"], "name": step["name"]}})
    inner_folds = {"inner_folds": definition["inner_folds"]} if "inner_folds" in definition else {}
    calibration = {"calibration": "platt"} if "calibration" in definition else {}
    inputs = [step["input"] for step in definition["steps"] if "input" in step]
    strategy = {"strategy": "class-weight"} if "balance_classes" in definition["steps"][-1] else {}
    return {
        "steps": steps,
        "cutoff": definition["cutoff"],
        "input": inputs[0] if inputs else "array",
        **strategy,
        **inner_folds,
        **calibration,
    }


def list_step_names(entry: Config) -> list[str]:
    return [
        step if isinstance(step, str) else step["name"] for _, step in _list_step_entries(entry)
    ]


def list_step_targets(entry: Config) -> list[str]:
    """Return the import paths and file.py:Name targets of the method, those of presets included."""
    targets = (
        getattr(get_builtin_steps().get(name), "import_path", name)
        for name in list_step_names(entry)
    )
    return [target for target in targets if "." in target]


def _list_step_entries(entry: Config) -> list[tuple[StepKind | None, str | Config]]:
    """Return (kind, step entry) pairs in order. The kind is None unless `entry` specifies it."""
    step_entries = _list_declared_steps(entry)
    if (sampler := get_strategy_sampler(entry)) is not None:
        is_after_reducers = entry.get("reduce_first")
        index = sum(kind != "classify" for kind, _ in step_entries) if is_after_reducers else 0
        step_entries.insert(index, ("resample", sampler))
    return step_entries


def _list_declared_steps(entry: Config) -> list[tuple[StepKind | None, str | Config]]:
    if "steps" in entry:
        if conflicting_keys := [key for key in _SHORTHAND_KEYS if key in entry]:
            raise InputError(
                f"it has both 'steps' and '{conflicting_keys[0]}'. Put every step under 'steps'."
            )
        return [
            (None, step) if isinstance(step, str) or "name" in step else next(iter(step.items()))
            for step in entry["steps"]
        ]
    kinds: list[StepKind] = ["resample", "reduce", "classify"]
    if entry.get("reduce_first"):
        kinds = ["reduce", "resample", "classify"]
    step_entries: list[tuple[StepKind | None, str | Config]] = []
    for kind in kinds:
        steps = entry.get(kind, [])
        step_entries += [(kind, step) for step in (steps if isinstance(steps, list) else [steps])]
    return step_entries


def _build_step_spec(
    kind: StepKind | None,
    step_entry: str | Config,
    previous_steps: list[StepSpec],
    is_last: bool,
    skip_import: bool,
) -> StepSpec:
    settings = {"name": step_entry} if isinstance(step_entry, str) else dict(step_entry)
    name = settings.pop("name")
    settings = {key: coerce_exponent_notation(value) for key, value in settings.items()}
    builtin_steps = {
        key: step for key, step in get_builtin_steps().items() if kind in (None, step.kind)
    }
    if name.endswith(".py"):
        raise InputError(f"specify which class or function of {name} to use, as {name}:Name.")
    if (file := get_user_file(name)) and not file.is_file():
        raise make_unknown_name_error("file", file, file.parent.glob("*.py"))

    builtin_step = builtin_steps.get(name)
    step_class: type[Step]
    if isinstance(builtin_step, Preset):
        step_class, target = ADAPTERS_BY_KIND[builtin_step.kind], builtin_step.import_path
        settings = builtin_step.defaults | settings
    elif builtin_step is not None:
        step_class, target = builtin_step, None
    elif "." in name:
        step_class = ADAPTERS_BY_KIND[kind or _infer_step_kind(name, is_last, skip_import)]
        target = name
    else:
        raise make_unknown_name_error(_NOUN_BY_KIND[kind], name, builtin_steps)
    return StepSpec(
        kind=step_class.kind,
        name=name,
        position=sum(step["kind"] == step_class.kind for step in previous_steps),
        code=f"{step_class.__module__}:{step_class.__name__}",
        target=target,
        settings=settings,
        tune={},
    )


def _infer_step_kind(target: str, is_last: bool, skip_import: bool) -> StepKind:
    """Infer the kind of a class from its methods, and of any other target from its position."""
    if not skip_import and inspect.isclass(target_class := import_target(target)):
        if hasattr(target_class, "fit_resample"):
            return "resample"
        is_classifier = is_last and (
            hasattr(target_class, "predict") or hasattr(target_class, "decision_function")
        )
        return "reduce" if hasattr(target_class, "transform") and not is_classifier else "classify"
    return "classify" if is_last else "resample"


def _check_step_order(steps: list[StepSpec]) -> None:
    *preprocessing_steps, classifier = steps
    for step in preprocessing_steps:
        if step["kind"] == "classify":
            raise InputError(f"{step['name']} is a classifier, so it must be the last step.")
        if step["kind"] == "resample" and resolve_name(classifier["code"]).handles_imbalance:
            raise InputError(
                f"{classifier['name']} selects its own imbalance strategy. Remove 'resample'."
            )


def _get_accepted_parameters(step: StepSpec, skip_import: bool) -> AcceptedParameters:
    if (target := step["target"]) is None:
        return dict.fromkeys(inspect.signature(resolve_name(step["code"])).parameters, False)
    if skip_import:
        return None
    required_method = _REQUIRED_METHOD_BY_KIND[step["kind"]]
    if inspect.isclass(target_class := import_target(target)) and not hasattr(
        target_class, required_method
    ):
        raise InputError(
            f"{step['name']} has no {required_method} method, so it cannot {step['kind']}."
        )
    parameters = (
        get_target_parameters(target)[2:]
        if is_data_function(target)
        else get_target_parameters(target)
    )
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    named_parameters = [
        parameter for parameter in parameters if parameter.kind is not parameter.VAR_POSITIONAL
    ]
    return {
        parameter.name: parameter.default is parameter.empty
        and parameter.name not in INJECTED_PARAMETERS
        for parameter in named_parameters
    }


def _find_step_for_parameter(
    steps: list[StepSpec], parameters_by_step: list[AcceptedParameters], parameter: str
) -> tuple[StepSpec, str]:
    """Resolve `name`, `kind.name` or `step.name` to the step that accepts it, and `name`."""
    prefix, _, name = parameter.rpartition(".")
    candidates = [
        (step, parameters)
        for step, parameters in zip(steps, parameters_by_step, strict=True)
        if prefix in ("", step["kind"], step["name"])
    ]
    matches = [step for step, parameters in candidates if name in (parameters or step["settings"])]
    matches = matches or [step for step, parameters in candidates if parameters is None]
    if not matches:
        raise make_unknown_name_error(
            "parameter",
            parameter,
            (name for parameters in parameters_by_step for name in parameters or ()),
        )
    if len(matches) > 1:
        raise InputError(
            f"parameter '{name}' is ambiguous: more than one step accepts it. "
            f"Prefix it with a step, as in {matches[0]['name']}.{name}."
        )
    return matches[0], name


def _finalize_settings(step: StepSpec, parameters: AcceptedParameters) -> None:
    """Validate `step["settings"]`, move lists to `step["tune"]`, and add a built-in's defaults."""
    settings = step["settings"]
    for name in sorted(settings):
        if parameters is not None and name not in parameters:
            raise make_unknown_name_error("parameter", name, parameters, step["name"])
        if settings[name] == []:
            raise InputError(f"{step['name']}: '{name}' is an empty list. Give at least one value.")
        if isinstance(settings[name], list) and len(settings[name]) > 1:
            step["tune"][name] = settings.pop(name)
        elif isinstance(settings[name], list):
            settings[name] = settings[name][0]
    for name, is_required in (parameters or {}).items():
        if is_required and name not in settings and name not in step["tune"]:
            raise InputError(f"{step['name']} needs a value for '{name}'.")
    if step["target"] is None:
        step_class = resolve_name(step["code"])
        candidates = [{name: value} for name, values in step["tune"].items() for value in values]
        for candidate in ({}, *candidates):
            validate_params(step_class(**settings, **candidate))
        all_settings = asdict(step_class(**settings))
        step["settings"] = {
            name: all_settings[name] for name in all_settings if name not in step["tune"]
        }
