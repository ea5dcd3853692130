"""Detect the CPU cores that a cluster scheduler has allocated."""

import os

# Set by Slurm, SGE, PBS Professional and Torque, respectively.
_CORE_COUNT_VARIABLES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NP")


def get_allocated_core_count() -> int | None:
    """Return the core count of the current scheduler job, or None outside such a job."""
    values = (os.environ.get(name, "") for name in _CORE_COUNT_VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), None)
