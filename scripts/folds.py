"""Generate the train/test splits for one block of repeats or split-half replicates."""

from inspect import signature
from pkgutil import resolve_name

from skewbench.data.dataset import Dataset
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.split_artifacts import save_splits
from skewbench.jobs.tasks import SplitTask


def main(job: Job[SplitTask]) -> None:
    data, task = Dataset.load(job.get_argument("data")), job.task
    repeats = range(task["first_repeat"], task["last_repeat"] + 1)
    split_function = resolve_name(task["split_function"])
    arrays = {"time": data.time, "folds": data.folds}
    kwargs = {name: arrays[name] for name in arrays if name in signature(split_function).parameters}
    splits = split_function(
        data.y, data.groups, task["fold_count"], task["seed"], repeats, **kwargs
    )
    save_splits(job.output, splits, len(data.y))


if __name__ == "__main__":
    run_job(main)
