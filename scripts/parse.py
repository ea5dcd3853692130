"""Parse a dataset's files into arrays, a schema and data check findings in data/folds/.

The output file is empty on success, and otherwise holds the error message. The planner reports the
errors of all datasets together.
"""

from skewbench.jobs.dataset_parsing import parse_and_save_dataset
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import ParseTask
from skewbench.utils.errors import InputError


def main(job: Job[ParseTask]) -> None:
    try:
        parse_and_save_dataset(job.task)
        job.output.touch()
    except InputError as error:
        job.output.write_text(str(error), encoding="utf-8")


if __name__ == "__main__":
    run_job(main)
