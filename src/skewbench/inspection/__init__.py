"""Feature importance and odds ratios."""
