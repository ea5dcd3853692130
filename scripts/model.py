"""Fit a method on all rows and save it."""

from dataclasses import replace
from pathlib import Path

from skewbench.data.amounts import attach_amounts
from skewbench.data.dataset import Dataset
from skewbench.jobs.file_tracking import extend_origin, track_file_reads
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.outdated_models import get_outdated_marker_path
from skewbench.jobs.tasks import SaveModelTask
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.pipeline.model import FittedPipeline, check_serializable


def main(job: Job[SaveModelTask]) -> None:
    task = job.task
    profile = DatasetProfile.load(job.get_argument("profile"))
    data = replace(
        Dataset.load(job.get_argument("data")), schema=profile.schema, findings=profile.findings
    )
    data = attach_amounts(data, task["amounts"])
    with track_file_reads(tracking := task["tracking"], job.get_argument_list("watch")):
        check_serializable(task["definition"], data, task["scale"], task["seed"])
        model = FittedPipeline.fit(
            task["definition"], data, task["scale"], task["seed"], calibrate=task["calibrate"]
        )
    origin = extend_origin(task["origin"], tracking["directories"] if tracking else [])
    replace(model, metadata=model.metadata | {"origin": origin}).save(job.output)
    get_outdated_marker_path(Path(job.get_argument("output"))).unlink(missing_ok=True)


if __name__ == "__main__":
    run_job(main)
