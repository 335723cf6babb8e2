"""The kernels, of which setup.py compiles one module for each tier."""

include "core.pxi"
