"""Time one repeat of SMOTE-PLS and of BAM on ten times Coil2000, against reference_script.py."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from reference_script import load_dataset
from timing import (
    CONFIG_PATH,
    SNAKEMAKE_COMMAND,
    create_study,
    get_reference_commands,
    time_command,
)


def make_large_dataset() -> pd.DataFrame:
    """Stack ten jittered copies of Coil2000. They leak across folds, so scores are meaningless."""
    X, y = load_dataset("coil2000")
    X = np.tile(X, (10, 1))
    X += np.random.default_rng(0).normal(size=X.shape) * X.std(axis=0) / 2
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=np.tile(y, 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--intelex", metavar="PYTHON", help="an interpreter with scikit-learn-intelex"
    )
    parser.add_argument(
        "--skip-plain", action="store_true", help="skip the slow reference run without intelex"
    )
    args = parser.parse_args()
    for method in ("smote-pls", "bam"):
        with TemporaryDirectory() as temporary_directory:
            create_study(directory := Path(temporary_directory))
            make_large_dataset().to_csv(directory / "large.csv", index=False)
            study = {"datasets": ["large"], "methods": [method], "repeats": 1, "scale": False}
            study |= {"folds": 10, "intervals": False, "risks": False}
            datasets = {"large": {"path": "large.csv", "label": "y", "group": "none"}}
            (directory / CONFIG_PATH).write_text(
                json.dumps({"datasets": datasets, "studies": {"s": study}})
            )
            commands = {"skewbench": SNAKEMAKE_COMMAND}
            for reference_name, command in get_reference_commands(
                args.intelex, args.skip_plain
            ).items():
                options = ["--repeats", "1", "--file", "large.csv", "--method", method]
                commands[reference_name] = [*command, "results/s/summary.csv", *options]
            for name, command in commands.items():
                seconds, megabytes = time_command(command, directory)
                gmean = pd.read_csv(directory / "results/s/summary.csv").gmean[0]
                print(
                    f"{method}, {name}: {seconds:.0f} s, largest process {megabytes:.0f} MB, "
                    f"G-mean {gmean:.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
