"""Store an estimator with skops, which records type names and state, but no code."""

import io
import json
import pickle
import sys
import zipfile
from collections.abc import Collection
from importlib import import_module
from typing import Any

import numpy as np

from skewbench.pipeline.safe_types import is_in_packages, is_safe_type
from skewbench.third_party.targets import USER_MODULE_PREFIX


def dump_skops(estimator: Any) -> bytes | None:
    """Return the skops archive, or None if a new process could not load `estimator` from one."""
    import skops.io

    try:
        try:
            archive = skops.io.dumps(estimator)
        except TypeError:
            archive = skops.io.dumps(_copy_without_pandas_indexes(estimator))
        if not all(_is_importable(module) for module, _ in _list_types(archive)):
            return None
        load_skops(archive)
    except Exception:  # skops raises many exception types for objects that it does not support.
        return None
    return archive


def find_untrusted_types(archive: bytes, trusted: Collection[str]) -> set[str]:
    """Return the types in `archive` that are neither safe nor within a name in `trusted`."""
    skops_io = _import_skops()

    def select_untrusted(type_names: Collection[str]) -> set[str]:
        return {
            name for name in type_names if not (is_in_packages(name, trusted) or is_safe_type(name))
        }

    # skops imports the modules that a file names even to list its types. All modules that it
    # trusts are imported by now, so types from any other module are checked first.
    unloaded_types = [
        f"{module}.{name}" for module, name in _list_types(archive) if module not in sys.modules
    ]
    return select_untrusted(unloaded_types) or select_untrusted(
        skops_io.get_untrusted_types(data=archive)
    )


def load_skops(archive: bytes) -> Any:
    """Construct every type in `archive`. Check them with `find_untrusted_types` first."""
    skops_io = _import_skops()
    return skops_io.loads(archive, trusted=skops_io.get_untrusted_types(data=archive))


def _import_skops() -> Any:
    # Files saved with scikit-learn 1.8 refer to this module as `_loss`, which 1.9 has dropped.
    sys.modules.setdefault("_loss", import_module("sklearn._loss._loss"))
    return import_module("skops.io")


def _list_types(archive: bytes) -> set[tuple[str, str]]:
    """Return the module and the name of each type in `archive`, without importing any."""
    types = set()

    def visit_node(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(module := node.get("__module__"), str):
            types.add((module, str(node.get("__class__"))))
        return node

    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        json.loads(files.read("schema.json"), object_hook=visit_node)
    return types


def _is_importable(module_name: str) -> bool:
    """Return False for a notebook, a user's file and the modules beside that file."""
    return module_name in sys.modules and not module_name.startswith(
        ("__main__", USER_MODULE_PREFIX)
    )


def _copy_without_pandas_indexes(estimator: Any) -> Any:
    """Replace each `Index`, as in the columns of a ColumnTransformer, with an array."""
    import pandas as pd

    class IndexPickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, pd.Index):
                return np.asarray, (value.to_numpy(),)
            return NotImplemented

    IndexPickler(buffer := io.BytesIO()).dump(estimator)
    return pickle.loads(buffer.getvalue())
