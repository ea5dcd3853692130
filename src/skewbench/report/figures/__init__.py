"""Figure builders, one module per subject."""
