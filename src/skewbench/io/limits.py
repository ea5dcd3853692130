"""Input size limits. Every reader checks them before it allocates an array."""

from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count

MAX_ROWS = 5_000_000
MAX_COLUMNS = 500_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 100
MAX_LINE_CHARACTERS = 50_000_000
MAX_BYTES = 8 * 2**30


def check_table_shape(row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS or row_count * column_count > MAX_CELLS:
        raise InputError(
            f"reading stopped at {format_count(row_count, 'row')} and "
            f"{format_count(column_count, 'column')}: the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Use a sample of the rows or fewer columns."
        )


def check_byte_count(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(
            f"the file exceeds the size limit of {MAX_BYTES / 2**30:g} GiB. "
            "Use a sample of the rows or fewer columns."
        )
