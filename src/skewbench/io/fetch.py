"""Resolve a dataset's source to a local file, with any metadata stored outside that file."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from skewbench.io.download import download_file
from skewbench.io.locations import LOCATION_KEYS
from skewbench.io.openml import fetch_openml_metadata
from skewbench.utils.errors import InputError
from skewbench.utils.files import compute_file_digest
from skewbench.utils.formatting import format_truncated_list, quote_text


def fetch_source(source: Mapping[str, Any], download_directory: Path) -> dict[str, Any]:
    """Download a dataset if necessary, and return its source config for `read_dataset`.

    Parameters
    ----------
    source : mapping
        The dataset's config entry, with exactly one of `LOCATION_KEYS`.
    download_directory : Path
        Where downloads are cached.

    Returns
    -------
    dict
        `source`, JSON-serializable, with its location replaced by a local `path`. OpenML metadata
        adds `ignored`, `source_warnings` and a default `label`. A SAS catalog adds `value_labels`.
    """
    _validate_location(source)
    defaults: dict[str, Any] = {}
    if "openml" in source:
        metadata = fetch_openml_metadata(source["openml"], download_directory)
        if len(metadata.target_columns) == 1:
            defaults["label"] = metadata.target_columns[0]
        # With multiple targets, none may be used as a feature for another.
        if ignored_columns := metadata.ignored_columns + (
            metadata.target_columns if len(metadata.target_columns) > 1 else []
        ):
            defaults["ignored"] = ignored_columns
        if metadata.status != "active":
            defaults["source_warnings"] = [
                f"OpenML data set {source['openml']} has status {quote_text(metadata.status)}, not "
                "'active', so it may have known errors. Look there for an active version."
            ]
    path = fetch_data_file({**defaults, **source}, download_directory).expanduser()
    if catalog := _find_sas_catalog(path):
        from skewbench.io.formats.stat_packages import read_sas_catalog

        defaults["value_labels"] = read_sas_catalog(catalog)
    options = {key: source[key] for key in source if key not in LOCATION_KEYS}
    return defaults | options | {"path": str(path)}


def fetch_data_file(source: Mapping[str, Any], download_directory: Path) -> Path:
    """Return the local path of `source`, downloading it unless a verified copy is cached."""
    _validate_location(source)
    if "path" in source:
        return Path(source["path"])
    sha256 = source.get("sha256", "").lower()
    if "openml" in source:
        return _fetch_openml_file(source, sha256, download_directory)
    if not sha256:
        raise InputError(f"{source['url']} needs a 'sha256' (--sha256), so that reruns are exact.")
    suffixes = PurePosixPath(urlsplit(source["url"]).path).suffixes[-2:]
    destination = download_directory / (
        sha256[:16] + "".join(suffix for suffix in suffixes if suffix[1:].isalnum())
    )
    if not (destination.is_file() and compute_file_digest(destination) == sha256):
        download_file(source["url"], destination, {"sha256": sha256})
    return destination


def _validate_location(source: Mapping[str, Any]) -> None:
    if sum(key in source for key in LOCATION_KEYS) != 1:
        raise InputError("A dataset needs exactly one of 'path', 'url' and 'openml'.")


def _fetch_openml_file(source: Mapping[str, Any], sha256: str, download_directory: Path) -> Path:
    dataset_id = source["openml"]
    metadata = fetch_openml_metadata(dataset_id, download_directory)
    if "label" not in source:  # Unlike in Weka, the class need not be the last column.
        targets = (
            format_truncated_list([quote_text(name) for name in metadata.target_columns]) or "none"
        )
        raise InputError(
            f"OpenML data set {dataset_id} needs a `label` (--label). Its targets: {targets}."
        )
    destination = download_directory / f"openml-{dataset_id}.arff"
    checksums = {"md5": metadata.md5} | ({"sha256": sha256} if sha256 else {})
    if not (destination.is_file() and compute_file_digest(destination, "md5") == metadata.md5):
        download_file(metadata.url, destination, checksums)
    return destination


def _find_sas_catalog(path: Path) -> Path | None:
    if path.suffix.lower() != ".sas7bdat":
        return None
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in candidates if catalog.is_file()), None)
