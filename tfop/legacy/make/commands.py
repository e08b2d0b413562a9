"""As in the first release, for the project around the working folder."""

from __future__ import annotations

from functools import partial

from tfop.legacy.paths import PROJECT
from tfop.make import building, op_tests

_PROJECT = PROJECT.with_sdk()
current_settings = partial(building.current_settings, _PROJECT)
build_in_place = partial(building.build_in_place, _PROJECT)
compile_cuda = partial(building.compile_cuda, _PROJECT)
run_test = partial(op_tests.run_test, _PROJECT)
wheel_contents = partial(building.wheel_contents, _PROJECT)
clean = partial(building.clean, _PROJECT)
