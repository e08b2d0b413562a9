"""As in the first release, for the project around the working folder."""

from __future__ import annotations

from tfop.bootstrap.environments import Environments
from tfop.legacy.paths import PROJECT

_ENVIRONMENTS = Environments(PROJECT)
interpreter = _ENVIRONMENTS.interpreter
install = _ENVIRONMENTS.install
create = _ENVIRONMENTS.create
cached = _ENVIRONMENTS.cached
