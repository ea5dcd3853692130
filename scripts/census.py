"""Count the rows that a resampler adds to and removes from a full dataset. Nothing is scored."""

from skewbench import artifact
from skewbench.data.dataset import Dataset
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import FitTask
from skewbench.model_selection.splits import make_train_only_split
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.steps import build_step, make_step_rng
from skewbench.resample.neighborhood import find_border_rows
from skewbench.resample.training_set import TrainingSet


def main(job: Job[FitTask]) -> None:
    data, task = Dataset.load(job.get_argument("data")), job.task
    (step,) = task["definition"]["steps"]
    fold = FoldEncoder(data, task["scale"]).encode_split(
        make_train_only_split(len(data.y), task["seed"])
    )
    original_set = TrainingSet.from_fold(fold)
    resampled_set = build_step(step).resample(original_set, make_step_rng(fold, step))
    neighbor_count = step["settings"].get("k1") or step["settings"].get("k") or 5
    counts = {
        "border": len(
            find_border_rows(original_set, original_set.minority_indices, neighbor_count)
        ),
        "added": resampled_set.compute_diagnostics()["added"],
        "removed": resampled_set.compute_diagnostics()["removed"],
        "minority": len(resampled_set.minority_indices),
        "majority": len(resampled_set.y) - len(resampled_set.minority_indices),
    }
    artifact.save(job.output, counts, {})


if __name__ == "__main__":
    run_job(main, store_failures=True)
