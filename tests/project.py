"""A project directory in which tests run Snakemake as a subprocess, and test data generators."""

import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
BIN_DIRECTORY = Path(sys.executable).parent
SCORES_TARGET = "all_scores"
USER_RULE = """

rule greet:
    output: "greeting/{key}.txt"
    shell: "echo hello ${{PYTHONHASHSEED:-unset}} > {output}"
"""
_PROJECT_DIRECTORIES = (
    "src",
    "scripts",
    "workflow",
    "envs",
    "config",
    "profiles",
    "data/raw",
    "docs/reference",
)


@dataclass
class WorkflowResult:
    returncode: int
    output: str
    started_jobs: set[str]
    """The log paths of the jobs that started, relative to logs/."""

    def get_job_labels(self, *stage_kinds):
        """Return the started jobs of `stage_kinds` as "kind dataset label", without hashes."""
        labels = set()
        for job in self.started_jobs:
            kind, *directories, name = job.split("/")
            if kind in stage_kinds:
                dataset = (directories[0] if directories else name.partition(".")[0]).rpartition(
                    "-"
                )[0]
                labels.add(
                    f"{kind} {dataset} {name.partition('.')[0]}"
                    if directories
                    else f"{kind} {dataset}"
                )
        return labels

    @property
    def fit_labels(self):
        return self.get_job_labels("resample", "reduce", "tune", "predict")

    @property
    def stage_kinds(self):
        return {job.partition("/")[0] for job in self.started_jobs}


class Project:
    """A copy of the repository with its own config. Tests may edit its source files."""

    def __init__(self, directory, config=None):
        self.directory = Path(directory)
        for part in _PROJECT_DIRECTORIES:
            if not (self.directory / part).exists():
                shutil.copytree(REPOSITORY_ROOT / part, self.directory / part, symlinks=True)
        shutil.copy(REPOSITORY_ROOT / "Snakefile", self.directory)
        if config:
            self.configure(config)

    def __truediv__(self, path):
        return self.directory / path

    @property
    def env(self):
        return {**os.environ, "PYTHONPATH": str(self / "src")}

    def copy(self, directory):
        shutil.copytree(self.directory, directory, symlinks=True, dirs_exist_ok=True)
        return Project(directory)

    def configure(self, config):
        self.write("config/config.yaml", json.dumps(config))

    def write(self, path, text):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text, encoding="utf-8")

    def append(self, path, text="\nEDITED = True\n"):
        self.write(path, (self / path).read_text(encoding="utf-8") + text)

    def build_command(self, *arguments, cores=2):
        return [str(BIN_DIRECTORY / "snakemake"), *arguments, "--cores", str(cores)]

    def run(self, *arguments, cores=2, expect_success=True, python_path=()):
        previous_mtimes = self._get_log_mtimes()
        process = subprocess.run(
            self.build_command(*arguments, cores=cores),
            cwd=self.directory,
            env=self.env
            | {"PYTHONPATH": ":".join(str(self / part) for part in ("src", *python_path))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert (process.returncode == 0) == expect_success, process.stdout[-3000:]
        started_jobs = {
            name
            for name, mtime in self._get_log_mtimes().items()
            if previous_mtimes.get(name) != mtime
        }
        return WorkflowResult(process.returncode, process.stdout, started_jobs)

    def read_table(self, name="summary.csv", study="main"):
        with (self / f"results/{study}/{name}").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def read_score_files(self, study="main"):
        """Return the bytes of the three score files."""
        names = ("summary.csv", "scores.csv", "tests.csv")
        return [(self / f"results/{study}/{name}").read_bytes() for name in names]

    def _get_log_mtimes(self):
        log_directory = self / "logs"
        return {
            str(file.relative_to(log_directory)): file.stat().st_mtime_ns
            for file in log_directory.glob("**/*.log")
        }


def make_study_config(datasets=("haberman",), methods=("original", "smote"), **settings):
    """Return a small config with one study, `main`. A setting of None is omitted."""
    entry = {"datasets": list(datasets), "methods": list(methods), "repeats": 2, "folds": 3}
    entry |= {"intervals": False, "risks": False} | settings
    return {"studies": {"main": {key: entry[key] for key in entry if entry[key] is not None}}}


def make_binary_blobs(row_count=120, minority_count=30, column_count=4, shift=1.5, seed=0):
    """Return X and a boolean y for two overlapping Gaussian classes, in random row order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(row_count) < minority_count
    X = rng.normal(size=(row_count, column_count)) + shift * y[:, None] / np.sqrt(column_count)
    return X, y


def make_class_clusters(class_counts=(70, 35, 15), column_count=4, shift=2.0, seed=0):
    """Return X and y for Gaussian classes in random row order. Class i is shifted in column i."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(class_counts)), class_counts))
    X = rng.normal(size=(len(y), column_count)) + shift * np.eye(len(class_counts), column_count)[y]
    return X, y
