"""Data checks. Each yields findings, and some correct the table."""
