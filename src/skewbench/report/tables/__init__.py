"""Table builders, one module per subject, and their output formats."""
