"""Where TensorFlow cannot be imported, each way in names the package at fault and its cure."""

import runpy
import shlex
import shutil
import sys
import venv
from pathlib import Path

import packaging
import pytest

from tests.support.commands import fail
from tests.support.repository import ROOT
from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.environments import known_good
from tfop.project.runtime import TENSORFLOW_LOADER, files_of
from tfop.project.supported import PORTABLE
from tfop.project.targets import Op
from tfop.scaffold.names import check_is_free_in
from tfop.scaffold.rendering import render

GOOD = runpy.run_path(str(TENSORFLOW_LOADER))["KNOWN_GOOD"]
PROBE = ROOT / "tf/private/probe.py"
# Like the real TensorFlow, this decorates a function of NumPy's, in a frame of its own.
TENSORFLOW = """
import keras, numpy, six
def export(function):
    function._tf_api_names = ["issubdtype"]
export(numpy.issubdtype)
"""
NUMPY = "def issubdtype(): pass"
NUMPY_WITH_SLOTS = "class Function: __slots__ = ()\nissubdtype = Function()"


class Site:
    """An environment with stand-ins for TensorFlow and a few of its requirements."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin/python"
        (self.path,) = folder.glob("lib/*/site-packages")
        (self.path / "packaging").symlink_to(packaging.__path__[0])
        self.install("pip", "1", "")
        self.install("tensorflow", "2.22.1", TENSORFLOW, "numpy>=1.26", "keras>=3", "six")
        self.install("numpy", "2.0", NUMPY)
        self.install("keras", "3.1", "import rich", "rich", "numpy>=1.0", "absent; extra == 'x'")
        self.install("rich", "1", "")
        self.install("six", "1", "")

    def remove(self, name):
        for folder in [*self.path.glob(name), *self.path.glob(f"{name}-*")]:
            shutil.rmtree(folder)

    def install(self, name, version, code, *needs):
        self.remove(name)
        info = self.path / f"{name}-{version}.dist-info"
        for folder in (info, self.path / name):
            folder.mkdir()
        (self.path / name / "__init__.py").write_text(code)
        (info / "RECORD").write_text(f"{name}/__init__.py,,\n")
        fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
        (info / "METADATA").write_text("\n".join(fields))

    def probe(self):
        output = fail(self.python, PROBE, self.path / "unused")
        assert "Traceback" not in output and "has none" not in output
        return output

    def commands(self, output):
        """Lists what each command of the advice has pip install."""
        start = f"    {shlex.quote(str(self.python))} -m pip install "
        return [shlex.split(line)[4:] for line in output.splitlines() if line.startswith(start)]


@pytest.fixture
def broken(tmp_path):
    site = Site(tmp_path / "my env")
    site.install("numpy", "99.0", NUMPY_WITH_SLOTS)
    return site


def assert_blames_numpy(site, output):
    assert "The cause is that numpy is 99.0" in output
    assert site.commands(output)[0] == [f"numpy>=1.26,<={GOOD['numpy']}"]


def test_new_release_is_singled_out_although_the_error_arises_in_tensorflow(broken):
    broken.install("six", "99", "")
    output = broken.probe()
    assert_blames_numpy(broken, output)
    assert broken.commands(output)[1] == [f"six<={GOOD['six']}"]


REINSTALL = ["--force-reinstall", "--no-deps"]
CAUSES = {
    "missing": (("rich",), "rich is missing", [f"rich<={GOOD['rich']}"]),
    "too old": (
        ("numpy", "1.0", ""),
        "numpy is 1.0, but must be >=1.26",
        [f"numpy>=1.26,<={GOOD['numpy']}"],
    ),
    "too new": (("rich", "99", "1 / 0"), "rich is 99", [f"rich<={GOOD['rich']}"]),
    "cut short": (("six", "1", "def ("), "arises in six 1", [*REINSTALL, f"six<={GOOD['six']}"]),
    "not required": (("keras", "3.1", "import pandas"), "in pandas 1", [*REINSTALL, "pandas"]),
    "wrapped": (
        ("tensorflow", "2.22.1", "try: import pandas\nexcept ValueError: raise ImportError('no')"),
        "in pandas 1",
        [*REINSTALL, "pandas"],
    ),
    "tensorflow": (
        ("tensorflow", "2.22.1", "import tensorflow.gone"),
        "tensorflow may be damaged",
        [*REINSTALL, "tensorflow==2.22.1"],
    ),
    "a later tensorflow": (
        ("tensorflow", "2.99.0", "from numpy import later", "numpy>=98"),
        "numpy is 2.0",
        ["numpy>=98"],
    ),
}


@pytest.mark.parametrize(("change", "finding", "arguments"), CAUSES.values(), ids=CAUSES)
def test_cause(tmp_path, change, finding, arguments):
    site = Site(tmp_path / "env")
    site.install("pandas", "1", "raise ValueError('size changed')")
    (site.install if change[1:] else site.remove)(*change)
    output = site.probe()
    assert finding in output
    assert site.commands(output) == [arguments]


def test_environment_without_pip_gets_a_command_of_uv(broken):
    broken.remove("pip")
    assert f"uv pip install --python '{broken.python}' 'numpy" in broken.probe()


def test_script_that_hides_a_package(broken, tmp_path):
    (tmp_path / "keras.py").write_text("raise SystemError('mine')")
    code = "import runpy, sys; runpy.run_path(sys.argv[1])['import_tensorflow']()"
    assert "keras.py hides" in fail(broken.python, "-c", code, TENSORFLOW_LOADER, cwd=tmp_path)


def test_only_an_environment_without_tensorflow_is_told_to_install_it(broken):
    broken.remove("tensorflow")
    (broken.path / "tensorflow").mkdir()
    assert broken.commands(fail(broken.python, PROBE, broken.path / "unused")) == [["tensorflow"]]


def test_configure_and_pip(broken, checkout, tmp_path):
    named = {"PYTHON_BIN_PATH": broken.python}
    assert_blames_numpy(broken, checkout.fail("./configure.sh", **named))
    build = "import sys, tfop.backend; tfop.backend.build_wheel(sys.argv[1])"
    assert_blames_numpy(broken, checkout.fail(sys.executable, "-c", build, tmp_path, **named))


def test_new_op(broken):
    with pytest.raises(UserError) as failure:
        check_is_free_in(str(broken.python), "cube", "cube")
    assert_blames_numpy(broken, str(failure.value))
    assert "Traceback" not in str(failure.value)


def test_import_of_a_wheel_that_bazel_built(broken, installed):
    for package in ("tensorflow_zero_out", "tensorflow_time_two"):
        assert_blames_numpy(broken, fail(broken.python, "-c", f"import {package}", cwd=installed))


def test_import_of_a_wheel_that_make_built(broken, site):
    for code in ("import scale", "import declared; declared.product(1.0, 2.0)"):
        assert_blames_numpy(broken, fail(broken.python, "-c", code, cwd=site))


def test_import_of_a_new_native_package(broken, tmp_path):
    names = {"name": "fresh", "package": "fresh", "op": "Fresh", "function": "fresh"}
    files = render("native", **names)
    copy_files(files_of(ROOT, Op(name="fresh", package=Path("fresh"), srcs=[])), tmp_path)
    for name in (name for name in files if name.endswith(".py")):
        (tmp_path / "fresh" / name).write_bytes(files[name])
    assert_blames_numpy(broken, fail(broken.python, "-c", "import fresh", cwd=tmp_path))


def test_diagnosis_knows_what_the_table_knows():
    for python in known_good.PYTHONS:
        assert known_good.newest([f"tensorflow {PORTABLE[-1]}"], python).keys() <= GOOD.keys()
    assert known_good.newest([f"tensorflow {PORTABLE[-1]}"], python).items() <= GOOD.items()
