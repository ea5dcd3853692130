"""The column types and roles that a file declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnMetadata:
    """Declared types and roles. Columns are identified by their index in the table."""

    label_column: int | None = None
    categorical_columns: frozenset[int] = frozenset()
    """Categorical even if their values are numbers."""
    case_sensitive_columns: frozenset[int] = frozenset()
    """Columns in which `b` and `B` are different categories."""
    numeric_columns: frozenset[int] = frozenset()
    integer_columns: frozenset[int] = frozenset()
    """Columns that the file stores with an integer type."""
    non_feature_columns: Mapping[int, str] = field(default_factory=dict)
    """Maps each column that is not a feature to the reason."""
    has_published_protocol: bool = False
    """True for a KEEL file, whose rows and columns define a benchmark task."""
    fold_sizes: tuple[int, ...] = ()
    """For KEEL's partition files, the row count of each test file, in the order of the rows."""
