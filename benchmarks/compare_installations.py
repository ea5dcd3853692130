"""Compare this installation with another on both paper studies and on a 100 x 100 dry run.

The two run sequentially, with cold caches. CPU seconds include all child processes, and vary less
than wall seconds on a busy machine.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from planning_time import write_config, write_datasets
from timing import CONFIG_PATH

from skewbench.bundle import BUNDLE_ROOT


def prepare_study(task: str, directory: Path, bin_directory: Path) -> list[str]:
    """Create the study directory, and return Snakemake's arguments."""
    subprocess.run(
        [bin_directory / "skewbench", "init", directory], check=True, capture_output=True
    )
    if task == "papers":
        shutil.copy(BUNDLE_ROOT / CONFIG_PATH, directory / CONFIG_PATH)
        return []
    write_datasets(directory, 100)
    write_config(directory, 100)
    return ["--dry-run"]


def measure_task(task: str, directory: Path, bin_directory: Path) -> tuple[float, float]:
    """Return the wall seconds and the CPU seconds."""
    command = [
        str(bin_directory / "snakemake"),
        "--cores",
        "2",
        *prepare_study(task, directory, bin_directory),
    ]
    environment = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
    start_time = time.perf_counter()
    with (directory / "output.txt").open("w") as output:
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((directory / "output.txt").read_text()[-2000:])
    return time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the bin directory of another skewbench install")
    parser.add_argument("--tasks", nargs="+", choices=["dry-run", "papers"])
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--together", action="store_true", help="run both at once, sharing any load"
    )
    args = parser.parse_args()
    installations = {"other": args.other.absolute(), "this": Path(sys.executable).parent}
    for task in (args.tasks or ["dry-run", "papers"]) * args.rounds:
        with TemporaryDirectory() as root, ThreadPoolExecutor(2 if args.together else 1) as pool:
            futures = {
                name: pool.submit(measure_task, task, Path(root, name), bin_directory)
                for name, bin_directory in installations.items()
            }
            for name, future in futures.items():
                print(
                    "{}, {}: {:.1f} s, {:.1f} CPU s".format(task, name, *future.result()),
                    flush=True,
                )


if __name__ == "__main__":
    main()
