"""Read spreadsheets: .xlsx, .xls, .xlsb and .ods."""

import fnmatch
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

from skewbench.io import limits
from skewbench.io.cells import clean_text, normalize_name
from skewbench.io.formats.delimited import resolve_decimal_mark
from skewbench.io.formats.ods import MergedRanges, read_ods_merged_ranges
from skewbench.io.header import (
    describe_skipped_descriptions,
    describe_skipped_lines,
    find_description_rows,
    find_table_start,
)
from skewbench.io.table import SourceConfig, Table, build_table, get_missing_markers
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

_MAX_INSPECTED_ROWS = 200


def read_excel(file: IO[bytes], source: SourceConfig, expected_names: Collection[str]) -> Table:
    _check_sheet_dimensions(file)
    try:
        with pd.ExcelFile(file, engine="calamine") as workbook:
            sheet_names = [
                sheet.name
                for sheet in workbook.book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            ]
            sheet_name, frame = _select_sheet(workbook, sheet_names, source, expected_names)
            merged_ranges = read_ods_merged_ranges(file, sheet_name)
            if merged_ranges is None:
                merged_ranges = workbook.book.get_sheet_by_name(sheet_name).merged_cell_ranges or []
    except CalamineError as error:
        if _is_encrypted(file):
            raise InputError("the file is encrypted. Save a copy without a password.") from error
        raise InputError(
            f"the file cannot be read as a workbook ({error}). Save it again."
        ) from error
    frame = frame.loc[frame.index >= source.get("skip", 0)]
    if frame.empty:
        raise InputError(f"sheet {quote_text(sheet_name)} contains no rows.")

    rows = _get_leading_rows(frame)
    start_index, has_header = find_table_start(rows, source, expected_names)
    skip_notes = describe_skipped_lines(rows[:start_index])
    frame = _fill_merged_cells(frame, merged_ranges)
    if has_header:
        start_index = _find_last_header_row(frame, start_index, merged_ranges)
    body_index = start_index + has_header
    descriptions = find_description_rows(rows[body_index:], source) if has_header else []
    skip_notes += describe_skipped_descriptions(descriptions)
    body = frame.iloc[body_index + len(descriptions) :]
    if body.empty:
        raise InputError(f"sheet {quote_text(sheet_name)} contains no rows of data.")
    # Only numbers that are stored as text have a decimal mark.
    text_cells = [
        [clean_text(cell) for cell in row if isinstance(cell, str)]
        for row in body.head(_MAX_INSPECTED_ROWS).to_numpy()
    ]
    table = build_table(
        body.mask(body == "").infer_objects(),
        _get_leading_rows(frame.iloc[[start_index]])[0] if has_header else None,
        np.asarray(body.index) + 1,
        resolve_decimal_mark(text_cells, source),
        missing_markers=get_missing_markers(source),
    )
    row_offset = frame.index[body_index - 1] + 1 if body_index else source.get("skip", 0)
    sheet_notes = (
        [f"Read sheet {quote_text(sheet_name)}."]
        if len(sheet_names) > 1 and "sheet" not in source
        else []
    )
    return replace(table, row_numbers=table.locations - row_offset).with_notes(
        *sheet_notes, *skip_notes
    )


def _is_encrypted(file: IO[bytes]) -> bool:
    """Try each suffix, since calamine detects a password only if it matches the format."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "workbook")
        file.seek(0)
        path.write_bytes(file.read())
        for suffix in (".xlsx", ".xls", ".ods"):
            path = path.rename(path.with_suffix(suffix))
            try:
                CalamineWorkbook.from_path(path).close()
            except PasswordError:
                return True
            except CalamineError:
                continue
    return False


def _fill_merged_cells(frame: pd.DataFrame, merged_ranges: MergedRanges) -> pd.DataFrame:
    """Copy each merged cell's value to all of its rows, but only in its first column."""
    if not merged_ranges:
        return frame
    cells, sheet_rows = frame.to_numpy(copy=True), frame.index.to_numpy()
    for (top, column), (bottom, _) in merged_ranges:
        start, stop = np.searchsorted(sheet_rows, [top, bottom + 1])
        if start < stop and sheet_rows[start] == top and column < cells.shape[1]:
            cells[start:stop, column] = cells[start, column]
    return pd.DataFrame(cells, index=frame.index, dtype=object)


def _find_last_header_row(
    frame: pd.DataFrame, start_index: int, merged_ranges: MergedRanges
) -> int:
    """Return the header's last row index. Vertically merged names make it span several rows."""
    row = frame.index[start_index]
    bottom = max((bottom for (top, _), (bottom, _) in merged_ranges if top == row), default=row)
    return int(np.searchsorted(frame.index, bottom, side="right")) - 1


def _check_sheet_dimensions(file: IO[bytes]) -> None:
    """Check the declared dimensions: a sheet is loaded densely, up to its most distant cell."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
                with archive.open(name) as sheet:
                    last_cell = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if last_cell:
                    column_count = reduce(
                        lambda total, letter: 26 * total + letter - 64, last_cell[1], 0
                    )
                    limits.check_table_shape(int(last_cell[2]), column_count)
    file.seek(0)


def _select_sheet(
    workbook: pd.ExcelFile,
    sheet_names: list[str],
    source: SourceConfig,
    expected_names: Collection[str],
) -> tuple[str, pd.DataFrame]:
    if "sheet" in source:
        name_by_reference = {str(number): name for number, name in enumerate(sheet_names, 1)}
        name_by_reference |= {normalize_name(name): name for name in sheet_names}
        if (name := name_by_reference.get(normalize_name(str(source["sheet"])))) is None:
            raise make_unknown_name_error(
                "sheet", source["sheet"], sheet_names, format_option("sheet")
            )
        return name, _load_sheet(workbook, name)

    frames = {
        name: frame for name in sheet_names if not (frame := _load_sheet(workbook, name)).empty
    }
    if not frames:
        raise InputError("the file contains no rows.")
    candidates = [name for name, frame in frames.items() if min(frame.shape) > 1] or list(frames)
    if len(candidates) > 1:
        candidates = [
            name for name in candidates if _has_expected_column(frames[name], expected_names)
        ] or candidates
    if len(candidates) > 1:
        candidate_list = format_truncated_list([quote_text(name) for name in candidates])
        raise InputError(
            f"the data could be in any of the sheets {candidate_list}. "
            f"Choose one with {format_option('sheet')}."
        )
    return candidates[0], frames[candidates[0]]


def _load_sheet(workbook: pd.ExcelFile, name: str) -> pd.DataFrame:
    """Return the rows that are not blank, indexed by their 0-based row in the sheet."""
    frame = pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
    limits.check_table_shape(*frame.shape)
    is_filled = [any(clean_text(str(cell)) for cell in row) for row in frame.to_numpy()]
    return frame.loc[is_filled]


def _get_leading_rows(frame: pd.DataFrame) -> list[list[str]]:
    return [
        [clean_text(str(cell)) for cell in row]
        for row in frame.head(_MAX_INSPECTED_ROWS).to_numpy()
    ]


def _has_expected_column(frame: pd.DataFrame, expected_names: Collection[str]) -> bool:
    """Search the header rows only, since a data dictionary lists the names down a column."""
    rows = _get_leading_rows(frame)
    start_index, _ = find_table_start(rows, {"header": True}, ())
    return any(
        normalize_name(cell) in expected_names
        for row in rows[start_index : start_index + 2]
        for cell in row
    )
