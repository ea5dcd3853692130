"""The config keys that locate a dataset, for modules that must not import the downloader."""

LOCATION_KEYS = ("path", "url", "openml")
