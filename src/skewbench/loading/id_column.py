"""Select the ID column that identifies rows in the output."""

from skewbench.io.id_column_names import infer_id_kind, is_explicit_id_name
from skewbench.io.table import Table

_MAX_CANDIDATE_COUNT = 10


def select_id_column(
    table: Table, candidate_indices: list[int], group_index: int | None
) -> int | None:
    """Select the ID column, preferring unique values and then an ID-like name."""
    column_indices = [
        column_index
        for column_index in sorted(candidate_indices)[:_MAX_CANDIDATE_COUNT]
        if not _is_free_text(table, column_index)
    ]
    if group_index is not None:
        column_indices.append(group_index)
    if len(column_indices) < 2:
        return column_indices[0] if column_indices else None

    def get_priority(column_index: int) -> tuple[bool, bool]:
        return len(table.factorize_column(column_index)[0]) == len(table.locations), _has_id_name(
            table, column_index
        )

    return max(column_indices, key=get_priority)


def get_id_column_name(table: Table, column_index: int) -> str:
    """Return the column's name, or "sample" for a transposed matrix.

    The top-left cell of such a matrix describes its features, not its samples.
    """
    if table.location_kind == "sample" and column_index == 0:
        return "sample"
    return table.column_names[column_index]


def _has_id_name(table: Table, column_index: int) -> bool:
    return (
        is_explicit_id_name(table.column_names[column_index])
        or infer_id_kind(table.column_names[column_index]) is not None
    )


def _is_free_text(table: Table, column_index: int) -> bool:
    """Detect remarks and personal names, which must not be printed with results by default."""
    if _has_id_name(table, column_index) or not (table.header and table.header[column_index]):
        return False
    texts = [
        table.strings[code] for code in set(table.string_codes[:, column_index].tolist()) - {0}
    ]
    return bool(texts) and (
        len(texts) < len(table.locations) / 2 or any(" " in text for text in texts)
    )
