"""Time both paper studies with cold caches against reference_script.py, and compare G-means."""

import argparse
import subprocess
from pathlib import Path

import avx2
import pandas as pd
from timing import (
    CONFIG_PATH,
    SNAKEMAKE_COMMAND,
    create_study,
    get_reference_commands,
    time_command,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the working directory to create")
    parser.add_argument(
        "--intelex", metavar="PYTHON", help="an interpreter with scikit-learn-intelex"
    )
    parser.add_argument(
        "--against", metavar="BIN", type=Path, help="the bin directory of another installation"
    )
    parser.add_argument(
        "--skip-plain", action="store_true", help="skip the reference run without intelex"
    )
    parser.add_argument("--avx2", action="store_true", help="also time skewbench limited to AVX2")
    args = parser.parse_args()
    directory = args.directory.resolve()
    directory.mkdir(parents=True)
    create_study(no_intervals_directory := directory / "without-intervals")
    no_intervals_config = (
        (no_intervals_directory / CONFIG_PATH)
        .read_text()
        .replace("risks: false", "risks: false\n    intervals: false")
    )
    (no_intervals_directory / CONFIG_PATH).write_text(no_intervals_config)
    no_intervals_seconds = time_command(SNAKEMAKE_COMMAND, no_intervals_directory)[0]
    print(f"cold, without intervals: {no_intervals_seconds:.1f} s")
    if args.against:
        subprocess.run(
            [args.against / "skewbench", "init", other_directory := directory / "other"], check=True
        )
        (other_directory / CONFIG_PATH).write_text(
            no_intervals_config.replace("    risks: false\n    intervals: false\n", "")
        )
        seconds = time_command(
            [args.against / "snakemake", *SNAKEMAKE_COMMAND[1:]], other_directory
        )[0]
        ratio = seconds / no_intervals_seconds
        print(f"the other installation: {seconds:.1f} s, {ratio:.2f} times as long")

    avx2_seconds = None
    if args.avx2:  # The reference script still uses all of the processor's instruction sets.
        create_study(avx2_directory := directory / "avx2")
        avx2_seconds = time_command(
            SNAKEMAKE_COMMAND, avx2_directory, **avx2.ENVIRONMENT_VARIABLES
        )[0]
        print(f"cold, with intervals, on AVX2: {avx2_seconds:.1f} s")

    create_study(directory := directory / "with-intervals")
    cold_seconds = time_command(SNAKEMAKE_COMMAND, directory)[0]
    output_paths = [*directory.glob("results/**/*"), *directory.glob("data/folds/**/*")]
    overhead = cold_seconds / no_intervals_seconds - 1
    print(f"cold, with intervals: {cold_seconds:.1f} s, {overhead:.0%} more")
    print(f"stored: {sum(file.stat().st_size for file in output_paths) / 1e6:.0f} MB")
    print(f"nothing to do: {time_command(SNAKEMAKE_COMMAND, directory)[0]:.1f} s")
    summary = pd.concat(map(pd.read_csv, directory.glob("results/*/summary.csv")))
    summary = summary.drop_duplicates(["dataset", "method"])
    config = (directory / CONFIG_PATH).read_text()
    (directory / CONFIG_PATH).write_text(
        config.replace("rbus, rbos, bam]", "rbus, rbos, bam, ros]", 1)
    )
    print(
        f"one more resampler in bam: {time_command(SNAKEMAKE_COMMAND, directory)[0]:.1f} s",
        flush=True,
    )
    (directory / CONFIG_PATH).write_text(config)

    for name, command in get_reference_commands(args.intelex, args.skip_plain).items():
        seconds = time_command([*command, "reference.csv"], directory)[0]
        merged = summary.merge(pd.read_csv(directory / "reference.csv"), on=["dataset", "method"])
        # imbalanced-learn's Borderline-SMOTE2 is another algorithm.
        merged = merged[merged.method != "borderline-smote2"]
        differences = 100 * (merged.gmean_x - merged.gmean_y).abs()
        print(
            f"{name}: {seconds:.0f} s, "
            f"{seconds / no_intervals_seconds:.1f} times as long as skewbench without intervals "
            f"and {seconds / cold_seconds:.1f} with; its {len(merged)} G-means differ by "
            f"{differences.mean():.2f} points on average, {differences.max():.2f} at most",
            flush=True,
        )
        if avx2_seconds:
            ratio = seconds / avx2_seconds
            print(f"{name}: {ratio:.1f} times as long as skewbench on AVX2 with intervals")


if __name__ == "__main__":
    main()
