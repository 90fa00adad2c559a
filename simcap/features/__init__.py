"""Minimum-norm fits on random features of a sample, and the kernel machine that they approach.

Python steers and JAX computes, so that a slow exact route costs nothing until a fit needs it.
"""

from simcap.features.design import Design, FeatureKind, design_of
from simcap.features.kernel_machine import kernel_machine
from simcap.features.path import Fits, Path, Solutions

__all__ = ["Design", "FeatureKind", "Fits", "Path", "Solutions", "design_of", "kernel_machine"]
