"""Fit a method on all rows, as for a saved model, and score the external `test` file."""

from skewbench.data.amounts import attach_amounts
from skewbench.data.dataset import Dataset
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.named_datasets import load_named_dataset
from skewbench.jobs.prediction_artifacts import save_external_predictions
from skewbench.jobs.tasks import FinalFitTask
from skewbench.pipeline.model import FittedPipeline


def main(job: Job[FinalFitTask]) -> None:
    task = job.task
    data = load_named_dataset(job.get_argument("data"), task.get("columns_key"))
    data = attach_amounts(data, task["amounts"])
    model = FittedPipeline.fit(
        task["definition"], data, task["scale"], task["seed"], calibrate=task["calibrate"]
    )
    save_external_predictions(
        job.output,
        model.predict(Dataset.load(job.get_argument("test")).values),
        job.elapsed_seconds,
    )


if __name__ == "__main__":
    run_job(main, store_failures=True)
