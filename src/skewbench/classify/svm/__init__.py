"""The support vector machine: its step, fitted models, solver and Numba kernels."""

from skewbench.classify.svm.models import SvmModel, SvmVote
from skewbench.classify.svm.solver import NotConvergedError
from skewbench.classify.svm.step import Svm

__all__ = ["NotConvergedError", "Svm", "SvmModel", "SvmVote"]
