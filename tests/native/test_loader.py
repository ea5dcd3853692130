import os
import pwd
import subprocess
import sys

import pytest
from project import REPOSITORY_ROOT

from skewbench.native.cpu import get_target_cpu
from skewbench.utils.files import get_user_cache_directory

KERNEL_SOURCE = """
from numba import cfunc, types

@cfunc(types.float64(types.CPointer(types.float64), types.int64), error_model="numpy")
def sum_values(values, n):
    result = 0.0
    for i in range(n):
        result += values[i]
    return result
"""
CALLER_SOURCE = """
import ctypes, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from skewbench.native.loader import load_kernels

loaded = list(ThreadPoolExecutor(4).map(load_kernels, ["toy_kernels"] * 4))
assert all(other is loaded[0] for other in loaded)
for invalid_array in np.ones(4, np.float32), np.ones(8)[::2]:
    try:
        loaded[0].sum_values(invalid_array, 4)
        sys.exit("An array with an invalid dtype or layout was accepted.")
    except ctypes.ArgumentError:
        pass
print(loaded[0].sum_values(np.arange(4.0), 4), "compiled" if "numba" in sys.modules else "loaded")
"""


@pytest.fixture
def start_process(tmp_path):
    (tmp_path / "toy_kernels.py").write_text(KERNEL_SOURCE)
    return lambda: subprocess.Popen(
        [sys.executable, "-B", "-c", CALLER_SOURCE],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
        stdout=subprocess.PIPE,
        text=True,
    )


def wait_for_output(process):
    stdout, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    return stdout.strip()


def test_concurrent_compilation_writes_one_valid_cache_file(start_process, tmp_path):
    processes = [start_process() for _ in range(3)]
    assert [wait_for_output(process).split()[0] for process in processes] == ["6.0"] * 3
    assert len(list((tmp_path / "cache/skewbench").iterdir())) == 1
    assert wait_for_output(start_process()) == "6.0 loaded"


def test_corrupt_cache_file_is_replaced(start_process, tmp_path):
    wait_for_output(start_process())
    (cache_file,) = (tmp_path / "cache/skewbench").iterdir()
    original = cache_file.read_bytes()
    middle = len(original) // 2
    for corrupted in (
        original[:middle],
        original[:middle] + bytes([original[middle] ^ 1]) + original[middle + 1 :],
    ):
        cache_file.write_bytes(corrupted)
        assert wait_for_output(start_process()) == "6.0 compiled"
    assert wait_for_output(start_process()) == "6.0 loaded"


def test_edited_kernel_is_recompiled(start_process, tmp_path):
    wait_for_output(start_process())
    (tmp_path / "toy_kernels.py").write_text(KERNEL_SOURCE.replace("+=", "-="))
    assert wait_for_output(start_process()) == "-6.0 compiled"


def test_kernel_is_compiled_when_cache_is_unwritable(start_process, tmp_path):
    (tmp_path / "cache").write_text("A file at the directory's path blocks writes, even by root.")
    assert wait_for_output(start_process()) == "6.0 compiled"


def test_cache_directory_is_none_without_home_directory(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert get_user_cache_directory() is None


def test_kernel_tests_pass_with_other_vector_width():
    """The rest of the suite uses this CPU's default vector width."""
    other_width = {64: "256", 256: "64"}[get_target_cpu().vector_bytes]
    test_files = [f"classify/test_svm{suffix}.py" for suffix in ("", "_solver", "_kernels")]
    test_files.append("resample/test_neighbors.py")
    completed = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *test_files],
        cwd=REPOSITORY_ROOT / "tests",
        env=os.environ | {"SKEWBENCH_VECTOR_BYTES": other_width},
        capture_output=True,
        text=True,
    )
    assert completed.returncode == 0, completed.stdout[-3000:]
