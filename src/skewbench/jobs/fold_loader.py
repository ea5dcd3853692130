"""Rebuild folds from the artifacts of upstream stages, and run the next stage on them."""

import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skewbench.base import Fold
from skewbench.data.split_records import SplitRecord, load_split_records, save_split_records
from skewbench.jobs.fold_cache import EncodedFoldCache
from skewbench.jobs.job import Job
from skewbench.jobs.tasks import FitTask
from skewbench.model_selection.splits import Split
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.resample.row_weights import compute_resampled_weights
from skewbench.resample.training_set import RowMapping

_PROGRESS_INTERVAL_SECONDS = 0.5


@dataclass(frozen=True)
class FoldLoader:
    fold_cache: EncodedFoldCache
    upstream_records: list[list[SplitRecord]]
    """Per-split records of the last reduce stage, if any, and of the resample stages after it."""
    upstream_seconds: float = 0.0
    """Total runtime of the upstream stages."""

    @classmethod
    def from_job(cls, job: Job[FitTask]) -> "FoldLoader":
        fold_cache = EncodedFoldCache.load(
            job.get_argument("data"),
            job.get_argument("splits"),
            job.task["scale"],
            job.task.get("columns_key"),
        )
        upstream_artifacts = [load_split_records(path) for path in job.get_argument_list("earlier")]
        upstream_seconds = upstream_artifacts[-1][0]["seconds"] if upstream_artifacts else 0.0
        upstream_records = [records for _, records in upstream_artifacts]
        return cls(fold_cache, upstream_records, upstream_seconds)

    @property
    def fold_encoder(self) -> FoldEncoder:
        return self.fold_cache.fold_encoder

    @property
    def splits(self) -> list[Split]:
        return self.fold_cache.splits

    def load_fold(self, split_index: int) -> Fold:
        """Return the fold of `self.splits[split_index]` after the upstream stages."""
        split, data = self.splits[split_index], self.fold_encoder.data
        records = [stage_records[split_index] for stage_records in self.upstream_records]
        if records and "X" in records[0].arrays:
            diagnostics, arrays = records.pop(0)
            train = replace(data, values=data.values[:, :0]).select_rows(split.train)
            class_counts = np.bincount(train.y)
            fold = Fold(
                arrays["X"],
                arrays["y"],
                arrays["X_test"],
                split.seeds,
                class_counts,
                diagnostics=diagnostics,
                weights=arrays.get("weights"),
            )
            if "added" not in diagnostics:  # No resampler ran, so these are the original rows.
                fold = replace(fold, groups=train.groups, time=train.time)
        else:
            fold = self.fold_cache.get_fold(split_index)
        for diagnostics, mapping_arrays in records:
            row_mapping = RowMapping(**mapping_arrays)
            fold = fold.with_resampled_rows(
                row_mapping.build_rows(fold.X),
                row_mapping.y,
                compute_resampled_weights(fold, row_mapping),
            ).with_diagnostics(diagnostics)
        return fold

    def run_stage(self, job: Job[FitTask], process_split: Callable[[int], SplitRecord]) -> None:
        """Call `process_split` on every split, and save the records to `job.output`.

        Parameters
        ----------
        job : Job
            The running job. Its task's `time_limit` applies to each split.
        process_split : callable
            Takes an index into `self.splits` and returns that split's `SplitRecord`.
        """
        records, last_report_seconds = [], 0.0
        for split_index, split in enumerate(self.splits):
            try:
                # SIGALRM kills the process even in native code. `batch_runner` reports it.
                signal.setitimer(signal.ITIMER_REAL, job.task["time_limit"] or 0)
                records.append(process_split(split_index))
            except Exception as error:
                error.add_note(_describe_split(split, job.get_argument("splits")))
                raise
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            if job.elapsed_seconds > last_report_seconds + _PROGRESS_INTERVAL_SECONDS and len(
                records
            ) < len(self.splits):
                job.report_progress(len(records) / len(self.splits))
                last_report_seconds = job.elapsed_seconds
        header = {
            "inputs": {name: job.get_argument_list(name) for name in ("data", "splits", "earlier")},
            "scale": job.task["scale"],
            "seconds": self.upstream_seconds + job.elapsed_seconds,
        }
        save_split_records(job.output, header, records)


def _describe_split(split: Split, splits_path: str) -> str:
    if Path(splits_path).name.startswith("halves"):
        return "half of the rows, as used for intervals"
    return f"repeat {split.seeds.repeat}, fold {split.seeds.fold}"
