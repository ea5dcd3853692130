"""Convert what earlier releases stored to the current format, at load time.

Code outside this package handles only the current format.
"""
