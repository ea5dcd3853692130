"""Read the sparse LIBSVM format: a label, then `index:value` pairs."""

from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

from skewbench.io import limits
from skewbench.io.column_metadata import ColumnMetadata
from skewbench.io.table import Table, build_table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option


def read_libsvm(file: IO[bytes]) -> Table:
    try:
        matrix, labels = load_svmlight_file(file, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"the file cannot be read as LIBSVM ({error}). Each line must be "
            f"`label index:value ...`; for another format, set {format_option('format')}."
        ) from error
    # A column is named by its index in the file, whether those start at 0 or at 1.
    first_index = 0 if (matrix.indices == 0).any() else 1
    limits.check_table_shape(*matrix.shape)
    header = [*map(str, range(first_index, matrix.shape[1])), "label"]
    frame = pd.DataFrame(np.column_stack([matrix[:, first_index:].toarray(), labels]), copy=False)
    table = build_table(frame, header, np.arange(len(labels)) + 1, ".")
    return replace(table, metadata=ColumnMetadata(label_column=len(header) - 1), is_sparse=True)
