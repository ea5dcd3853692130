"""Read Parquet files."""

from dataclasses import replace
from typing import IO

import pyarrow.parquet
from pyarrow import ArrowException, Field, Schema, types

from skewbench.io import limits
from skewbench.io.findings import Finding
from skewbench.io.frames import build_frame_table
from skewbench.io.table import SourceConfig, Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import quote_text


def read_parquet(file: IO[bytes], source: SourceConfig) -> Table:
    try:
        parquet_file = pyarrow.parquet.ParquetFile(file)
        limits.check_table_shape(parquet_file.metadata.num_rows, parquet_file.metadata.num_columns)
        nested_names = [
            column.name for column in parquet_file.schema_arrow if types.is_nested(column.type)
        ]
        flat_table = parquet_file.read().drop_columns(nested_names)
        # Python's dates end in the year 9999; text and timestamps without a zone do not.
        flat_table = flat_table.cast(pyarrow.schema(map(_widen_date_range, flat_table.schema)))
        frame = flat_table.to_pandas(ignore_metadata=True)
    except ArrowException as error:
        raise InputError(f"the file cannot be read as Parquet ({error}). Save it again.") from error
    if frame.empty:
        raise InputError("the file contains no rows of data.")
    table = build_frame_table(frame, source, _find_categorical_names(parquet_file.schema_arrow))
    findings = [
        Finding("excluded-columns", "fixed", f"Left out column {quote_text(name)}: it holds lists.")
        for name in nested_names
    ]
    integer_columns = frozenset(
        index for index, dtype in enumerate(frame.dtypes) if dtype.kind in "iu"
    )
    table = replace(table, metadata=replace(table.metadata, integer_columns=integer_columns))
    return table.with_findings(*findings)


def _widen_date_range(column: Field) -> Field:
    if types.is_date(column.type):
        return column.with_type(pyarrow.string())
    if types.is_timestamp(column.type) and column.type.tz:
        return column.with_type(pyarrow.timestamp(column.type.unit))  # In UTC.
    return column


def _find_categorical_names(schema: Schema) -> set[str]:
    """Find string categoricals by their dictionary type, and numeric ones in pandas' metadata."""
    pandas_columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column.name for column in schema if types.is_dictionary(column.type)} | {
        column.get("field_name")
        for column in pandas_columns
        if column["pandas_type"] == "categorical"
    }
