"""Load, validate and expand the YAML config."""
