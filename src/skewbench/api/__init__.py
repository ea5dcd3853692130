"""The Python interface: run and read studies, and load models."""
