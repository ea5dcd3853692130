"""Progress events, which jobs append to a file that the main process reads."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PROGRESS_FILE_ENV_VAR = "SKEWBENCH_PROGRESS"
"""Environment variable that holds the path of the progress file."""


class ProgressEvent(NamedTuple):
    log_path: str
    """Identifies the job."""
    fraction_done: float
    """0 when the job starts, and 1 when it has ended, successfully or not."""
    elapsed_seconds: float
    """Time since the job started; 0 if it does not reflect the job's speed, as after a failure."""

    def emit(self) -> None:
        with suppress(KeyError, OSError), Path(os.environ[PROGRESS_FILE_ENV_VAR]).open("a") as file:
            file.write(f"{self.fraction_done} {self.elapsed_seconds} {self.log_path}\n")

    @classmethod
    def parse(cls, line: str) -> "ProgressEvent":
        fraction_done, elapsed_seconds, log_path = line.split(" ", 2)
        return cls(log_path, float(fraction_done), float(elapsed_seconds))
