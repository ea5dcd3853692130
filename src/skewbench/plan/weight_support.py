"""Refuse, before any fit, what cannot use a dataset's sample weights."""

from skewbench.config.schema import Config
from skewbench.pipeline.registry import get_step_classes
from skewbench.pipeline.specs import MethodSpec, needs_rmsep_selection, with_hyperparameters
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option

_UNWEIGHTED_STUDY_OUTPUTS = {
    "variables": "feature importances and odds ratios",
    "rmsep": "RMSEP curves",
}


def check_study_supports_weights(entry: Config) -> None:
    for key, output in _UNWEIGHTED_STUDY_OUTPUTS.items():
        if entry.get(key):
            raise InputError(
                f"`{key}: true` cannot be used with {format_option('weight')}, since {output} "
                "would be unweighted. Remove one of the two."
            )


def check_method_supports_weights(definition: MethodSpec) -> None:
    """Check the steps that skewbench implements. The adapters check third-party estimators."""
    for step in definition["steps"]:
        if step["target"] is not None:
            continue
        if not get_step_classes()[step["name"]].supports_weights:
            raise InputError(
                f"step '{step['name']}' cannot take sample weights. Remove the method from the "
                f"study, or remove {format_option('weight')}."
            )
        candidates = [
            with_hyperparameters(step, {"components": value})
            for value in step["tune"].get("components", [])
        ]
        if any(map(needs_rmsep_selection, candidates or [step])):
            raise InputError(
                f"step '{step['name']}' cannot take sample weights with `components: rmsep`. Give "
                "a number, or a list of numbers to tune."
            )
