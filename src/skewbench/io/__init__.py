"""Read data files into a `Table`."""
