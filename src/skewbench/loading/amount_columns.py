"""Read the non-feature columns, any of which a cost metric may name as its amounts."""

from collections.abc import Iterable

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.loading.new_data.column_matching import find_training_column
from skewbench.loading.new_data.labeled_table import LabeledTable
from skewbench.loading.parsed_table import ParsedTable


def read_non_feature_columns(data: ParsedTable) -> dict[str, np.ndarray]:
    """Return the numbers in each column but the features and the label. Text is NaN."""
    excluded_names = {*data.schema.columns, data.roles.label_name}
    return {
        name: table.numbers[:, index].copy()
        for table in (data.roles.label_table, data.features.table)
        for index, name in enumerate(table.column_names[: table.column_count])
        if name not in excluded_names
    }


def read_new_columns(
    labeled: LabeledTable, names: Iterable[str], schema: Schema
) -> dict[str, np.ndarray]:
    """Return the numbers in the training file's columns `names`. An absent column is all NaN."""
    columns = {}
    for name in names:
        columns[name] = np.full(len(labeled.y), np.nan)
        for table in (labeled.label_table, labeled.table):
            if (index := find_training_column(table, name, schema)) is not None:
                columns[name] = table.numbers[:, index]
    return columns
