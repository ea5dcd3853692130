"""Locate KEEL's partition files, NAME-5-1tra.dat, NAME-5-1tst.dat and so on, for `fold: keel`."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skewbench.utils.errors import InputError

KEEL_FOLD_OPTION = "keel"
_FILE_NAME = re.compile(r"(?P<stem>.+-(?P<count>[1-9]\d{0,2})[a-z]*)-\d+(?:tra|tst)\.dat")


def list_partition_names(source: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return each fold's training and test file; empty unless `source` has KEEL partitions.

    The names are relative to the directory of `source["path"]`, or to that zip archive.
    """
    if source.get("fold") not in (KEEL_FOLD_OPTION, [KEEL_FOLD_OPTION]):
        return []
    path = Path(source["path"])
    names = [path.name]
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    count_by_stem = {
        match["stem"]: int(match["count"]) for match in map(_FILE_NAME.fullmatch, names) if match
    }
    if len(count_by_stem) > 1:
        raise InputError(
            f"{path} holds several sets of partition files: {', '.join(count_by_stem)}. Extract "
            "it, and give the path of one file."
        )
    return [
        (f"{stem}-{fold}tra.dat", f"{stem}-{fold}tst.dat")
        for stem, count in count_by_stem.items()
        for fold in range(1, count + 1)
    ]


def list_partition_files(source: Mapping[str, Any]) -> list[Path]:
    """Return the partition files beside `source["path"]`, which are all part of the dataset."""
    path, partitions = Path(source["path"]), list_partition_names(source)
    if not partitions or zipfile.is_zipfile(path):
        return []
    files = [path.with_name(name) for names in partitions for name in names]
    for file in files:
        if not file.is_file():
            raise InputError(f"`fold: keel` (--fold) needs the partition file {file}.")
    return files
