"""Store with cloudpickle an estimator that skops cannot store, including the user's code.

Unpickling can run arbitrary code, so it always needs a name in `trusted` that is not a package's:
a .py file, `__main__` for a notebook or script, or `pickle`.
"""

import io
import pickle
import sys
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType
from typing import Any

from skewbench.third_party.targets import USER_MODULE_PREFIX
from skewbench.utils.errors import InputError

_GENERIC_SOURCE = "pickle"
_PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def dump_pickle(estimator: Any) -> tuple[bytes, dict[str, Any]]:
    """Return the pickle, and its description: the `sources` of its code and its `python`."""
    import cloudpickle

    sources: set[str | None] = set()

    class SourceRecordingPickler(cloudpickle.Pickler):
        has_bytecode = False

        def reducer_override(self, value: Any) -> Any:
            reduced = super().reducer_override(value)
            if reduced is not NotImplemented:  # A class or function that is pickled by value.
                sources.add(_get_source_name(value))
                self.has_bytecode |= isinstance(value, FunctionType)
            return reduced

    pickler = SourceRecordingPickler(buffer := io.BytesIO())
    with ExitStack() as stack:
        # No other process can import a user's file under the module name that it has here.
        registered_names = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name.startswith(USER_MODULE_PREFIX) and name not in registered_names:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            pickler.dump(estimator)
        except Exception as error:  # `__getstate__` and `__reduce__` may raise anything.
            raise InputError(
                f"The model cannot be saved: pickling its {type(estimator).__name__} raised "
                f"{type(error).__name__}: {error}. Leave that object out in `__getstate__`."
            ) from error
    return buffer.getvalue(), {
        "sources": sorted(filter(None, sources)) or [_GENERIC_SOURCE],
        "python": _PYTHON_VERSION if pickler.has_bytecode else None,
    }


def find_untrusted_sources(description: Mapping[str, Any], trusted: Collection[str]) -> set[str]:
    """Return the pickle's sources that `trusted` lacks. A file matches in any directory."""
    sources = {
        source if source == "__main__" or source.endswith(".py") else _GENERIC_SOURCE
        for source in description.get("sources") or [_GENERIC_SOURCE]
    }
    trusted_names = {Path(name).name for name in trusted}
    return {source for source in sources if Path(source).name not in trusted_names}


def load_pickle(pickled: bytes, description: Mapping[str, Any]) -> Any:
    if (version := description.get("python")) not in (None, _PYTHON_VERSION):
        raise InputError(
            f"The model holds bytecode for Python {version}, and this is Python "
            f"{_PYTHON_VERSION}. Load it with Python {version}, or fit it again."
        )
    try:
        return pickle.loads(pickled)
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Unpickling the model raised {type(error).__name__}: {error}") from error


def _get_source_name(definition: type | FunctionType) -> str | None:
    """Return the user's file that defines a class or function, `__main__`, or else None."""
    module_name = definition.__module__ or ""
    if module_name == "__main__":
        return module_name
    module = sys.modules.get(module_name)
    if module and not module_name.startswith(USER_MODULE_PREFIX):
        return None
    namespace = vars(module) if module else getattr(definition, "__globals__", {})
    if not (file := namespace.get("__file__")):
        return None
    return "/".join(Path(file).parts[-2:])  # As in methods/mine.py, without the private part.
