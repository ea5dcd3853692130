"""Run `--script SCRIPT` in a child process, and record a crash as the method's failure.

With `--strict`, a crash fails this job instead.
"""

import sys

from skewbench.execution.batch_runner import run_commands
from skewbench.jobs.job import ERROR_PREFIX, EXIT_INFRASTRUCTURE_ERROR, Job
from skewbench.jobs.tasks import BatchCommand, BatchTask, FitTask


def main(job: Job[FitTask]) -> bool:
    command = BatchCommand(
        script=job.get_argument("script"),
        arguments={
            name: job.get_argument_list(name)
            for name in job.arguments.keys() - {"script", "strict"}
        },
        stage_key="",
        is_isolated=job.task["tracking"] is not None,
        stores_failure="strict" not in job.arguments,
    )
    task = BatchTask(commands=[command], tasks={"": job.task}, preload=job.task["preload"])
    return run_commands(task)


if __name__ == "__main__":
    try:
        sys.exit(0 if main(Job.from_command_line()) else EXIT_INFRASTRUCTURE_ERROR)
    except OSError as error:  # The disk may be full.
        sys.exit(f"{ERROR_PREFIX}{error}")
