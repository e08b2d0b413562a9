"""A Python project under each build backend, as it is before it has ops, and made-up ops."""

import json
import re
import tarfile
from pathlib import Path

from tfop.project.contents import Contents
from tfop.project.toolkits import Identity

_FIELDS = """
[project]
name = "acme"  # Mine.
description = "Widgets"
dependencies = ["six>=1.16"]
optional-dependencies = { fast = ["numpy"] }
scripts = { acme = "acme.cli:main" }
"""


def _system(requirement, backend):
    return (
        f'# My build.\n[build-system]\nrequires = ["{requirement}"]\nbuild-backend = "{backend}"\n'
    )


_SETUPTOOLS = """dynamic = ["version"]

[tool.setuptools.dynamic]
version = { attr = "acme.__version__" }

[tool.setuptools.package-data]
acme = ["*.json"]
"""
_HATCHLING = """dynamic = ["version"]

[tool.hatch.version]
path = "PACKAGE/__init__.py"

[tool.hatch.build.targets.wheel]
packages = ["PACKAGE"]
exclude = ["draft.py"]
"""
_POETRY = """
[tool.poetry]
name = "acme"  # Mine.
version = "1.2.3"
description = "Widgets"
authors = []

[tool.poetry.dependencies]
python = ">=3.10"
six = ">=1.16"

[tool.poetry.scripts]
acme = "acme.cli:main"
"""
PYPROJECTS = {
    "setuptools": _system("setuptools", "setuptools.build_meta") + _FIELDS + _SETUPTOOLS,
    "hatchling": _system("hatchling", "hatchling.build") + _FIELDS + _HATCHLING,
    "flit": _system("flit_core", "flit_core.buildapi") + _FIELDS + 'dynamic = ["version"]\n',
    "poetry": _system("poetry-core", "poetry.core.masonry.api") + _POETRY,
}
_SETUP_PY = """
from setuptools import find_packages, setup
setup(name="acme", version="1.2.3", packages=find_packages(), install_requires=["six>=1.16"],
      package_data={"acme": ["*.json"]}, entry_points={"console_scripts": ["acme=acme.cli:main"]})
"""
_INIT = """\"""Widgets.\"""
from pathlib import Path

__version__ = "1.2.3"
SIZES = Path(__file__).with_name("sizes.json").read_text()
"""


def write_project(folder, backend, layout):
    package = "src/acme" if layout == "src" else "acme"
    if backend == "setup.py":
        folder.write("setup.py", _SETUP_PY)
    else:
        folder.write("pyproject.toml", PYPROJECTS[backend].replace("PACKAGE", package))
    folder.write(f"{package}/__init__.py", _INIT)
    folder.write(f"{package}/cli.py", "def main():\n    print('widgets')\n")
    folder.write(f"{package}/draft.py", "")
    folder.write(f"{package}/sizes.json", "[1]")
    folder.write(".gitignore", "/build/\n*.egg-info/\n")
    folder.commit()


def join_by_hand(folder):
    """Does the little of `tfop create .` that packing needs."""
    setting = re.search(r"build-backend = .*\n", (folder / "pyproject.toml").read_text())[0]
    folder.replace("pyproject.toml", setting, "")
    folder.append("pyproject.toml", f"[tool.tfop]\n{setting}")
    folder.write("tf/tfop.sh", "")


def add_made_up_op(folder, package="my_op", data=()):
    """Writes an op's files, and returns what a build would list."""
    op = package.rpartition("/")[2]
    rule = f"custom_op(name = {op!r}, srcs = ['cc/op.cc'], abi = 'portable')"
    folder.write(f"{package}/BUILD", f'load("//tf:defs.bzl", "custom_op")\n{rule}\n')
    folder.write(f"{package}/cc/op.cc", "")
    folder.write("BUILD", f"sh_binary(name = 'build_pip_pkg', data = ['//{package}:{op}_py'])\n")
    names = ["__init__.py", f"python/ops/_{op}_ops.so", f"python/ops/_{op}_ops.json", *data]
    for name in names:
        folder.write(f"{package}/{name}", json.dumps({"abi": "portable"}))
    files = {Path(package, name): folder / package / name for name in names}
    return Contents(files, [Identity("2.22.0", "tensorflow")])


def sdist_names(sdist):
    with tarfile.open(sdist) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}
