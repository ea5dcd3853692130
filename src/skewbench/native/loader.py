"""Call Numba kernels without importing Numba.

Importing Numba and loading a cached function costs five times as much as most jobs' work. So
a kernel module is compiled once per source, Numba version and CPU, and later processes
load its machine code with llvmlite alone.

A kernel module exports `numba.cfunc` functions over scalars and pointers. They must not
allocate, raise or call Python: compile them with `error_model="numpy"`.
"""

import ctypes
import importlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from skewbench import artifact
from skewbench.native.cpu import get_target_cpu
from skewbench.utils.code_hash import (
    compute_code_hash,
    find_module_dependencies,
    find_transitive_imports,
)
from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import get_user_cache_directory

_SCALAR_CTYPES = {"int64": ctypes.c_int64, "float64": ctypes.c_double, "none": None}
_LOAD_LOCK = threading.Lock()


def load_kernels(module_name: str) -> SimpleNamespace:
    """Load the exported functions of a kernel module, compiling it on a cache miss.

    Parameters
    ----------
    module_name : str
        Dotted name of the kernel module.

    Returns
    -------
    SimpleNamespace
        One callable per exported function. Pointer arguments take C-contiguous arrays.
    """
    # A second copy, loaded by a racing thread, would be freed while its code was running.
    with _LOAD_LOCK:
        return _load_kernels_cached(module_name)


@cache
def _load_kernels_cached(module_name: str) -> SimpleNamespace:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    header, arrays = _load_or_compile_object_code(module_name)
    abort_address = ctypes.cast(ctypes.CDLL(None).abort, ctypes.c_void_p).value
    for symbol in header["unreachable"]:
        llvm.add_symbol(symbol, abort_address)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _create_target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(arrays["code"].tobytes()))
    engine.finalize_object()
    functions = {
        name: _bind_function(engine.get_function_address(symbol), return_type, argument_types)
        for name, (symbol, return_type, argument_types) in header["exports"].items()
    }
    return SimpleNamespace(_engine=engine, **functions)


def _load_or_compile_object_code(module_name: str) -> tuple[artifact.Header, artifact.Arrays]:
    """Cache object code in the user cache directory, as the installation may be read-only."""
    if (cache_directory := get_user_cache_directory()) is None:
        return _compile_module(module_name)
    cache_key = compute_short_hash(
        compute_code_hash(
            find_module_dependencies(module_name)
            | find_transitive_imports(Path(__file__).resolve())
        ),
        get_target_cpu(),
    )
    path = cache_directory / "skewbench" / f"{module_name.rpartition('.')[2]}-{cache_key}.npz"
    with suppress(OSError, artifact.CorruptFileError):
        return artifact.load(path)
    header, arrays = _compile_module(module_name)
    with suppress(OSError):  # Without a writable cache, each process compiles the module.
        artifact.save(path, header, arrays)
    return header, arrays


def _create_target_machine() -> Any:
    name, features, _ = get_target_cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, jit=True)


def _compile_module(module_name: str) -> tuple[artifact.Header, artifact.Arrays]:
    from numba.core.ccallback import CFunc

    linked_module = llvm.parse_assembly("")
    exports = {}
    for name, function in vars(importlib.import_module(module_name)).items():
        if isinstance(function, CFunc):
            linked_module.link_in(llvm.parse_assembly(function.inspect_llvm()))
            signature = function._sig  # type: ignore[attr-defined]
            argument_types = [str(argument) for argument in signature.args]
            exports[name] = (function.native_name, str(signature.return_type), argument_types)
    # Numba's wrappers reference its runtime, but only on paths that raise exceptions.
    unreachable_symbols = []
    for function in linked_module.functions:
        if function.is_declaration and function.name.startswith(("numba_", "NRT_")):
            function.name = f"unreachable_{function.name}"
            unreachable_symbols.append(function.name)
    object_code = np.frombuffer(_create_target_machine().emit_object(linked_module), np.uint8)
    return {"exports": exports, "unreachable": unreachable_symbols}, {"code": object_code}


class _ArrayArgumentType:
    """A ctypes argument type that validates dtype and layout, so a mismatch cannot segfault.

    NumPy's `ndpointer` does the same in twice the time, which is measurable in small fits.
    """

    def __init__(self, dtype: str) -> None:
        self._dtype = np.dtype(dtype)

    def from_param(self, array: np.ndarray) -> ctypes.c_void_p:
        if array.dtype != self._dtype or not array.flags.c_contiguous:
            raise TypeError(
                f"Expected a C-contiguous array of {self._dtype}, got dtype={array.dtype} with "
                f"c_contiguous={array.flags.c_contiguous}."
            )
        return ctypes.c_void_p(array.ctypes.data)


def _bind_function(address: int, return_type: str, argument_types: list[str]) -> Callable[..., Any]:
    argument_ctypes = [
        _ArrayArgumentType(type_name[:-1]) if type_name.endswith("*") else _SCALAR_CTYPES[type_name]
        for type_name in argument_types
    ]
    return ctypes.CFUNCTYPE(_SCALAR_CTYPES[return_type], *argument_ctypes)(address)  # type: ignore[arg-type]
