"""Compile a kernel module once, so that concurrent jobs do not each compile it."""

from skewbench.jobs.job import Job, run_job
from skewbench.native.loader import load_kernels


def main(job: Job[None]) -> None:
    load_kernels(job.get_argument("module"))
    job.output.touch()


if __name__ == "__main__":
    run_job(main)
