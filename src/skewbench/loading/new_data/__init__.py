"""Read new data against the schema of a training dataset."""
