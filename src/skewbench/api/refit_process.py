"""Refit a study's method in a new process.

In the caller's process, a fit would use any earlier version of the user's files that it had
imported, and would reseed the global random generators.
"""

import json
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from skewbench.utils.errors import InputError

if TYPE_CHECKING:
    from skewbench.api.model import Model

_MODEL_FILE, _RESULT_FILE = "refit.model", "result.json"


def refit_in_subprocess(
    directory: Path, study: str, dataset: str | None, method: str | None
) -> "Model":
    """Call `refit_method` in a new process, and return its model."""
    with TemporaryDirectory() as temporary_path:
        arguments = json.dumps([temporary_path, str(directory), study, dataset, method])
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                # These imports take a second, which overlaps with the fit.
                from skewbench.api.model import load_model
                from skewbench.pipeline.model import read_names_to_trust

                error_output = process.communicate()[1]
            finally:
                process.kill()
        if process.returncode:
            raise RuntimeError(
                f"The fit exited with status {process.returncode}:\n{error_output[-2000:]}"
            )
        result = json.loads(Path(temporary_path, _RESULT_FILE).read_bytes())
        if "error" in result:
            raise InputError(result["error"])
        if not result["is_recommended"]:
            warnings.warn(
                f"The study recommends no method. The best score is {result['method']}'s.",
                stacklevel=3,
            )
        model_path = Path(temporary_path, _MODEL_FILE)
        return load_model(model_path, read_names_to_trust(model_path))


def _refit_and_save(
    output_directory: str, directory: str, study: str, dataset: str | None, method: str | None
) -> None:
    from skewbench.api.refit import refit_method

    try:
        refit = refit_method(Path(directory), study, dataset, method)
        refit.pipeline.save(Path(output_directory, _MODEL_FILE))
        result = {"method": refit.method, "is_recommended": refit.is_recommended}
    except InputError as error:
        result = {"error": str(error).replace("--dataset", "`dataset`")}
    Path(output_directory, _RESULT_FILE).write_text(json.dumps(result))


if __name__ == "__main__":
    _refit_and_save(*json.loads(sys.argv[1]))
