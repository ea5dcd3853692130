"""Save a study's description, and delete its previous ones."""

from pathlib import Path

from skewbench import artifact
from skewbench.evaluation.study_description import StudyDescription
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.tasks import DescribeTask
from skewbench.third_party.default_hyperparameters import find_default_hyperparameters


def add_default_hyperparameters(description: StudyDescription) -> None:
    """Add `defaults` to each entry of `description["steps"]` that has a `target`."""
    steps = (step for run in description["runs"] for step in run["definition"]["steps"])
    for name, target in {step["name"]: step["target"] for step in steps}.items():
        if target and name in description["steps"]:
            description["steps"][name]["defaults"] = find_default_hyperparameters(target)


def main(job: Job[DescribeTask]) -> None:
    study_name = job.task["provenance"]["study"]["name"]
    for previous_file in Path(job.get_argument("output")).parent.glob(
        f"{study_name}.{'[0-9a-f]' * 10}.npz"
    ):
        previous_file.unlink()
    description, unimportable_steps = (
        job.task["provenance"]["study"],
        job.task["unimportable_steps"],
    )
    steps = {
        name: step for name, step in description["steps"].items() if name not in unimportable_steps
    }
    add_default_hyperparameters(description | {"steps": steps})
    artifact.save(job.output, dict(job.task), {})


if __name__ == "__main__":
    run_job(main)
