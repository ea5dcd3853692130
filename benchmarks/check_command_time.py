"""Time `skewbench check` on a long and a wide table, against another installation.

python benchmarks/check_command_time.py /path/to/other/.venv/bin/skewbench
"""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

SHAPES = ((100_000, 30), (200, 50_000))
RUN_COUNT = 3


def make_table(row_count: int, column_count: int, kind: str) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    y = (rng.random(row_count) < 0.1).astype(int)
    values = rng.normal(size=(row_count, column_count)) + 0.1 * y[:, None] / np.sqrt(column_count)
    if kind == "decimals":
        values = values.round(4)
    else:  # Columns range from a few distinct values to hundreds.
        values = (np.exp(values) * np.geomspace(1, 300, column_count)).astype(int)
    return pd.concat([pd.DataFrame(values).add_prefix("x"), pd.Series(y, name="y")], axis=1)


def measure_cpu_seconds(command: str, path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([command, "check", path, "--label", "y"], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    commands = (str(Path(sys.executable).with_name("skewbench")), sys.argv[1])
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for shape in SHAPES:
            for kind in ("decimals", "counts"):
                make_table(*shape, kind).to_csv(path, index=False)
                timings = [
                    [measure_cpu_seconds(command, path) for command in commands]
                    for _ in range(RUN_COUNT)
                ]
                seconds, other_seconds = np.min(timings, axis=0)
                ratio = seconds / other_seconds
                print(
                    f"{shape} {kind}: {seconds:.2f} s against {other_seconds:.2f} s, {ratio:.2f}x"
                )


if __name__ == "__main__":
    main()
