"""Building blocks for Numba kernels, and a loader that caches their machine code."""
