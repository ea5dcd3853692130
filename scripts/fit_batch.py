"""Run a batch of fits, each with the script, output and log of its per-fit rule.

The batch's log lists the logs of the fits, and its output is an empty sentinel file.
"""

import json
import os
import sys
from pathlib import Path

from skewbench.execution.batch_runner import is_finished_since, run_commands
from skewbench.jobs.job import ERROR_PREFIX, EXIT_INFRASTRUCTURE_ERROR, PLAN_TIME_ENV_VAR, Job


def main(job: Job[None]) -> bool:
    specification_file = Path(job.get_argument("specification"))
    specification = json.loads(specification_file.read_bytes())
    os.environ[PLAN_TIME_ENV_VAR] = str(specification["planned_at"])
    task, start_time_ns = specification["task"], specification_file.stat().st_mtime_ns
    log_paths = [command["arguments"]["log"][0] for command in task["commands"]]
    for directory in {Path(log_path).parent for log_path in log_paths}:
        directory.mkdir(parents=True, exist_ok=True)
    Path(job.get_argument("log")).write_text("".join(f"{log_path}\n" for log_path in log_paths))
    commands = [
        command for command in task["commands"] if not is_finished_since(command, start_time_ns)
    ]
    if is_complete := run_commands(task | {"commands": commands}):
        Path(job.get_argument("output")).touch()
    return is_complete


if __name__ == "__main__":
    try:
        sys.exit(0 if main(Job.from_command_line()) else EXIT_INFRASTRUCTURE_ERROR)
    except OSError as error:  # The disk may be full.
        sys.exit(f"{ERROR_PREFIX}{error}")
