"""The `auto` classifier: its step, base models and blending."""

from skewbench.classify.auto.step import Auto, AutoModel

__all__ = ["Auto", "AutoModel"]
