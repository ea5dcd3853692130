"""Cross-validation splitters."""
