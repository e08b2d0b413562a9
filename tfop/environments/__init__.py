"""Gets Python environments, Bazel, compilers and C++ libraries, inside the project."""
