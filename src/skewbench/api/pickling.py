"""Pickle an object for the workflow's jobs, and hash it independently of the session."""

import io
import pickle
import subprocess
import sys
from contextlib import ExitStack
from dis import get_instructions
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

_PROTOCOL = 4
# The real name contains the kernel's process ID or the cell number.
_CODE_FILE_NAME = "<notebook>"
# These depend on the position in the notebook or on what has run so far, and not on behavior.
_UNHASHED_ATTRIBUTES = ("__doc__", "__firstlineno__", "__slotnames__", "_cloudpickle_submodules")
_PRINT_ORIGIN_SCRIPT = (
    "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]).origin)"
)


class PickledObject(NamedTuple):
    content: bytes
    content_hash: str
    """Equal for equal objects, across processes and wherever their code was defined."""
    modules: list[str]
    """The modules that the object refers to by name."""
    has_bytecode: bool


def pickle_object(value: Any) -> PickledObject:
    """Pickle `value`, with the code and globals of whatever a job could not import."""
    with ExitStack() as cleanup:
        pickler = _JobPickler(content := io.BytesIO(), cleanup)
        pickler.dump(value)
        content_hash = _compute_hash(value, _JobPickler(io.BytesIO(), cleanup))
    return PickledObject(
        content.getvalue(), content_hash, sorted(pickler.modules), pickler.has_bytecode
    )


def find_import_path(value: Any) -> str | None:
    """Return the import path of a class or function, or None if jobs could not import it."""
    module = getattr(value, "__module__", None)
    if not isinstance(value, type | FunctionType) or module in (None, "__main__"):
        return None
    is_exported = getattr(sys.modules.get(str(module)), value.__name__, None) is value
    if not (is_exported and _is_importable_in_jobs(str(module).partition(".")[0])):
        return None
    while (parent := str(module).rpartition(".")[0]) and vars(sys.modules[parent]).get(
        value.__name__
    ) is value:
        module = parent
    return f"{module}.{value.__name__}"


class _JobPickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, cleanup: ExitStack) -> None:
        super().__init__(file, _PROTOCOL)
        self.modules: set[str] = set()
        self.has_bytecode = False
        self._cleanup = cleanup

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.has_bytecode = True
            for module in _list_imported_modules(value):
                if not _is_importable_in_jobs(module.partition(".")[0]):
                    raise pickle.PicklingError(
                        f"{value.co_name} imports {module}, which is not installed. Move that "
                        "import out of the function"
                    )
                self.modules.add(module)
            return self.dispatch_table[CodeType](value.replace(co_filename=_CODE_FILE_NAME))
        if isinstance(value, ModuleType):
            self._register_module(value.__name__)
        elif isinstance(value, type | FunctionType):
            self._register_module(value.__module__)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented:
            return reduced
        constructor, arguments, *state = reduced
        if isinstance(value, FunctionType):
            arguments[1].pop("__file__", None)  # Restored if the function uses it.
        elif isinstance(value, type) and state:
            # Remove cloudpickle's random class ID. With it, unpickling in this process would also
            # overwrite the attributes of the original class.
            arguments = (*arguments[:-2], None, arguments[-1])
        return constructor, arguments, *state

    def _register_module(self, module: str | None) -> None:
        """Record `module` as a dependency, or have its definitions pickled by value."""
        package = (module or "").partition(".")[0]
        if not module or package == "__main__" or package not in sys.modules:
            return
        if _is_importable_in_jobs(package):
            self.modules.add(module)
        elif package not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[package])
            self._cleanup.callback(cloudpickle.unregister_pickle_by_value, sys.modules[package])


class _CanonicalPickler(pickle._Pickler):
    """Writes equal bytes for equal objects. The output is only hashed, never loaded.

    Unlike the C implementation, this base class lets subclasses handle sets and the memo.
    """

    def __init__(self, file: io.BytesIO, job_pickler: _JobPickler) -> None:
        super().__init__(file, _PROTOCOL)
        self.dispatch_table = job_pickler.dispatch_table
        self._job_pickler = job_pickler

    def memoize(self, value: Any) -> None:
        # Whether equal constants are one object depends on interning.
        if type(value) not in (str, bytes, tuple, frozenset):
            super().memoize(value)  # type: ignore[misc]

    def save_global(self, value: Any, name: str | None = None) -> None:
        if getattr(value, "__module__", None) == "__main__":
            raise pickle.PicklingError(
                f"{name or value} is pickled by name, so jobs could not import it. If it has a "
                "decorator such as functools.cache, remove that"
            )
        super().save_global(value, name)  # type: ignore[misc]

    def reducer_override(self, value: Any) -> Any:
        if type(value) in (set, frozenset):  # Their order depends on PYTHONHASHSEED.
            items = sorted(value, key=lambda item: _compute_hash(item, self._job_pickler))
            return type(value), (items,)
        if isinstance(value, CodeType):
            value = value.replace(co_firstlineno=1, co_linetable=b"")
        reduced = self._job_pickler.reducer_override(value)
        if reduced is NotImplemented or len(reduced) == 2:
            return reduced
        constructor, arguments, state, *_ = reduced
        attributes = [
            {
                name: attribute
                for name, attribute in namespace.items()
                # Reading a class's `__annotations__` creates an empty one.
                if name not in _UNHASHED_ATTRIBUTES and (name != "__annotations__" or attribute)
            }
            for namespace in state
        ]
        return constructor, arguments, attributes


def _compute_hash(value: Any, job_pickler: _JobPickler) -> str:
    _CanonicalPickler(content := io.BytesIO(), job_pickler).dump(value)
    return sha256(content.getbuffer()).hexdigest()


def _list_imported_modules(code: CodeType) -> list[str]:
    instructions = get_instructions(code)
    return [item.argval for item in instructions if item.opname == "IMPORT_NAME" and item.argval]


def _is_importable_in_jobs(package: str) -> bool:
    """Return False for a module that only this session's `sys.path` finds, as beside a notebook."""
    if package in sys.stdlib_module_names or package == "skewbench":
        return True
    if package not in sys.modules:
        return True  # If a function imports it and it is missing, that method's job reports it.
    origin = getattr(getattr(sys.modules[package], "__spec__", None), "origin", None)
    if origin and {"site-packages", "dist-packages"} & set(Path(origin).parts):
        return True
    return _find_origin_in_new_process(package) == str(origin)


@cache
def _find_origin_in_new_process(package: str) -> str:
    command = [sys.executable, "-P", "-c", _PRINT_ORIGIN_SCRIPT, package]
    return subprocess.run(command, cwd="/", capture_output=True, text=True).stdout.strip()
