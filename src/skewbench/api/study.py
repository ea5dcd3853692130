"""`Study`: the results of a finished study, and `load_study`."""

import json
import os
from copy import deepcopy
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from skewbench.api.config_builder import ConfigBuilder
from skewbench.api.refit_process import refit_in_subprocess
from skewbench.api.result_frames import load_prediction_frame, read_result_file
from skewbench.api.runner import run_study
from skewbench.config.schema import Config, read_yaml, validate_config
from skewbench.execution.study_directory import (
    CONFIG_PATH,
    DEFAULT_STUDY_NAME,
    OVERRIDE_CONFIG_PATH,
    is_config_edited,
    write_config,
)
from skewbench.jobs.manifests import load_manifests
from skewbench.migration.provenance import migrate_provenance, read_summary_text
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.file_names import compute_short_hash, make_slug

if TYPE_CHECKING:
    from skewbench.api.model import Model


def load_study(directory: str | os.PathLike[str], name: str | None = None) -> "Study":
    """Load a study that `compare`, `skewbench run` or `snakemake` finished. It runs no code.

    Parameters
    ----------
    directory : path
        The study directory, which contains results/.
    name : str, optional
        The study's name in the config; by default the only finished one, or "main".

    Returns
    -------
    Study
    """
    directory = Path(directory).expanduser().absolute()
    names = sorted(file.parent.name for file in directory.glob("results/*/provenance.json"))
    if not (names := [name for name in names if not name.endswith(".outdated")]):
        raise InputError(f"directory: '{directory}' contains no finished study.")
    if name is None:
        name = names[0] if len(names) == 1 else DEFAULT_STUDY_NAME
    if name not in names:
        raise make_unknown_name_error("study", name, names, "name")
    return Study(directory, name)


class Study:
    """The results of a finished study, as `compare` and `load_study` return them.

    Attributes
    ----------
    summary : DataFrame
        One row per dataset and method, with each metric and its confidence interval.
    scores : DataFrame
        One row per dataset, method, repeat and fold.
    tests : DataFrame
        One row per dataset and pair of methods.
    directory : Path
        The study directory.
    name : str
        The study's name in the config.
    report_path : Path
        The HTML report.
    """

    def __init__(
        self, directory: Path, name: str, *, n_jobs: int | None = None, progress: bool = True
    ) -> None:
        self.directory, self.name = directory, name
        self._n_jobs, self._progress = n_jobs, progress
        self._results_directory = results_directory = directory / "results" / name
        self.report_path = results_directory / "report.html"
        # Read eagerly, because a later run in the same directory replaces these files.
        self._input_keys = self._load_input_keys()
        provenance = migrate_provenance(
            json.loads((results_directory / "provenance.json").read_bytes())
        )
        self._description = provenance["study"]
        self._working_directory = directory / provenance["working_directory"]
        self._check_complete()
        self.summary, self.scores, self.tests = (
            read_result_file(results_directory / f"{stem}.csv")
            for stem in ("summary", "scores", "tests")
        )
        self._text = read_summary_text(results_directory)
        if self.scores.empty:
            raise InputError(f"Every method failed.\n\n{self._text}")
        self._figure_html = self._build_figure_html()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The out-of-fold predictions: one row per dataset, method, repeat and tested row."""
        self._check_current()
        return load_prediction_frame(
            self._description, self._results_directory, self._working_directory
        )

    def rescore(self, metric: Any) -> "Study":
        """Rank and test the same methods by another metric, as a new study in the same directory.

        Only methods that tune a hyperparameter or a threshold are fitted again.

        Parameters
        ----------
        metric : str, dict or callable
            As for `compare`.

        Returns
        -------
        Study
        """
        self._check_current()
        builder = ConfigBuilder(self.directory)
        metric = builder.convert_metric(metric)
        config, is_override = self._load_config()
        entry = deepcopy(config["studies"][self.name]) | {"metric": metric}
        metric_name = str(metric.get("name") if isinstance(metric, dict) else metric)
        name = f"{make_slug(metric_name.rpartition(':')[2])}-{compute_short_hash(entry)}"
        name = name.lstrip("_")
        try:
            run_study(
                self.directory,
                config | {"studies": config["studies"] | {name: entry}},
                builder.files,
                name,
                is_override=is_override,
                n_jobs=self._n_jobs,
                progress=self._progress,
            )
        except InputError:  # An invalid study must not stay in the config.
            write_config(self.directory, config, "compare", is_override=is_override)
            raise
        study = Study(self.directory, name, n_jobs=self._n_jobs, progress=self._progress)
        if study._describe_design() != self._describe_design():
            raise InputError(
                f"The config or the data in {self.directory} changed after the study "
                f"'{self.name}' ran, so results/{name}/ describes another study. Run "
                f"'{self.name}' again first."
            )
        return study

    def fit_model(self, method: str | None = None, dataset: str | None = None) -> "Model":
        """Fit a method on all rows, as it was scored.

        Parameters
        ----------
        method : str, optional
            By default the recommended method, or else, with a warning, the best-scoring one.
        dataset : str, optional
            Required if the study has several datasets.

        Returns
        -------
        Model
            A fitted scikit-learn classifier. Its `save` method writes a model file.
        """
        self._check_current()
        if method is not None and method not in self._description["methods"]:
            raise make_unknown_name_error("method", method, self._description["methods"], "method")
        return refit_in_subprocess(self.directory, self.name, dataset, method)

    def __repr__(self) -> str:
        return f"{self._text}\n\nReport: {self.report_path}"

    def _repr_html_(self) -> str:
        text = f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'
        return f"<div>{text}{self._figure_html}</div>"

    def _build_figure_html(self) -> str:
        from skewbench.report.html_page import embed_figure
        from skewbench.report.manifest import make_file_stem

        datasets = list(self._description["datasets"])
        stems = (
            ["gaps", "comparison"] if len(datasets) > 1 else [make_file_stem("scores", datasets[0])]
        )
        for stem in stems:
            if (path := self._results_directory / "figures" / f"{stem}.png").is_file():
                figure = embed_figure(path, "")
                return (
                    f'<img alt="Scores by method" width="{figure.width}" '
                    f'src="data:image/png;base64,{figure.png_base64}">'
                )
        return ""

    def _load_input_keys(self) -> dict[str, str | None]:
        """Map each result file to the hash of the inputs that it was built from."""
        manifests = load_manifests(self._results_directory).values()
        return {file: manifest.input_key for manifest in manifests for file in manifest.checksums}

    def _check_complete(self) -> None:
        files = ["summary.csv", "predictions.csv"]
        if not self._description.get("variables"):  # Otherwise the report has more inputs.
            files.append("provenance.json")
        if len({self._input_keys.get(file) for file in files} - {None}) > 1:
            raise InputError(
                f"{self._results_directory} has files from two runs, since the last one was "
                "interrupted. Run the study again."
            )

    def _check_current(self) -> None:
        if self._load_input_keys() != self._input_keys:
            raise InputError(
                f"A later run replaced {self._results_directory}. Call `compare` again, which "
                "reuses the fits, or give each study its own output_directory."
            )

    def _load_config(self) -> tuple[Config, bool]:
        """Return the newest config with this study, and whether it may not replace the main one."""
        paths = [self.directory / path for path in (CONFIG_PATH, OVERRIDE_CONFIG_PATH)]
        existing_paths = filter(Path.is_file, paths if self._is_standalone() else [])
        for path in sorted(existing_paths, key=os.path.getmtime, reverse=True):
            if self.name in (config := validate_config(read_yaml(path)))["studies"]:
                return config, path != paths[0] or is_config_edited(self.directory, "compare")
        raise InputError(
            f"rescore needs the study '{self.name}' in {paths[0]}. Change `metric` in the config "
            "that defines it, and run that workflow again."
        )

    def _is_standalone(self) -> bool:
        """Return False for the study of a Snakemake module with a `prefix`."""
        return self._working_directory.resolve() == self.directory.resolve()

    def _describe_design(self) -> list[Any]:
        """Return what determines the fits, apart from the metric and the code."""
        description = self._description
        return [
            [description[key] for key in ("seed", "scale")],
            {
                name: [entry.get(key) for key in ("source", "checksums", "repeats", "folds")]
                for name, entry in description["datasets"].items()
            },
            {
                (run["dataset"], run["method"]): run["definition"] | {"tune_by": None}
                for run in description["runs"]
                if not run["sweep"]
            },
        ]
