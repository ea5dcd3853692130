"""Load the inputs of a study's writer jobs, and publish their files in results/STUDY/."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skewbench import artifact
from skewbench.evaluation.scoring import DatasetScores
from skewbench.evaluation.study_description import StudyDescription
from skewbench.inspection.results import InspectionResult
from skewbench.inspection.storage import load_inspection_results
from skewbench.jobs.failures import get_module_prefix
from skewbench.jobs.file_tracking import compute_current_checksums, extend_origin
from skewbench.jobs.job import Job
from skewbench.jobs.manifests import compute_crc32, compute_input_key, write_manifest


def load_provenance(job: Job[Any]) -> dict[str, Any]:
    return artifact.load(job.get_argument("description"))[0]["provenance"]


def load_final_provenance(job: Job[Any]) -> dict[str, Any]:
    """Load the provenance and add the files that methods read, known only after the fits."""
    header = artifact.load(job.get_argument("description"))[0]
    provenance, directories = header["provenance"], header["tracking_directories"]
    provenance["code"]["files"] = compute_current_checksums(
        sorted(set().union(*directories.values()))
    )
    for run in provenance["study"]["runs"]:
        run["origin"] = extend_origin(run["origin"], directories.get(run["origin"], []))
    return provenance


def load_study_scores(job: Job[Any]) -> tuple[StudyDescription, dict[str, DatasetScores]]:
    """Return the study description and the scores by dataset. `--scores` is in dataset order."""
    description = load_provenance(job)["study"]
    scores = map(DatasetScores.load, job.get_argument_list("scores"))
    return description, dict(zip(description["datasets"], scores, strict=True))


def get_study_directory(job: Job[Any], description: StudyDescription) -> Path:
    return Path(get_module_prefix(job.get_argument("description")), "results", description["name"])


def load_study_importances(
    job: Job[Any], description: StudyDescription
) -> dict[str, dict[str, InspectionResult]]:
    """Return feature importances by dataset and method. Empty unless `variables` is set."""
    return dict(
        zip(
            description["datasets"],
            map(load_inspection_results, job.get_argument_list("variables")),
            strict=False,
        )
    )


@contextmanager
def publish_outputs(job: Job[Any], description: StudyDescription) -> Iterator[Path]:
    """Yield a temporary directory, then record its files and move them to the study directory."""
    study_directory = get_study_directory(job, description)
    with TemporaryDirectory(prefix=".partial-", dir=study_directory) as temporary_path:
        yield (staging_directory := Path(temporary_path))
        job.check_sources_unchanged()
        files = [
            file.relative_to(staging_directory)
            for file in staging_directory.glob("**/*")
            if file.is_file()
        ]
        checksums = {str(file): compute_crc32(staging_directory / file) for file in files}
        input_key = compute_input_key(
            job.get_argument("description"),
            job.get_argument_list("scores") + job.get_argument_list("variables"),
        )
        write_manifest(study_directory, Path(job.get_argument("log")).stem, checksums, input_key)
        for file in files:
            (study_directory / file).parent.mkdir(exist_ok=True)
            (staging_directory / file).replace(study_directory / file)
