"""Compute the RMSEP curves of PLS and PCA on the original training sets, one per repeat."""

from itertools import groupby

import numpy as np

from skewbench import artifact
from skewbench.jobs.fold_loader import FoldLoader
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.reduce.pca import Pca
from skewbench.reduce.pls import Pls
from skewbench.reduce.rmsep import TrainTestArrays, compute_rmsep_curve


def main(job: Job[FitTask]) -> None:
    fold_loader = FoldLoader.from_job(job)

    def load_split_arrays(split_index: int) -> TrainTestArrays:
        fold = fold_loader.load_fold(split_index)
        return (
            fold.X,
            fold.y,
            fold.X_test,
            fold_loader.fold_encoder.data.y[fold_loader.splits[split_index].test],
        )

    curves: dict[str, list[np.ndarray]] = {"pls": [], "pca": []}
    for _, group in groupby(
        range(len(fold_loader.splits)),
        lambda split_index: fold_loader.splits[split_index].seeds.repeat,
    ):
        split_indices = list(group)
        for reducer in (Pls(), Pca()):
            rng = fold_loader.splits[split_indices[0]].seeds.make_rng("reduce")
            curves[reducer.name].append(
                compute_rmsep_curve(reducer, map(load_split_arrays, split_indices), rng)
            )
    artifact.save(
        job.output, {}, {name: np.array(repeat_curves) for name, repeat_curves in curves.items()}
    )


if __name__ == "__main__":
    run_job(main)
