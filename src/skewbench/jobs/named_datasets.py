"""Store a dataset's column names, levels and dtypes apart from its arrays.

Only the stages that take a DataFrame read them, so renaming a column refits no other stage.
"""

from dataclasses import asdict, replace
from pathlib import Path

from skewbench import artifact
from skewbench.data.dataset import Dataset, Schema


def get_columns_path(directory: str | Path, columns_key: str) -> str:
    return f"{directory}/columns.{columns_key}.npz"


def save_columns(directory: str | Path, schema: Schema) -> None:
    header = {"schema": asdict(schema.strip_to_columns())}
    artifact.save(get_columns_path(directory, schema.hash_columns()), header, {})


def load_named_dataset(data_path: str, columns_key: str | None) -> Dataset:
    """Load the arrays and, unless `columns_key` is None, the columns stored under that key."""
    data = Dataset.load(data_path)
    if columns_key is None:
        return data
    header, _ = artifact.load(get_columns_path(Path(data_path).parent, columns_key))
    return replace(data, schema=Schema(**header["schema"]))
