"""The datasets that a config can refer to, and the keys of their entries that are paths."""

from skewbench.config.schema import Config, load_bundled_yaml

DATASET_FILE_KEYS = ("path", "labels", "test")


def list_dataset_names(config: Config) -> list[str]:
    return list(load_bundled_yaml("config/datasets.yaml") | config["datasets"])
