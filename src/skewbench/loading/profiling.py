"""Read the training and test files of a dataset, and profile them."""

from skewbench.data.dataset import Dataset
from skewbench.io.table import SourceConfig
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.new_data.test_file import read_test_file


def read_dataset_with_profile(
    source: SourceConfig,
) -> tuple[Dataset, Dataset | None, DatasetProfile]:
    """Read all files of a dataset's config entry.

    Parameters
    ----------
    source : SourceConfig
        The dataset's config entry, with local paths.

    Returns
    -------
    data : Dataset
        The training data.
    test : Dataset or None
        The data of the `test` file, if `source` has one.
    profile : DatasetProfile
        The metadata of both.
    """
    data = read_dataset(source)
    test = read_test_file(source, data) if "test" in source else None
    return data, test, DatasetProfile.from_dataset(data, test)
