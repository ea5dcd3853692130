"""Turn estimators, functions and classes into `file.py:name` targets in a study directory."""

import inspect
import keyword
import textwrap
from base64 import encodebytes
from typing import Any

from skewbench.api.pickling import pickle_object
from skewbench.third_party.pickled_objects import PYTHON_VERSION
from skewbench.third_party.targets import OBJECT_DIRECTORY
from skewbench.utils.errors import InputError
from skewbench.utils.file_names import compute_short_hash, make_slug

_MODULE_TEMPLATE = """\
# Written by skewbench.compare. Do not edit.
#
{description}

from typing import TYPE_CHECKING

from skewbench.third_party.pickled_objects import {loader}

if TYPE_CHECKING:  # The versions of these modules are part of the cache key.
{imports}

{name} = {loader}(
    {python_version!r},
    \"\"\"
{pickle_base64}
\"\"\",
)
"""


def is_estimator_instance(value: Any) -> bool:
    return not inspect.isclass(value) and any(
        hasattr(value, method) for method in ("fit", "fit_resample")
    )


def get_object_name(value: Any) -> str:
    """Return the name of a function or class, or of an instance's class, as an identifier."""
    value = getattr(value, "func", value) if not is_estimator_instance(value) else value
    name = getattr(value, "__name__", type(value).__name__)
    return name if name.isidentifier() and not keyword.iskeyword(name) else "custom"


def build_target_module(value: Any, argument: str) -> tuple[str, str]:
    """Return a target for `value`, and the source of the target's file.

    An estimator instance becomes a factory of unfitted copies. The file's name holds a hash of
    `value`. `argument` names `value` in error messages.
    """
    name, loader = get_object_name(value), "load_object"
    if is_estimator_instance(value):
        value, loader = _clone_estimator(value, argument), "load_estimator_factory"
    try:
        pickled = pickle_object(value)
    except Exception as error:  # An object's `__reduce__` can raise anything.
        raise InputError(
            f"{argument}: {name}, or a global variable that it uses, cannot be pickled: {error}."
        ) from error
    python_version = PYTHON_VERSION if pickled.has_bytecode else None
    modules = [
        module
        for module in pickled.modules
        if all(part.isidentifier() and not keyword.iskeyword(part) for part in module.split("."))
    ]
    description = repr(value) if loader == "load_estimator_factory" else name
    source = _MODULE_TEMPLATE.format(
        description="\n".join(f"# {line}" for line in description.splitlines()),
        loader=loader,
        imports=textwrap.indent("\n".join(f"import {m}" for m in modules) or "pass", "    "),
        name=name,
        python_version=python_version,
        pickle_base64=encodebytes(pickled.content).decode().strip(),
    )
    key = compute_short_hash(name, pickled.content_hash, python_version)
    return f"{OBJECT_DIRECTORY}/{make_slug(name)}_{key}.py:{name}", source


def _clone_estimator(estimator: Any, argument: str) -> Any:
    """Return an unfitted copy, since a fitted state may have been learned from test rows."""
    from sklearn.base import clone

    try:
        return clone(estimator)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{argument}: {type(estimator).__name__} cannot be cloned ({error}). Derive it from "
            "sklearn.base.BaseEstimator, or pass its class or a function that creates it."
        ) from error
