"""Read the merged cells of an OpenDocument sheet, which calamine does not report."""

import zipfile
from typing import IO
from xml.etree.ElementTree import Element, iterparse

MergedRanges = list[tuple[tuple[int, int], tuple[int, int]]]
"""The first and the last cell of each merged range, as 0-based (row, column)."""

_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_ods_merged_ranges(file: IO[bytes], sheet_name: str) -> MergedRanges | None:
    """Return the merged ranges of the sheet, or None if `file` is not an .ods workbook."""
    if not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as archive:
        if "content.xml" not in archive.namelist():
            return None
        with archive.open("content.xml") as content:
            return _parse_merged_ranges(content, sheet_name)


def _parse_merged_ranges(content: IO[bytes], sheet_name: str) -> MergedRanges:
    merged_ranges: MergedRanges = []
    row = 0
    for _, element in iterparse(content):
        if element.tag == f"{_TABLE_NAMESPACE}table-row":
            column = 0
            for cell in element:
                if (row_span := _get_count_attribute(cell, "rows-spanned")) > 1:
                    last_column = column + _get_count_attribute(cell, "columns-spanned") - 1
                    merged_ranges.append(((row, column), (row + row_span - 1, last_column)))
                column += _get_count_attribute(cell, "columns-repeated")
            row += _get_count_attribute(element, "rows-repeated")
            element.clear()
        elif element.tag == f"{_TABLE_NAMESPACE}table":
            if element.get(f"{_TABLE_NAMESPACE}name") == sheet_name:
                return merged_ranges
            merged_ranges, row = [], 0
    return []


def _get_count_attribute(element: Element, attribute: str) -> int:
    return int(element.get(f"{_TABLE_NAMESPACE}number-{attribute}", 1))
