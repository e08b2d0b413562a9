"""`tfop port` keeps all that a library says of itself, wherever it says it."""

import sys
import zipfile

import pytest

from tests.support import old_library, wheels
from tests.support.checkout import Folder
from tfop.base.errors import UserError
from tfop.commands import port
from tfop.project import Project

SOURCES = {name: text for name, text in old_library.WITH_SETUP_PY.items() if name != "setup.py"}
SOURCES |= {"ABOUT.md": "It scales.", "scaling/about.py": "__version__ = '3.1'\n"}
ONLY_COMPILES = old_library.text_of("metadata/only_compiles.py")
IN_PYPROJECT = old_library.text_of("metadata/pyproject.toml")
IN_SETUP_CFG = old_library.text_of("metadata/setup.cfg")
COMPUTED = "\ufeff" + old_library.text_of("metadata/computed.py")
FROM_A_LIST = old_library.text_of("metadata/from_a_list.py").replace("\n", "\r\n")
PACK = """
import sys, setuptools.build_meta
sys.modules["tensorflow"] = None
setuptools.build_meta.build_wheel("dist")
"""


def ported(path, files):
    library = old_library.write(Folder(path), SOURCES | files)
    port.run(
        Project(path), path, write=True, no_check=True, tool="https://example.invalid/tfop.whl"
    )
    return library


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": ONLY_COMPILES, "pyproject.toml": IN_PYPROJECT},
        {"setup.py": ONLY_COMPILES, "setup.cfg": IN_SETUP_CFG},
        {"setup.py": COMPUTED},
        {"setup.py": FROM_A_LIST, "requirements.txt": "tensorflow==1.15  # Old.\nscipy>=1.9\n"},
    ],
    ids=["pyproject.toml", "setup.cfg", "computed", "requirements.txt"],
)
def test_the_projects_backend_still_has_all_metadata(tmp_path, files):
    library = ported(tmp_path / "old", files)
    config = Project(library.path).config
    assert config.build_backend.startswith("setuptools")
    assert not any("tensorflow" in each for each in config.build_requirements)
    assert "scaling/weights.txt" in (library / "BUILD").read_text()
    assert (library / ".before-port/setup.py").read_bytes() == files["setup.py"].encode()
    if "pyproject.toml" in files:
        assert "line-length = 77  # Mine." in (library / "pyproject.toml").read_text()

    library.succeed(sys.executable, "-c", PACK)
    (wheel,) = (library / "dist").iterdir()
    fields = wheels.metadata(wheel)
    assert wheel.name == "fine_scaling-3.1-py3-none-any.whl"
    assert fields.get_payload().strip() == "It scales."
    needs = set(fields.get_all("Requires-Dist")) - {"tensorflow>=2.12"}
    assert needs == {"scipy>=1.9", 'pillow; extra == "plots"'}
    with zipfile.ZipFile(wheel) as archive:
        assert b"scaling:halve" in archive.read("fine_scaling-3.1.dist-info/entry_points.txt")
        assert "scaling/first.py" in archive.namelist()


def test_metadata_that_only_running_can_tell_is_kept(tmp_path):
    start = "if not tf: setup(name='a')\nelse: setup(name='b', keywords=[str(bool(tf))], "
    library = ported(tmp_path, {"setup.py": ONLY_COMPILES.replace("setup(", start)})
    assert "name='b',\n    keywords=['True']," in (library / "setup.py").read_text()


def test_metadata_that_cannot_be_kept_is_refused(tmp_path):
    source = ONLY_COMPILES.replace("setup(", "setup(version='1+' + tf.__version__, ")
    with pytest.raises(UserError, match="version depends on TensorFlow's version"):
        ported(tmp_path, {"setup.py": source})
    assert (tmp_path / "setup.py").read_text() == source


@pytest.mark.parametrize("name", ["setup.cfg", "pyproject.toml"])
def test_file_with_only_a_linters_settings_describes_no_package(tmp_path, name):
    library = ported(tmp_path / "old", {name: "[tool.black]\nline-length = 77\n"})
    assert not Project(library.path).config.build_backend
    assert "line-length = 77" in (library / name).read_text()


def test_requirements_are_carried_over_without_their_old_pins(tmp_path):
    files = {
        "requirements.txt": "tensorflow-gpu==1.2\nnumpy<1.15\nrare-thing==0.3\nunused==1\n",
        "scaling/about.py": "import rare_thing, numpy, unheard_of\ndef f(): import tqdm\n",
        "scaling/__init__.py": SOURCES["scaling/__init__.py"] + "from scaling import about\n",
        "test_it.py": "import scaling, scipy\n",
    }
    config = Project(ported(tmp_path / "old", files).path).config
    assert (config.dependencies, config.test_dependencies) == (
        ["numpy", "rare-thing>=0.3"],
        ["scipy", "tqdm"],
    )


def test_upper_bound_of_python_is_lifted(tmp_path):
    script = "import setuptools\nsetuptools.setup(name='a', python_requires='>=2.7, <3.7')\n"
    library = ported(tmp_path / "old", {"setup.py": script})
    assert "python_requires='>=2.7')" in (library / "setup.py").read_text()
