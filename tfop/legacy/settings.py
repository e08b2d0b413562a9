"""As in the first release, for the project around the working folder."""

from __future__ import annotations

from tfop.legacy.paths import PROJECT
from tfop.project.settings import VARIABLES, Settings, find_program

__all__ = ["VARIABLES", "Settings", "choose_settings", "find_program"]

choose_settings = PROJECT.settings
