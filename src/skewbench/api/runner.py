"""Write a study directory for the Python API, and run the workflow in it."""

import re
import warnings
from collections.abc import Mapping
from contextlib import chdir
from numbers import Integral
from pathlib import Path

from skewbench.config.expansion import expand_config
from skewbench.config.schema import Config, validate_config
from skewbench.config.studies import resolve_study_entries
from skewbench.execution.snakemake_process import WorkflowError, run_snakemake
from skewbench.execution.study_directory import (
    OVERRIDE_CONFIG_PATH,
    create_study_directory,
    write_config,
)
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_atomically


def run_study(
    directory: Path,
    config: Config,
    files: Mapping[str, bytes],
    study_name: str,
    *,
    is_override: bool,
    n_jobs: int | None,
    progress: bool,
) -> None:
    """Write `config` and `files` to `directory`, and run one study. Warn if a method fails.

    With `is_override`, config/config.yaml is not modified.
    """
    core_count = _to_core_count(n_jobs)
    try:
        validated_config = validate_config(config)
        create_study_directory(directory)
        for path, content in files.items():
            # The path holds a hash of the object, whose pickle can vary between sessions.
            if not (directory / path).exists():
                with write_atomically(directory / path) as temporary_path:
                    temporary_path.write_bytes(content)
        with chdir(directory):  # Validate first, so that a typo cannot replace a working config.
            resolve_study_entries(expand_config(validated_config))
        write_config(directory, config, "compare", is_override=is_override)
        failure_message = run_snakemake(
            directory,
            [study_name],
            core_count,
            OVERRIDE_CONFIG_PATH if is_override else None,
            show_progress=progress,
        )
    except InputError as error:
        raise InputError(_to_argument_names(str(error), study_name)) from None
    except WorkflowError as error:
        if not str(error).startswith("Error: "):
            raise
        message = str(error).removeprefix("Error: ")
        raise InputError(_to_argument_names(message, study_name)) from None
    if failure_message:
        summary = (directory / "results" / study_name / "answer.txt").read_text(encoding="utf-8")
        warnings.warn(f"{failure_message}\n\n{summary}", RuntimeWarning, stacklevel=3)


def _to_core_count(n_jobs: int | None) -> int | None:
    if n_jobs is None or n_jobs == -1:
        return None
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs < 1:
        raise InputError(f"n_jobs must be a positive integer, -1 or None, not {n_jobs!r}.")
    return int(n_jobs)


def _to_argument_names(message: str, study_name: str) -> str:
    """Shorten config paths to the argument's name, and remove command-line options."""
    message = re.sub(rf"^(studies\.{study_name}|datasets\.[^.\s]+)(\.|: )", "", message)
    message = re.sub(r"^grid\.strategy\b", "strategies", message)
    return re.sub(r" \(--[a-z][^()]*\)", "", message)
