"""Compare methods for handling class imbalance.

Exported names are imported lazily, so that workflow jobs do not import scikit-learn.
"""

from importlib import import_module
from typing import Any

_ESTIMATOR_MODULES = {
    "resample": "skewbench.estimators.samplers",
    "reduce": "skewbench.estimators.reducers",
    "classify": "skewbench.estimators.classifiers",
}
_EXPORT_MODULES = {
    "compare": "skewbench.api.comparison",
    "load_study": "skewbench.api.study",
    "Study": "skewbench.api.study",
    "load_model": "skewbench.api.model",
    "Model": "skewbench.api.model",
    "InputError": "skewbench.utils.errors",
    "load_training_set": "skewbench.jobs.training_sets",
}


def get_snakefile() -> str:
    """Return the workflow's path, for `snakefile:` in a Snakemake `module` statement."""
    return str(import_module("skewbench.bundle").SNAKEFILE)


def _get_export_modules() -> dict[str, str]:
    """Map each exported name to the module that defines it."""
    steps = import_module("skewbench.pipeline.registry").get_step_classes().values()
    classes = {
        step.estimator_name: _ESTIMATOR_MODULES[step.kind] for step in steps if step.estimator_name
    }
    return classes | _EXPORT_MODULES


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _EXPORT_MODULES:
        return getattr(import_module(_EXPORT_MODULES[name]), name)
    # `from skewbench import artifact` calls this first, and must not import every step.
    if not name[0].isupper() or name not in _get_export_modules():
        raise AttributeError(f"module 'skewbench' has no attribute '{name}'")
    return getattr(import_module(_get_export_modules()[name]), name)


def __dir__() -> list[str]:
    return sorted([*_get_export_modules(), "get_snakefile"])
