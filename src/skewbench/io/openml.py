"""Fetch the metadata of an OpenML dataset: its URL, checksum and column roles."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from skewbench.io.download import HttpStatusError, download_file, is_server_busy
from skewbench.utils.errors import InputError

_NOT_FOUND_STATUSES = (404, 412)
# Status 412 stands for any API error. Code 107, a database under load, is sent before the server
# has chosen the output format, so its body may be XML although JSON was requested.
_DATABASE_BUSY = re.compile(rb'(?:"code"\s*:\s*"?|<oml:code>\s*)107\b')


@dataclass(frozen=True)
class OpenmlMetadata:
    url: str
    md5: str
    target_columns: list[str]
    ignored_columns: list[str]
    """Row IDs, and columns that the uploader excluded from the features."""
    status: str
    """`active`, `deactivated` or `in_preparation`, when the description was downloaded."""


def fetch_openml_metadata(dataset_id: int, download_directory: Path) -> OpenmlMetadata:
    path = download_directory / f"openml-{dataset_id}.json"
    if not path.is_file():
        server = os.environ.get("SKEWBENCH_OPENML_URL", "https://www.openml.org").rstrip("/")
        try:
            download_file(f"{server}/api/v1/json/data/{dataset_id}", path, {}, _is_transient)
        except HttpStatusError as error:
            if _is_transient(error):
                raise InputError(
                    f"OpenML is overloaded and returned no metadata for data set {dataset_id}. "
                    "Try again later."
                ) from error
            if error.status not in _NOT_FOUND_STATUSES:
                raise
            raise InputError(
                f"OpenML has no public data set with the id {dataset_id}. Check that it is the "
                "id of a data set, and not of a task."
            ) from error
    try:
        description = json.loads(path.read_bytes())["data_set_description"]
        return OpenmlMetadata(
            description["url"],
            description["md5_checksum"],
            _parse_column_names(description.get("default_target_attribute")),
            _parse_column_names(description.get("row_id_attribute"))
            + _parse_column_names(description.get("ignore_attribute")),
            description.get("status", "active"),
        )
    except (ValueError, KeyError, TypeError) as error:
        path.unlink()
        raise InputError(
            f"OpenML returned invalid metadata for data set {dataset_id}. Check the id."
        ) from error


def _is_transient(error: HttpStatusError) -> bool:
    return is_server_busy(error) or bool(_DATABASE_BUSY.search(error.body))


def _parse_column_names(value: str | list[str] | None) -> list[str]:
    """Parse a list of names or, as some uploaders write it, one comma-separated string."""
    names = value if isinstance(value, list) else (value or "").split(",")
    return [stripped_name for name in names if (stripped_name := name.strip(" \"'"))]
