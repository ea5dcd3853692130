"""Classification steps, one module or package per method."""
