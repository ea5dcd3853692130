"""Fit, tune, calibrate and serialize one method."""
