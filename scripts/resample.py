"""Resample each training set, and save the result as a `RowMapping`."""

from functools import partial

from skewbench.data.split_records import SplitRecord
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.pipeline.steps import build_step, make_step_rng
from skewbench.resample.neighbors import NeighborCache
from skewbench.resample.training_set import TrainingSet


def main(job: Job[FitTask]) -> None:
    fold_loader = FoldLoader.from_job(job)
    (step,) = job.task["definition"]["steps"]
    # If the rows are unmodified, all folds can share one nearest-neighbor search.
    neighbor_cache = NeighborCache(fold_loader.fold_encoder.data.values)
    can_use_cache = fold_loader.fold_encoder.is_identity and not fold_loader.upstream_records

    def resample_split(split_index: int) -> SplitRecord:
        fold = fold_loader.load_fold(split_index)
        find_neighbors = (
            partial(neighbor_cache.find_training_neighbors, fold_loader.splits[split_index].train)
            if can_use_cache
            else None
        )
        training_set = TrainingSet.from_fold(fold, find_neighbors)
        resampled_set = build_step(step).resample(training_set, make_step_rng(fold, step))
        return SplitRecord(resampled_set.compute_diagnostics(), vars(resampled_set.row_mapping))

    fold_loader.run_stage(job, resample_split)


if __name__ == "__main__":
    run_job(main, store_failures=True)
