"""Tune hyperparameters and the decision threshold, and fit the calibrator, per training set."""

from skewbench.data.amounts import attach_amounts
from skewbench.data.split_records import SplitRecord
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.pipeline.search import tune_method


def main(job: Job[FitTask]) -> None:
    fold_loader, task = FoldLoader.from_job(job), job.task
    data = attach_amounts(fold_loader.fold_encoder.data, task["amounts"])

    def tune_split(split_index: int) -> SplitRecord:
        split = fold_loader.splits[split_index]
        training_data = data.select_rows(split.train)
        return SplitRecord(
            dict(tune_method(task["definition"], training_data, task["scale"], split.seeds)), {}
        )

    fold_loader.run_stage(job, tune_split)


if __name__ == "__main__":
    run_job(main, store_failures=True)
