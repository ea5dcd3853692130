"""Detect columns that parse as numbers but contain codes or lists."""

from collections.abc import Iterator

import numpy as np

from skewbench.io.cells import format_canonical_number
from skewbench.io.findings import Finding
from skewbench.io.numeric_categories import ZERO_PADDED_PATTERN
from skewbench.loading.checks.auto_fix import AutoFix
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import format_column_names, format_option, quote_text

_MAX_CHOICE = 30


def check_leading_zeros(data: ParsedTable) -> Iterator[AutoFix]:
    table, examples = data.features.table, {}
    for index in sorted(table.raw_cells.keys() & data.features.column_indices):
        if table.column_names[index] not in data.schema.categories:
            cells = table.get_raw_column(index)
            example = next(filter(ZERO_PADDED_PATTERN.fullmatch, cells), None)
            if example and not np.any(table.numbers[:, index] % 1 > 0):
                examples[table.column_names[index]] = example
    if not examples:
        return
    names = list(examples)
    evidence = (
        f"Numbers in {format_column_names(names)} have leading zeros, as codes do: "
        f"{quote_text(examples[names[0]])}."
    )
    remedy = (
        "They are read as categories. To read them as numbers, set "
        f"{format_option('ignore_checks', ['leading-zeros'])}."
    )
    source = data.source | {"text": [*data.source.get("text", []), *names]}
    finding = Finding("leading-zeros", "fixed", evidence, remedy, names)
    yield AutoFix(finding, lambda: ParsedTable.from_roles(data.roles, source))


def check_multiple_choice(data: ParsedTable) -> Iterator[Finding]:
    """Report columns in which every decimal comma separates two ascending choices, as in `1,3`."""
    if data.roles.table.decimal_mark != "," or "decimal" in data.source:
        return
    for name, column in zip(data.numeric_names, data.raw_numbers.T, strict=True):
        if not 0 <= np.nanmin(column) <= np.nanmax(column) <= _MAX_CHOICE:
            continue
        levels = np.unique(column[~np.isnan(column)]).tolist()
        pairs = [
            [int(part) for part in format_canonical_number(level).split(".")]
            for level in levels
            if level % 1 and level > 1e-3
        ]
        choices = {int(level) for level in levels} | {int(max(levels)) + 1}
        # Half steps such as 1,5 and 2,5 all end in one digit.
        if len({second for _, second in pairs}) > 1 and all(
            first < second and second in choices for first, second in pairs
        ):
            first, second = pairs[0]
            evidence = (
                f"Column {quote_text(name)} holds '{first},{second}', which is either the number "
                f"{first}.{second} or a list of the choices {first} and {second}."
            )
            remedy = (
                f"If it holds lists, set {format_option('text', [name])}. If it holds numbers, "
                f"set {format_option('decimal', ',')}."
            )
            yield Finding("multiple-choice", "stop", evidence, remedy, [name])
