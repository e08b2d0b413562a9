"""Tests of whole commands, as an author runs them in a project."""
