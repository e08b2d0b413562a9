"""Gets environments, Bazel and compilers. It starts from a Python with no packages."""
