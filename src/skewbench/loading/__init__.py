"""Convert a table to a dataset: column roles, data checks and new data."""
