"""As in the first release, for the project around the working folder."""

from __future__ import annotations

from functools import partial

from tfop.legacy.paths import ROOT
from tfop.project import sources

source_files = partial(sources.source_files, ROOT)
copy_checkout = partial(sources.copy_sources, ROOT)
tracked_files = partial(sources.tracked_files, ROOT)
