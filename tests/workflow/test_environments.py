"""Checks of the conda environment files that do not need conda. See also tests/cluster."""

import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from project import REPOSITORY_ROOT, Project, make_study_config

from skewbench.config.schema import read_yaml
from skewbench.pipeline.registry import get_step_classes
from skewbench.plan.environments import (
    COMPUTE_ENVIRONMENT,
    REPORT_ENVIRONMENT,
    read_pinned_versions,
)
from skewbench.utils.code_hash import find_module_dependencies, find_transitive_imports

PRINT_PLAN_SOURCE = """
import json, sys
from skewbench.plan.workflow_plan import WorkflowPlan

config = json.load(open("config/config.yaml"))
plan = WorkflowPlan.build_all_studies(config, uses_conda=sys.argv[1] == "True")
description_paths = [plan.study_outputs["main"].description_path]
artifact_paths = plan.studies["main"].list_stage_files("parse", "folds", "resample", "predict")
versions = plan.studies["main"].description["versions"]
print(json.dumps([artifact_paths, description_paths, versions]))
"""


@pytest.mark.parametrize(
    "file", [COMPUTE_ENVIRONMENT, REPORT_ENVIRONMENT], ids=lambda file: file.name
)
def test_conda_pins_are_exact_and_match_pip_constraints(file):
    assert read_yaml(file)["channels"] == ["conda-forge"]
    for entry in read_yaml(file)["dependencies"]:
        specs, operator = (entry["pip"], "==") if isinstance(entry, dict) else ([entry], "=")
        assert all(re.fullmatch(rf"[\w-]+{operator}\d+(\.\d+){{2}}", spec) for spec in specs)
    constraints = (REPOSITORY_ROOT / "constraints.txt").read_text().splitlines()
    pip_versions = dict(line.lower().split("==") for line in constraints if "==" in line)
    conda_only = ("python", "libopenblas", "pip")
    conda_versions = {
        name: version
        for name, version in read_pinned_versions(file).items()
        if name not in conda_only
    }
    assert conda_versions == {name: pip_versions[name] for name in conda_versions}


def test_constraints_pin_each_dependency_within_its_range():
    dependencies = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]
    lines = (REPOSITORY_ROOT / "constraints.txt").read_text().lower().splitlines()
    pinned_versions = dict(line.split("==") for line in lines if "==" in line)
    assert all(
        pinned_versions[requirement.name] in requirement.specifier
        for requirement in map(Requirement, dependencies)
    )


def test_environment_pins_every_package_that_its_jobs_import():
    steps = [step.__module__ for step in get_step_classes().values()]
    imports_by_environment = {
        COMPUTE_ENVIRONMENT: set().union(*map(find_module_dependencies, steps)),
        REPORT_ENVIRONMENT: set(),
    }
    for script in (REPOSITORY_ROOT / "scripts").glob("*.py"):
        imports_by_environment[
            REPORT_ENVIRONMENT if script.stem in ("figures", "report") else COMPUTE_ENVIRONMENT
        ] |= find_transitive_imports(script)
    distributions, matplotlib_dependencies = packages_distributions(), {"fonttools", "pillow"}
    for file, imports in imports_by_environment.items():
        names = {distributions[module][0].lower() for module in imports if isinstance(module, str)}
        assert names - matplotlib_dependencies <= read_pinned_versions(file).keys()
    assert (
        not {"matplotlib", "seaborn", "jinja2"} & read_pinned_versions(COMPUTE_ENVIRONMENT).keys()
    )


def test_editing_environment_changes_only_paths_of_jobs_that_use_it(tmp_path):
    project = Project(tmp_path, make_study_config())

    def plan_paths_and_versions(uses_conda=True):
        command = [sys.executable, "-c", PRINT_PLAN_SOURCE, str(uses_conda)]
        artifact_paths, description_paths, versions = json.loads(
            subprocess.check_output(command, cwd=tmp_path, env=project.env)
        )
        return set(artifact_paths), set(description_paths), versions

    without_conda, baseline = plan_paths_and_versions(uses_conda=False), plan_paths_and_versions()
    assert not without_conda[0] & baseline[0] and not without_conda[1] & baseline[1]

    project.append("envs/compute.yaml", "# A comment.\n")
    project.append("envs/report.yaml", "  - pillow=1.2.3\n")
    after_report_edit = plan_paths_and_versions()
    assert after_report_edit[0] == baseline[0] and not after_report_edit[1] & baseline[1]

    project.append("envs/compute.yaml", "  - threadpoolctl=4.5.6\n")
    after_compute_edit = plan_paths_and_versions()
    assert (
        not after_compute_edit[0] & baseline[0]
        and after_compute_edit[2]["threadpoolctl"] == "4.5.6"
    )
    assert plan_paths_and_versions(uses_conda=False) == without_conda
