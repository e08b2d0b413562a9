"""Now in tfop.base.files."""

from tfop.base.files import install_file, locked, replacing, write_script

__all__ = ["install_file", "locked", "replacing", "write_script"]
