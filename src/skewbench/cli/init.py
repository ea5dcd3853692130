"""`skewbench init`: create a study directory, adding missing files and overwriting none."""

import argparse
import shlex
from pathlib import Path

from skewbench.execution.study_directory import CONFIG_PATH, create_study_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", type=Path, help="created if it does not exist")


def main(args: argparse.Namespace) -> None:
    config_path = args.directory / CONFIG_PATH
    action = "Kept" if config_path.exists() else "Wrote"
    create_study_directory(args.directory)
    print(f"{action} {config_path}. Edit it if you like, then run:")
    print(f"  cd {shlex.quote(str(args.directory))} && snakemake --cores 2")
