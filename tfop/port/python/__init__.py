"""Reads an old library's Python, and brings it up to today's Python, TensorFlow and NumPy."""
