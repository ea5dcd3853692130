"""Convert a pandas DataFrame to a table, keeping the categories that its dtypes declare."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from skewbench.io.categorical import FactorizedColumn, set_categorical_columns
from skewbench.io.cells import clean_text
from skewbench.io.table import SourceConfig, Table, build_table, get_missing_markers


def build_frame_table(
    frame: pd.DataFrame, source: SourceConfig, categorical_names: Collection[str] = ()
) -> Table:
    """Parse `frame`. Columns of dtype `category` or in `categorical_names` are kept verbatim."""
    table = build_table(
        frame,
        [clean_text(str(name)) for name in frame.columns.tolist()],
        np.arange(len(frame)) + 1,
        source.get("decimal"),
        missing_markers=get_missing_markers(source),
    )
    categorical_columns = {
        index: _factorize_series(frame.iloc[:, index])
        for index, (name, dtype) in enumerate(
            zip(frame.columns.tolist(), frame.dtypes, strict=True)
        )
        if name in categorical_names or isinstance(dtype, pd.CategoricalDtype)
    }
    return set_categorical_columns(table, categorical_columns)


def _factorize_series(column: pd.Series) -> FactorizedColumn:
    indices, values = pd.factorize(column)
    return [clean_text(str(value)) for value in values], indices
