"""The runtime for TensorFlow."""

from .diagnosis import import_tensorflow

# This runs before any module of the folder, so that a failure names the package at fault.
import_tensorflow()
