"""Time one study through `skewbench.compare` and through `snakemake`, each in a new directory.

Usage: python benchmarks/compare_overhead.py [ROUND_COUNT]
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from statsmodels.datasets import randhie

import skewbench
from skewbench.execution.snakemake_process import run_snakemake


def measure_round(directory: Path) -> str:
    visits, workflow_seconds = randhie.load_pandas().data, []

    def time_workflow(*arguments, **options):
        shutil.copytree(directory / "python", directory / "command")
        start_time = time.perf_counter()
        result = run_snakemake(*arguments, **options)
        workflow_seconds.append(time.perf_counter() - start_time)
        return result

    # The first round includes the import of the API.
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    with patch("skewbench.api.runner.run_snakemake", time_workflow):
        skewbench.compare(
            visits.drop(columns="mdvis"),
            visits["mdvis"] >= 10,
            methods=["logistic"],
            repeats=1,
            folds=3,
            intervals=False,
            output_directory=directory / "python",
            n_jobs=2,
            progress=False,
        )
    cpu_seconds = time.process_time() - start_cpu_time
    compare_seconds, start_time = time.perf_counter() - start_time, time.perf_counter()
    command = [Path(sys.executable).with_name("snakemake"), "--cores", "2"]
    subprocess.run(command, cwd=directory / "command", check=True, capture_output=True)
    return (
        f"snakemake {time.perf_counter() - start_time:.2f} s, compare {compare_seconds:.2f} s, "
        f"of which {compare_seconds - workflow_seconds[0]:.2f} s outside the workflow "
        f"({cpu_seconds:.2f} s of CPU time in the caller)"
    )


if __name__ == "__main__":
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        with TemporaryDirectory() as temporary_path:
            print(measure_round(Path(temporary_path)), flush=True)
