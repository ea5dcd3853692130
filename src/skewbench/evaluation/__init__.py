"""Confidence intervals, significance tests, rankings and the recommendation."""
