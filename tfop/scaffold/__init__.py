"""Writes a project's files: `create`, `new`, `upgrade` and `init`.

`init` and `new` work before `make setup`, so they need only the standard library.
"""
