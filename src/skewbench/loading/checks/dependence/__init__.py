"""Detect dependent rows: duplicates, replicates, oversampled rows and subject IDs."""
