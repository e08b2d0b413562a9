"""Errors, files and processes. Nothing here knows a project."""
