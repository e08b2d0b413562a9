"""Packs the tool from the folders above this one. An sdist has its own copy of them."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

_HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(_HERE if (_HERE / "tfop").is_dir() else _HERE.parent))

import tfop  # noqa: E402
from tfop.environments import known_good, tools  # noqa: E402
from tfop.project import sdk  # noqa: E402


def _known_good(requirements: list[str]) -> list[str]:
    """Returns each requirement with the bound that it has on each Python."""
    return [
        f"{name}<={version}; python_version == '{python}'"
        for python in known_good.PYTHONS
        for name, version in known_good.newest([known_good.TOOLS], python).items()
        if name in map(known_good.name_of, requirements)
    ]


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["version"] = tfop.__version__
        # The rest, TensorFlow among it, goes into each project's own folder.
        compiler = f"{tools.ZIG}; sys_platform != 'linux'"
        metadata["dependencies"] = [*tools.REQUIREMENTS, compiler, *known_good.LIMITS]
        # tf/tfop.sh asks for this. In a user's environment, such bounds would be in the way.
        metadata["optional-dependencies"] = {"known-good": _known_good([*tools.REQUIREMENTS])}


class Files(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("error: tfop has no editable install. Run `python -m tfop` in its repository.")
        for path, source in sdk.files().items():
            is_beside_the_code = self.target_name == "wheel" and path.parts[0] != "tfop"
            build_data["force_include"][str(source)] = str(
                "tfop/sdk" / path if is_beside_the_code else path
            )
