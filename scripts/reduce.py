"""Fit a reducer on each training set, and save the transformed training and test rows."""

from skewbench.data.split_records import SplitRecord
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.pipeline.steps import apply_steps


def main(job: Job[FitTask]) -> None:
    fold_loader = FoldLoader.from_job(job)

    def reduce_split(split_index: int) -> SplitRecord:
        fold = apply_steps(fold_loader.load_fold(split_index), job.task["definition"]["steps"])
        arrays = {"X": fold.X, "y": fold.y, "X_test": fold.X_test}
        if fold.weights is not None:
            arrays["weights"] = fold.weights
        return SplitRecord(fold.diagnostics, arrays)

    fold_loader.run_stage(job, reduce_split)


if __name__ == "__main__":
    run_job(main, store_failures=True)
