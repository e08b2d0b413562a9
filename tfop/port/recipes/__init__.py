"""Learns how a library was built from its recipes: scripts, Makefiles, CMake and BUILD files."""
