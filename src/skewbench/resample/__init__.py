"""Resampling steps, one module per method."""
