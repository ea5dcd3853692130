"""Read KEEL's partition files as one table: the rows of all test files, in the order of folds."""

import re
import zipfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from skewbench.io import limits
from skewbench.io.formats.arff import read_arff
from skewbench.io.reader import wrap_read_errors
from skewbench.io.table import SourceConfig, Table
from skewbench.utils.errors import InputError

_DATA_MARKER = re.compile(r"\s*@data\b", re.IGNORECASE)


def read_keel_partitions(source: SourceConfig, partitions: list[tuple[str, str]]) -> Table:
    """Read the result of `list_partition_names`. `metadata.fold_sizes` records the folds."""
    lines_by_name = _read_lines(source, [name for names in partitions for name in names])
    tables = {}
    for name, lines in lines_by_name.items():
        with wrap_read_errors(Path(name)):
            tables[name] = read_arff(iter(lines), is_keel=True)
    test_names = [test_name for _, test_name in partitions]
    for name, table in tables.items():
        if table.header != tables[test_names[0]].header:
            raise InputError(f"{name} declares other attributes than {test_names[0]}.")
    all_rows = sum((_count_rows(tables[name]) for name in test_names), Counter[tuple[str, ...]]())
    for train_name, test_name in partitions:
        if _count_rows(tables[train_name]) + _count_rows(tables[test_name]) != all_rows:
            raise InputError(
                f"{train_name} does not hold exactly the rows of the other folds' test files, as "
                "`fold: keel` (--fold) requires. Use the partitions from before any resampling or "
                "other preprocessing."
            )
    lines = list(lines_by_name[test_names[0]])
    for name in test_names[1:]:
        is_marker = [bool(_DATA_MARKER.match(line)) for line in lines_by_name[name]]
        if True not in is_marker:
            raise InputError(f"{name} has no @data line.")
        lines += lines_by_name[name][is_marker.index(True) + 1 :]
    table = read_arff(iter(lines), is_keel=True)
    locations = [f"{line} of {name}" for name in test_names for line in tables[name].locations]
    fold_sizes = tuple(len(tables[name].locations) for name in test_names)
    return replace(
        table,
        locations=np.array(locations, object),
        row_numbers=np.arange(len(locations)) + 1,
        metadata=replace(table.metadata, fold_sizes=fold_sizes),
    )


def _read_lines(source: SourceConfig, names: list[str]) -> dict[str, list[str]]:
    path = Path(source["path"])
    with ExitStack() as stack:
        directory: Path | zipfile.Path = path.parent
        if zipfile.is_zipfile(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            limits.check_byte_count(sum(member.file_size for member in archive.infolist()))
            directory = zipfile.Path(archive)
        if missing_names := [name for name in names if not (directory / name).is_file()]:
            raise InputError(f"`fold: keel` (--fold) needs the partition file {missing_names[0]}.")
        encoding = source.get("encoding", "utf-8-sig")
        return {name: (directory / name).read_text(encoding=encoding).split("\n") for name in names}


def _count_rows(table: Table) -> Counter[tuple[str, ...]]:
    return Counter(zip(*map(table.get_raw_column, range(table.column_count)), strict=True))
