"""Time Snakemake's planning of large studies: a dry run, and a run with nothing to do."""

import argparse
import json
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import CONFIG_PATH, SNAKEMAKE_COMMAND, create_study, time_command


def write_datasets(directory: Path, dataset_count: int) -> None:
    rng = np.random.default_rng(0)
    for index in range(dataset_count):
        y = np.arange(100) < 25
        table = np.column_stack([rng.normal(size=(100, 4)) + y[:, None] / 2, y]).round(3)
        file = directory / "data" / "raw" / f"made{index}.csv"
        np.savetxt(file, table, "%g", ",", header="a,b,c,d,y", comments="")


def write_config(directory: Path, method_count: int, **split_settings: int) -> None:
    """Write a config in which each method has a distinct resampler, so that no file is shared."""
    sampler_params = product(range(1, 11), range(100, 2100, 100))
    methods = {
        f"m{index}": {"resample": {"name": "smote", "k": k, "percent": percent}}
        for index, (k, percent) in zip(range(method_count), sampler_params, strict=False)
    }
    study = {
        "datasets": ["data/raw/*.csv"],
        "methods": list(methods),
        "control": "m0",
        "intervals": False,
        "risks": False,
        **split_settings,
    }
    datasets = {"data/raw/*.csv": {"label": "y"}}
    config = {"datasets": datasets, "methods": methods, "studies": {"s": study}}
    (directory / CONFIG_PATH).write_text(json.dumps(config))


def measure_planning(directory: Path, size: int, *, dry_only: bool) -> None:
    def time_snakemake(description: str, *arguments: str) -> None:
        seconds, megabytes = time_command([*SNAKEMAKE_COMMAND, *arguments], directory)
        print(f"{size} x {size}, {description}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)

    create_study(directory)
    write_datasets(directory, size)
    write_config(directory, size)
    time_snakemake("dry run from cold, 20 x 10 folds", "--dry-run")
    if not dry_only:
        write_config(directory, size, repeats=1, folds=2)
        time_snakemake("first run, 1 x 2 folds")
        time_snakemake("nothing to do")
        write_config(directory, size + 1, repeats=1, folds=2)
        time_snakemake("dry run with one more method", "--dry-run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes",
        nargs="*",
        type=int,
        default=[10, 30, 100],
        help="each is both a dataset count and a method count",
    )
    parser.add_argument("--dry-only", action="store_true", help="time only the initial dry run")
    args = parser.parse_args()
    for size in args.sizes:
        with TemporaryDirectory() as directory:
            measure_planning(Path(directory), size, dry_only=args.dry_only)


if __name__ == "__main__":
    main()
