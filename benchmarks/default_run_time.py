"""Time `skewbench run` with default options on synthetic data, and check its time estimates."""

import argparse
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_classification
from timing import time_command


def describe_time_estimates(output: str) -> list[str]:
    """Compare the initial estimate and the ETA after each quarter of the run with actual times."""
    matches = re.findall(r"\| (\d+):(\d\d)(?:, (about .+?) left)?", output)
    updates = [(60 * int(minutes) + int(seconds), eta) for minutes, seconds, eta in matches]
    if not (initial_estimate := re.search("Expected time: (.+) on", output)):
        return []
    total_seconds = updates[-1][0]
    lines = [f"  expected {initial_estimate[1]}; the jobs took {total_seconds} s"]
    for fraction in (0.25, 0.5, 0.75):
        if etas := [eta for elapsed, eta in updates if eta and elapsed <= total_seconds * fraction]:
            remaining_seconds = total_seconds * (1 - fraction)
            lines.append(f"  with {remaining_seconds:.0f} s left, it showed {etas[-1]}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument(
        "--against", metavar="BIN", type=Path, help="the bin directory of another installation"
    )
    args = parser.parse_args()
    X, y = make_classification(
        args.rows, args.columns, n_informative=6, weights=[0.9], flip_y=0.03, random_state=0
    )
    table = pd.DataFrame(X.round(4)).add_prefix("x").assign(outcome=y)
    installations = {"this install": Path(sys.executable).parent, "the other": args.against}
    for name, bin_directory in installations.items():
        if bin_directory is None:
            continue
        with TemporaryDirectory() as directory:
            table.to_csv(Path(directory, "table.csv"), index=False)
            command = [bin_directory / "skewbench", "run", "table.csv", "--label", "outcome"]
            seconds, megabytes = time_command([*command, "--out", "study"], Path(directory))
            print(f"{name}: {seconds:.1f} s, largest process {megabytes:.0f} MB", flush=True)
            print(*describe_time_estimates(Path(directory, "output.txt").read_text()), sep="\n")


if __name__ == "__main__":
    main()
