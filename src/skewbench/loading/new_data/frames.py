"""Convert an in-memory DataFrame or array to a table like one that is read from a file."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skewbench.data.dataset import Schema
from skewbench.io.frames import build_frame_table
from skewbench.io.table import Table
from skewbench.loading.new_data.column_matching import get_na_like_categories
from skewbench.utils.errors import InputError


def build_input_table(X: Any, schema: Schema) -> Table:
    """Parse `X`. Its columns are matched by name if it has names, and otherwise by position."""
    frame = X if isinstance(X, pd.DataFrame) else _convert_to_frame(X)
    if frame.empty:
        raise InputError(f"expected at least one row and one column, got shape {frame.shape}.")
    names, has_header = schema.columns, schema.source["layout"]["header"]
    has_names = any(isinstance(name, str) for name in frame.columns) or (
        has_header and isinstance(X, pd.DataFrame) and {*map(str, frame.columns)} >= {*names}
    )
    if not has_names and has_header:
        if frame.shape[1] != len(names):
            raise InputError(
                f"expected the {len(names)} columns of `feature_names_in_`, got {frame.shape[1]}. "
                "Pass a DataFrame to match columns by name."
            )
        frame = frame.set_axis(names, axis=1)
    source = {"known_words": get_na_like_categories(schema)}
    table = build_frame_table(_convert_unsupported_columns(frame), source)
    return table if has_names or has_header else replace(table, header=None)


def _convert_to_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "to_pandas"):  # Polars and Arrow, whose column names must not be lost.
        return X.to_pandas()
    if isinstance(X, list | tuple):
        array = np.array(X, object)  # Otherwise one string would turn all numbers into text.
    else:
        array = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
    if array.ndim != 2:
        raise InputError(
            f"expected a DataFrame or a 2D array, got {type(X).__name__} of shape {array.shape}. "
            "For one row, pass `frame.iloc[[i]]` or `array[[i]]`."
        )
    return pd.DataFrame(array).infer_objects()


def _convert_unsupported_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert timestamps to UTC, as the Parquet reader does, and lists or dicts to text."""
    for index, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.DatetimeTZDtype):
            column = frame.iloc[:, index].dt.tz_convert(None)
        elif dtype == np.object_ and not all(map(pd.api.types.is_hashable, frame.iloc[:, index])):
            column = frame.iloc[:, index].map(str)
        else:
            continue
        frame = frame.copy(deep=False)
        frame.isetitem(index, column)
    return frame
