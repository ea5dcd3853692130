"""Detect the CPU that kernels are compiled for."""

import os
from typing import NamedTuple

import llvmlite.binding as llvm


class TargetCpu(NamedTuple):
    name: str
    features: str
    vector_bytes: int


def get_target_cpu() -> TargetCpu:
    """Return the host CPU, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES overrides it.

    SKEWBENCH_VECTOR_BYTES overrides the vector width. Both 64 and 256 run on any CPU.
    """
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())
    # Four accumulator vectors and their operands must fit in the register file.
    default_vector_bytes = 256 if "+avx512f" in features else 64
    return TargetCpu(
        name, features, int(os.environ.get("SKEWBENCH_VECTOR_BYTES", default_vector_bytes))
    )
