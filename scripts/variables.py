"""Fit a method on each training set, and measure feature importance on the test rows."""

from typing import Any

from skewbench.data.split_records import SplitRecord, load_split_records
from skewbench.inspection.perturbation import measure_score_shifts
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask


def main(job: Job[FitTask]) -> None:
    fold_loader, steps = FoldLoader.from_job(job), job.task["definition"]["steps"]
    tuning_results: list[Any] = [None] * len(fold_loader.splits)
    if job.get_argument_list("choices"):
        tuning_results = [
            record.metadata for record in load_split_records(job.get_argument("choices"))[1]
        ]

    def measure_split(split_index: int) -> SplitRecord:
        split = fold_loader.splits[split_index]
        encoded_fold = fold_loader.fold_encoder.encode_split(split)
        return measure_score_shifts(
            fold_loader.fold_encoder.data, split, encoded_fold, steps, tuning_results[split_index]
        )

    fold_loader.run_stage(job, measure_split)


if __name__ == "__main__":
    run_job(main, store_failures=True)
