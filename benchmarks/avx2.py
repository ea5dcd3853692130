"""Limit a benchmark and its child processes to AVX2 on a processor that supports more.

Intel's oneDAL, under scikit-learn-intelex, has no such setting. On an AMD processor it selects its
AVX2 code by itself. On Intel's it may keep AVX-512, which understates skewbench's speedup.
"""

import os
import sys

from threadpoolctl import threadpool_info

from skewbench.native.cpu import get_target_cpu

OPTION_HELP = "limit skewbench and the reference libraries to AVX2"
ENVIRONMENT_VARIABLES = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD",
}


def limit_to_avx2() -> None:
    """Re-execute this script if needed, since libraries read the variables at import time."""
    if not ENVIRONMENT_VARIABLES.items() <= os.environ.items():
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | ENVIRONMENT_VARIABLES
        )

    from numpy.lib.introspect import opt_func_info

    loops = [loop for function in opt_func_info().values() for loop in function.values()]
    numpy_targets = {loop["current"] for loop in loops}
    blas_targets = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    summary = (
        f"kernels {get_target_cpu().name}, NumPy {sorted(numpy_targets)}, "
        f"BLAS {sorted(blas_targets)}"
    )
    if blas_targets != {"Haswell"} or any("V4" in name or "512" in name for name in numpy_targets):
        sys.exit(f"Could not limit all libraries to AVX2: {summary}")
    print(f"Limited to AVX2: {summary}\n", flush=True)
