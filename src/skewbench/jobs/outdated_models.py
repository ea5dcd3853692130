"""Write a marker file beside each saved model that the study's report no longer describes."""

from collections.abc import Container
from pathlib import Path

from skewbench import artifact
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_text_atomically

_MARKER_TEMPLATE = (
    "{name} was not fitted on the data, settings and code that the study's report now describes. "
    "`skewbench fit` makes one that is.\n"
)


def get_outdated_marker_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.OUTDATED.txt")


def read_model_origin(model_path: Path) -> str | None:
    """Return the model's origin: "" if it has none, None if the file is not a skewbench model."""
    try:
        return artifact.load(model_path, header_only=True)[0]["about"].get("origin") or ""
    except (InputError, KeyError, FileNotFoundError):
        return None


def mark_outdated_models(directory: Path, current_origins: Container[str]) -> None:
    for model_path in directory.glob("models/*/*.model"):
        if (origin := read_model_origin(model_path)) is None:
            continue
        if origin in current_origins:
            get_outdated_marker_path(model_path).unlink(missing_ok=True)
        else:
            write_text_atomically(
                get_outdated_marker_path(model_path), _MARKER_TEMPLATE.format(name=model_path.name)
            )
