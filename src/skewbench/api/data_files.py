"""Convert the data arguments of `compare` to a table, and a table to a Parquet file."""

import io
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from skewbench.utils.errors import InputError
from skewbench.utils.file_names import make_slug


def to_frame(data: Any, argument: str) -> pd.DataFrame:
    """Return a shallow copy of `data` with string column names: x0, x1, ... for an array."""
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
        frame.columns = pd.Index(map(str, data.columns))
    elif hasattr(data, "toarray"):
        raise InputError(f"{argument} is a sparse matrix. Pass {argument}.toarray().")
    elif (array := np.asarray(data)).ndim == 2:
        columns = [f"x{index}" for index in range(array.shape[1])]
        frame = pd.DataFrame(data, columns=columns).infer_objects()
    else:
        raise InputError(
            f"{argument} must be a DataFrame, a 2-D array or a file path, not "
            f"{type(data).__name__} of shape {array.shape}."
        )
    if frame.empty:
        raise InputError(f"{argument} is empty: its shape is {frame.shape}.")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{argument} has more than one column named '{name}'.")
    return frame


def add_column(frame: pd.DataFrame, values: Any, name: str, argument: str) -> str:
    """Append `values` to `frame` by position, as `name` or a variant of it. Return that name."""
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else np.ravel(values)
    if np.shape(values) != (len(frame),):
        raise InputError(
            f"{argument} must have one value per row, shape ({len(frame)},), not "
            f"{np.shape(values)}."
        )
    series = pd.Series(values)
    if (
        isinstance(values, pd.Series)
        and not series.index.equals(frame.index)
        and series.index.isin(frame.index).all()
        and frame.index.isin(series.index).all()
    ):
        raise InputError(
            f"{argument} has the index of `data` in another order. Reorder it, or pass "
            f"{argument}.to_numpy() to match rows by position."
        )
    if str(series.name) in frame and frame[str(series.name)].array.equals(series.array):
        raise InputError(
            f"{argument} is also the column '{series.name}' of `data`, where it would be a "
            f"feature. Pass {'label' if argument == 'y' else argument}='{series.name}' instead."
        )
    # Column names are matched case-insensitively.
    while name.casefold() in map(str.casefold, frame.columns):
        name += "_"
    frame[name] = series.array
    return name


def build_data_file(frame: pd.DataFrame, name: str, argument: str) -> tuple[str, bytes]:
    """Return a path in the study directory and the Parquet content of `frame`, without its index.

    The path holds a hash of the content, so it never replaces another file.
    """
    frame = frame.copy(deep=False)
    frame.attrs = {}
    try:
        frame.to_parquet(content := io.BytesIO(), index=False)
    except (pyarrow.ArrowException, TypeError, OverflowError) as error:
        raise InputError(
            f"{argument} cannot be stored as Parquet: {'; '.join(map(str, error.args))}. Give "
            "each column one type, as with `astype`."
        ) from error
    content_hash = sha256(content.getbuffer()).hexdigest()[:10]
    return f"data/raw/{content_hash}/{make_slug(name)}.parquet", content.getvalue()
