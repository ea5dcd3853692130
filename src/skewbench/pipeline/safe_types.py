"""Decide which types a model file may construct without the user's consent.

skops can call every type and function that it is told to trust, with arguments from the file. So
nothing here may import by name, evaluate text, unpickle or write files.
"""

import inspect
from collections.abc import Iterable
from dataclasses import is_dataclass
from importlib import import_module

_CLASS_PACKAGES = (
    "sklearn",
    "imblearn",
    "_loss",  # scikit-learn 1.8's name for sklearn._loss._loss.
    "skewbench.estimators",
    "skewbench.classify",
    "skewbench.reduce",
    "skewbench.resample",
    "skewbench.third_party.rusboost",
)
# A class of those packages is safe if it derives from one of these: estimators, and what fitted
# estimators hold. Others are not: imblearn.LazyLoader, for one, imports any module by name.
_BASE_CLASS_NAMES = {
    "BaseEstimator",
    "BaseCrossValidator",
    "BaseLink",
    "BaseLoss",
    "BaseOptimizer",
    "BaseShuffleSplit",
    "BinaryTree64",
    "CyHalfMultinomialLoss",
    "CyLossFunction",
    "DistanceMetric",
    "Interval",
    "Kernel",
    "Tree",
    "TreePredictor",
    "_BaseScorer",
    "_CalibratedClassifier",
    "_MultimetricScorer",
    "_PassthroughScorer",
    "_RepeatedSplits",
    "make_column_selector",
}
# The functions of these packages are passed as `score_func`, `scoring`, `metric` or `func`.
_FUNCTION_PACKAGES = (
    "sklearn.feature_selection",
    "sklearn.metrics",
    "sklearn.preprocessing",
    "imblearn.metrics",
)
# These subpackages download, write files, wrap arbitrary callables or act when imported.
_EXCLUDED_SUBPACKAGES = {
    "__check_build",
    "__main__",
    "_build_utils",
    "callback",
    "conftest",
    "datasets",
    "experimental",
    "externals",
    "keras",
    "tensorflow",
    "tests",
    "utils",
}
_OTHER_TYPES = {
    # The state of each booster is a model in the library's own format.
    "catboost.core.CatBoostClassifier",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
    "builtins.object",
    "collections.OrderedDict",
    "functools.partial",  # The function that it wraps is checked separately.
    "numpy.dtype",
    "numpy.mean",
    "numpy.median",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.sparse._csc.csc_matrix",
    "scipy.sparse._csr.csr_matrix",
    "skewbench.data.scaling.Scaling",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
}


def is_safe_type(type_name: str) -> bool:
    """Return whether `type_name`, a "module.name", is safe. Only listed packages are imported."""
    if type_name in _OTHER_TYPES:
        return True
    module_name, _, name = type_name.rpartition(".")
    if not _is_allowed_module(module_name, _CLASS_PACKAGES):
        return False
    try:
        value = getattr(import_module(module_name), name)
    except (ImportError, AttributeError):
        return False
    # A module's attributes include what it imports, so check where the value is defined.
    defining_module = getattr(value, "__module__", None) or ""
    if inspect.isclass(value):
        return _is_allowed_module(defining_module, _CLASS_PACKAGES) and (
            any(base.__name__ in _BASE_CLASS_NAMES for base in value.__mro__)
            or (defining_module.startswith("skewbench.") and is_dataclass(value))
        )
    return (
        inspect.isfunction(value)
        and not name.startswith("_")
        and _is_allowed_module(defining_module, _FUNCTION_PACKAGES)
    )


def is_in_packages(name: str, packages: Iterable[str]) -> bool:
    """Return whether the dotted `name` is one of `packages` or lies within one."""
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def _is_allowed_module(module_name: str, packages: Iterable[str]) -> bool:
    return is_in_packages(module_name, packages) and _EXCLUDED_SUBPACKAGES.isdisjoint(
        module_name.split(".")
    )
