"""Dimensionality reduction and feature selection steps, one module per method."""
