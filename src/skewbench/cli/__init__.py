"""The `skewbench` command-line interface."""
