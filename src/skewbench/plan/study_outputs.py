"""Plan a study's output files in results/STUDY/.

Their paths do not depend on the config. So that a change regenerates them, each depends on the
stored study description, whose file name includes a hash of everything that determines them.
"""

import os
import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from skewbench.artifact import FORMAT_VERSION
from skewbench.bundle import BUNDLE_ROOT, list_source_files
from skewbench.config.portable_paths import to_relative_path
from skewbench.config.schema import read_yaml
from skewbench.jobs.manifests import MANIFEST_DIRECTORY
from skewbench.jobs.tasks import DescribeTask
from skewbench.plan.environments import COMPUTE_ENVIRONMENT, REPORT_ENVIRONMENT
from skewbench.plan.study_plan import StudyPlan
from skewbench.report import manifest
from skewbench.utils.code_hash import get_package_version
from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import compute_file_digest, get_initial_ctime

PLAN_DIRECTORY = "results/stages/plans"
_SEED_DERIVATION = (
    "numpy.random.SeedSequence(seed, spawn_key=(stage, step, repeat, fold, inner fold))"
)
_MAX_DEFAULT_PREDICTION_ROW_COUNT = 1_000_000
"""A larger predictions.csv is written only on request."""
_REPORT_FILES = ["report.html", "answer.txt", "provenance.json"]


class WriterJob(NamedTuple):
    """A job that writes some of a study's output files."""

    declared_output: str
    """An output that the rule declares. The job's other files depend on the data."""
    files: list[str]
    input_artifacts: list[str]
    """The inputs that `compute_input_key` hashes."""


@dataclass(frozen=True)
class StudyOutputs:
    """A study's output files and the jobs that write them."""

    study_name: str
    directory: str
    description_path: str
    task: DescribeTask
    writers: dict[str, WriterJob]
    """By the name of the job's manifest, such as STUDY.scores or STUDY.figures.curves."""
    captions: dict[str, str]
    """Figure captions by path, for `snakemake --report`."""

    @classmethod
    def from_study_plan(cls, study: StudyPlan, *, uses_conda: bool, prefix: str) -> "StudyOutputs":
        name, description = study.name, study.description
        directory, captions = f"{prefix}results/{name}", dict[str, str]()
        score_artifacts = study.dataset_files_by_stage["score_dataset"]
        report_artifacts = score_artifacts + study.dataset_files_by_stage.get("rank_variables", [])
        writers = {}

        def add_writer(
            job_name: str, output: str, file_names: list[str], artifacts: list[str]
        ) -> None:
            files = [f"{directory}/{file}" for file in file_names]
            writers[f"{name}.{job_name}"] = WriterJob(f"{directory}/{output}", files, artifacts)

        add_writer("scores", "summary.csv", manifest.list_score_files(description), score_artifacts)
        add_writer("cases", "predictions.csv", ["predictions.csv"], score_artifacts)
        for batch, captions_by_stem in manifest.build_figure_batches(description).items():
            captions |= {f"figures/{stem}.png": text for stem, text in captions_by_stem.items()}
            figures = [
                f"figures/{stem}.{suffix}" for stem in captions_by_stem for suffix in ("png", "pdf")
            ]
            manifest_file = f"{MANIFEST_DIRECTORY}/{name}.figures.{batch}.json"
            add_writer(f"figures.{batch}", manifest_file, figures, report_artifacts)
        tables = product(manifest.list_table_stems(description), ("csv", "md", "tex"))
        report_files = _REPORT_FILES + [f"tables/{stem}.{suffix}" for stem, suffix in tables]
        report_files += ["variables.csv"] if description["variables"] else []
        add_writer("report", "report.html", report_files, report_artifacts)

        working_directory = os.path.relpath(Path.cwd(), Path(prefix).resolve())
        task = DescribeTask(
            provenance=_build_provenance(study, uses_conda=uses_conda)
            | {"working_directory": working_directory},
            unimportable_steps=sorted(study.unimportable_steps),
            tracking_directories={
                model.origin: directories
                for model in study.models.values()
                if (directories := model.fit.stage.tracking_directories)
            },
        )
        key = compute_short_hash(task, study.dataset_files_by_stage)
        description_path = f"{prefix}{PLAN_DIRECTORY}/{name}.{key}.npz"
        escaped_captions = {
            f"{directory}/{file}": _escape_rst(text) for file, text in captions.items()
        }
        return cls(name, directory, description_path, task, writers, escaped_captions)

    @property
    def files(self) -> list[str]:
        return [path for writer in self.writers.values() for path in writer.files]

    def select_writers(self, kind: str) -> list[WriterJob]:
        """Return the writers of one `kind`: "scores", "cases", "figures" or "report"."""
        return [writer for name, writer in self.writers.items() if name.split(".")[1] == kind]

    @property
    def default_writers(self) -> list[WriterJob]:
        """All writers, except that of a large predictions.csv that does not exist yet."""
        study = self.task["provenance"]["study"]
        (predictions_writer,) = self.select_writers("cases")
        row_count = len(study["methods"]) * sum(
            dataset["rows"] for dataset in study["datasets"].values()
        )
        writes_predictions = (
            row_count <= _MAX_DEFAULT_PREDICTION_ROW_COUNT
            or Path(predictions_writer.declared_output).exists()
        )
        return [
            writer
            for writer in self.writers.values()
            if writes_predictions or writer is not predictions_writer
        ]


def _build_provenance(study: StudyPlan, *, uses_conda: bool) -> dict[str, object]:
    stages = {model.fit.stage for model in study.models.values()}
    user_files = sorted(
        {file for stage in stages for file in stage.user_code_files}.union(
            *(job.user_code_files for job in study.scoring_jobs.values())
        )
    )
    environment_files = sorted(
        {COMPUTE_ENVIRONMENT, REPORT_ENVIRONMENT, *(stage.environment_file for stage in stages)}
    )
    return {
        "format": FORMAT_VERSION,
        "code": {
            "version": get_package_version("skewbench"),
            "fingerprint": _compute_source_fingerprint(),
            "methods": {_format_path(file): compute_file_digest(file) for file in user_files},
        },
        "seeds": _SEED_DERIVATION,
        "conda": {_format_path(file): read_yaml(file) for file in environment_files}
        if uses_conda
        else None,
        "study": study.description,
    }


@cache
def _compute_source_fingerprint() -> str:
    """Hash all of skewbench's source. A new value rewrites the output files but refits nothing."""
    files = [*map(Path, list_source_files())]
    for file in files:
        get_initial_ctime(file)
    return compute_short_hash(sorted(map(compute_file_digest, files)))


def _format_path(file: Path) -> str:
    """Return `file` relative to the bundle if it is inside it, or else to the working directory."""
    return (
        str(file.relative_to(BUNDLE_ROOT))
        if BUNDLE_ROOT in file.parents
        else to_relative_path(file)
    )


def _escape_rst(text: str) -> str:
    """Escape punctuation, so that user-supplied names do not become markup or links."""
    return re.sub(r"[^\w ]|_", r"\\\g<0>", " ".join(text.split()))
