"""Fit a method's remaining steps on each training set, and score the test rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from skewbench.data.split_records import SplitRecord, load_split_records
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.pipeline.steps import apply_steps


def main(job: Job[FitTask]) -> None:
    fold_loader = FoldLoader.from_job(job)
    tuning_results: list[Any] = [None] * len(fold_loader.splits)
    if job.get_argument_list("choices"):
        header, records = load_split_records(job.get_argument("choices"))
        tuning_results = [record.metadata for record in records]
        fold_loader = replace(fold_loader, upstream_seconds=header["seconds"])

    def predict_split(split_index: int) -> SplitRecord:
        split = fold_loader.splits[split_index]
        fold = apply_steps(
            fold_loader.load_fold(split_index),
            job.task["definition"]["steps"],
            tuning_results[split_index],
        )
        assert fold.scores is not None
        arrays = {"rows": split.test.astype(np.int32), "scores": fold.scores}
        if fold.probabilities is not None:
            arrays["probabilities"] = fold.probabilities
        metadata = {
            "repeat": split.seeds.repeat,
            "facts": fold.diagnostics,
            "chosen": fold.best_params,
        }
        return SplitRecord(metadata, arrays)

    fold_loader.run_stage(job, predict_split)


if __name__ == "__main__":
    run_job(main, store_failures=True)
