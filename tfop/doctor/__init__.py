"""`doctor`: says whether an op library works with this TensorFlow, and if not, why."""
