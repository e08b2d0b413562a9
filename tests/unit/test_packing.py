"""Packing wheels and sdists of made-up files, which needs no TensorFlow."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from wheel.wheelfile import WheelFile

from tests.support import wheels
from tests.support.checkout import DATA, Folder
from tests.support.commands import succeed
from tests.support.existing import add_made_up_op, join_by_hand, sdist_names, write_project
from tfop.base.errors import UserError
from tfop.environments.known_good import LIMITS
from tfop.environments.wrapped_backend import Installer, WrappedBackend
from tfop.project import Project
from tfop.project.contents import Contents
from tfop.wheel import manylinux, metadata
from tfop.wheel.artifacts import publish
from tfop.wheel.pack_editable import build_editable
from tfop.wheel.pack_sdist import build_sdist
from tfop.wheel.pack_wheel import build_wheel

PYPROJECT = """
[project]
name = "acme"
version = "1.0"
readme = "README.md"
dynamic = ["dependencies", "optional-dependencies"]

[tool.tfop]
dependencies = []
"""
ODD_NAMES = [
    *("dist/a.txt", "build/lib/a.py", "CVS/a.txt", ".hidden", ".git/a", "x.egg-info/PKG-INFO"),
    *("x.dist-info/RECORD", "a.pyc", "libtensorflow_notes.txt", 'a, "b"\t[c]*.txt', "é/ü.txt"),
]
HERE = Installer(sys.executable)
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "my\tops é")
    folder.write("pyproject.toml", PYPROJECT)
    folder.write("README.md", "Widgets\n")
    return folder


def pack(folder, contents):
    """A wheel for another system does not go through auditwheel."""
    return build_wheel(Project(folder.path), contents, folder / "artifacts", HERE, tag="win_amd64")


def installed_files(wheel):
    """It leaves out the metadata, and the hooks for PyInstaller that packing adds."""
    with WheelFile(wheel) as archive:  # It checks each file against RECORD.
        names = [name for name in archive.namelist() if archive.read(name) is not None]
    names = [name for name in names if "/__pyinstaller/" not in name]
    return {Path(name) for name in names if not name.partition("/")[0].endswith(".dist-info")}


def test_wheel_holds_exactly_what_the_build_listed(folder):
    contents = add_made_up_op(folder, "build", ODD_NAMES)
    folder.write("MANIFEST.in", "recursive-include build *.so\n")
    folder.write("build/unlisted.py", "")
    assert installed_files(pack(folder, contents)) == set(contents.files)


def test_nvidias_library_is_required_and_not_bundled(folder, tmp_path):
    contents = add_made_up_op(folder, "acme")
    (library,) = [source for path, source in contents.files.items() if path.suffix == ".so"]
    cublas = tmp_path / "site/nvidia/cublas/lib/libcublas.so.12"
    cublas.parent.mkdir(parents=True)
    link = ("c++", "-shared", "-Wl,--no-as-needed", "-xc++", os.devnull, "-xnone")
    succeed(*link, f"-Wl,-soname,{cublas.name}", "-o", cublas)
    succeed(*link, cublas, f"-Wl,-rpath,{cublas.parent}", "-o", library)
    wheel = build_wheel(Project(folder.path), contents, folder / "artifacts", HERE)
    assert installed_files(wheel) == set(contents.files)
    assert "nvidia-cublas-cu12" in wheels.metadata(wheel).get_all("Requires-Dist")
    site = cublas.parents[3].rename(tmp_path / "moved")
    with WheelFile(wheel) as archive:
        archive.extractall(site)
    assert str(site) in succeed("ldd", next(site.glob("acme/**/*.so"))).partition("libcublas")[2]


def test_backend_path_that_pip_gave_tfop_is_not_that_of_setuptools(folder, monkeypatch):
    monkeypatch.setenv("_PYPROJECT_HOOKS_BACKEND_PATH_JSON", json.dumps([str(folder.path)]))
    contents = add_made_up_op(folder, "acme", [])
    assert installed_files(pack(folder, contents)) == set(contents.files)


@pytest.mark.parametrize("package", ["acme/ops", "build"])
def test_projects_own_backend_chooses_only_modules(folder, package):
    write_project(folder, "setuptools", "flat")
    join_by_hand(folder)
    contents = add_made_up_op(folder, package, ODD_NAMES[2:])
    folder.write("acme/table.bin", "")
    contents.files.update({Path(p): folder / p for p in ("acme/table.bin", "acme/__init__.py")})
    own = {Path("acme", name) for name in ("cli.py", "draft.py", "sizes.json")}
    assert installed_files(pack(folder, contents)) == {*contents.files, *own}
    assert not (folder / package / "lib").exists()
    assert WrappedBackend(Project(folder.path), HERE).requirements() == ["six>=1.16"]


def test_wheel_is_the_backends_own_until_there_is_an_op(folder):
    write_project(folder, "hatchling", "flat")
    join_by_hand(folder)
    after = pack(folder, Contents({}, []))
    folder.succeed(sys.executable, "-m", "hatchling", "build", "--target=wheel")
    assert wheels.contents(after) == wheels.contents(folder / "dist" / after.name)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('build-backend = "absent"', "No module named 'absent'"),
        ('build-backend = "json"\nbackend-path = [".."]', "mend backend-path"),
        ('build-backend = "json"', "json, the project's own backend, fails"),
    ],
)
def test_backend_that_cannot_run_is_explained(folder, setting, message):
    folder.append("pyproject.toml", setting)
    with pytest.raises(UserError, match=message) as refusal:
        pack(folder, Contents({}, []))
    assert "Traceback" not in str(refusal.value)


def test_difference_from_the_list_fails_the_build(folder, monkeypatch):
    def careless_repair(project, wheel, contents, scratch):
        wheel.members[Path("my_op/b.txt")] = wheel.members.pop(Path("my_op/a.txt"))
        wheel.members[Path("my_op/__init__.py")] = wheel.members[wheel.dist_info / "WHEEL"]
        return wheel

    monkeypatch.setattr(manylinux, "repaired", careless_repair)
    faults = "it also holds my_op/b.txt, it lacks my_op/a.txt, its my_op/__init__.py has changed"
    with pytest.raises(UserError, match=faults):
        build_wheel(
            Project(folder.path), add_made_up_op(folder, data=["a.txt"]), folder / "artifacts"
        )
    assert not (folder / "artifacts").exists()


def test_ascii_locale_and_umask_change_no_byte_of_a_manylinux_wheel(folder):
    contents = add_made_up_op(folder, data=ODD_NAMES)
    library = folder / "my_op/python/ops/_my_op_ops.so"
    rpath = ["-Xlinker", f"-rpath={folder.path}"]
    subprocess.run(["cc", "-shared", "-xc", os.devnull, *rpath, "-o", library], check=True)
    wheel = build_wheel(Project(folder.path), contents, folder / "artifacts")
    assert "-py3-none-manylinux" in wheel.name
    assert installed_files(wheel) == set(contents.files)
    wheels.assert_holds_no_build_path(wheel, folder)

    runfiles = Folder(folder / "runfiles")
    runfiles.write("tf/identity.json", json.dumps(vars(contents.tensorflows[0])))
    for path in ("BUILD", "cc/op.cc"):
        (folder / "my_op" / path).unlink()
    (runfiles / "my_op").symlink_to(folder / "my_op")
    program = DATA / "pack_runfiles.py"
    command = [sys.executable, program, folder.path, runfiles.path, folder / "again"]
    variables = {**os.environ, **ASCII, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(command, env=variables, umask=0o077, check=True)
    assert (folder / "again" / wheel.name).read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(("name", "fault"), [(b"caf\xe9", "not UTF-8"), (b"a\nb", "line break")])
def test_name_that_no_wheel_can_hold_is_refused(folder, name, fault):
    with pytest.raises(UserError, match=f"my_op/.* {fault}"):
        pack(folder, add_made_up_op(folder, data=[os.fsdecode(name)]))


def test_metadata_comes_from_setuptools_with_tensorflow_as_an_extra(folder):
    contents = add_made_up_op(folder)
    folder.write("my_op/__init__.py", "__version__ = '2.5'\n")
    folder.write("LICENSE", "Mine")
    folder.write("about.txt", "Widgets")
    folder.replace("pyproject.toml", 'version = "1.0"', 'license-files = ["LICENSE"]')
    folder.replace("pyproject.toml", "dynamic = [", 'dynamic = ["version", "description", ')
    folder.append("pyproject.toml", 'tensorflow-dependency = "extra"\n[tool.setuptools.dynamic]\n')
    folder.append("pyproject.toml", 'version.attr = "my_op.__version__"\n')
    folder.append("pyproject.toml", 'description.file = "about.txt"\n')
    wheel = pack(folder, contents)
    assert wheel.name == "acme-2.5-py3-none-win_amd64.whl"
    assert wheels.contents(wheel)["acme-2.5.dist-info/licenses/LICENSE"] == b"Mine"
    assert wheels.metadata(wheel)["Summary"] == "Widgets"
    requirements = wheels.metadata(wheel).get_all("Requires-Dist")
    assert requirements[0] == 'tensorflow>=2.12; extra == "tensorflow"'
    assert all(each.endswith('extra == "tensorflow"') for each in requirements)


def test_requirements_join_the_fields_of_metadata_from_windows(folder):
    text = b"Metadata-Version: 2.4\r\nName: acme\r\n\r\nThe readme\r\n"
    fields, _, readme = metadata.with_requirements(Project(folder.path), text, "tf").partition(
        b"\n\n"
    )
    assert fields.decode().splitlines()[2:] == [f"Requires-Dist: {r}" for r in ("tf", *LIMITS)]
    assert readme == b"The readme\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("= []", '= []\ntensorflow-dependency = "maybe"', 'Use "required" or "extra"'),
        ("dependencies = []", "tensorflow_dependency = 1", "has no setting tensorflow_dependency"),
        ("= []", '= "numpy"', "Write a list"),
        ("= []", '= ["numpy >>> 1"]', "mend this entry"),
        ("dynamic = [", "dependencies = [", "put your own under [tool.tfop]"),
        ('"1.0"', "0.1.0", "not valid TOML"),
        ('"1.0"', '"first"', "project.version"),
        ('"README.md"', '"MISSING.md"', "MISSING.md"),
    ],
)
def test_mistake_in_pyproject_is_explained(folder, old, new, message):
    folder.replace("pyproject.toml", old, new)
    with pytest.raises(UserError) as refusal:
        pack(folder, add_made_up_op(folder))
    assert message in str(refusal.value) and "Traceback" not in str(refusal.value)
    assert not (folder / "artifacts").exists()


def test_editable_install_is_found_in_an_ascii_locale(folder, tmp_path):
    with zipfile.ZipFile(
        build_editable(Project(folder.path), add_made_up_op(folder), tmp_path)
    ) as wheel:
        wheel.extractall(tmp_path / "site")
    code = "import site; site.addsitedir('site'); import my_op"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | ASCII, check=True)


def test_sdist_is_reproducible_and_holds_the_ops_whatever_the_manifest_says(folder, capsys):
    add_made_up_op(folder, "build", ["CVS/é.h"])
    for name in (".bazelrc", ".env", "notes.txt", "paper.pdf"):
        folder.write(name, "")
    folder.write("MANIFEST.in", "global-include *.txt\n")
    folder.commit()
    folder.write("passwords.txt", "private")
    first = build_sdist(Project(folder.path), folder.path.parent / "first")
    assert "leaves out passwords.txt" in capsys.readouterr().out
    os.utime(folder / "BUILD", (0, 0))
    second = build_sdist(Project(folder.path), folder.path.parent / "second")
    assert first.read_bytes() == second.read_bytes()
    names = sdist_names(first)
    assert {"build/cc/op.cc", "build/CVS/é.h", "build/BUILD"} <= names
    chosen = {"PKG-INFO", "pyproject.toml", "README.md", "MANIFEST.in", "notes.txt"}
    assert {name for name in names if not name.startswith("build/")} == {
        *chosen,
        "BUILD",
        ".bazelrc",
    }


NEW = "a-1-py3-none-manylinux_2_17_x86_64.whl"
TWIN, WINDOWS = "a-1-py3-none-linux_x86_64.whl", "a-1-py3-none-win_amd64.whl"
EARLIER, RENAMED = "a-0-py3-none-win_amd64.whl", "old_name-1-py3-none-linux_x86_64.whl"
UNRELATED = {"b-1-py3-none-any.whl", "mine.whl"}


def publish_among_others(folder, **options):
    """Returns the names of the wheels that have left the folder."""
    folder.mkdir(exist_ok=True)
    others = {TWIN, WINDOWS, EARLIER, RENAMED, *UNRELATED}
    for name in (*others, f"../{NEW}"):
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr("b/b.so" if name in UNRELATED else "a/a.so", "")
    publish(folder.parent / NEW, folder, **options)
    return {*others, NEW} - {path.name for path in folder.iterdir()}


def test_earlier_wheels_leave_artifacts_and_none_is_lost(tmp_path, capsys):
    folder = tmp_path / "artifacts"
    assert publish_among_others(folder) == {TWIN, EARLIER, RENAMED}
    assert f"Moved the earlier wheel {TWIN} to {folder}/.superseded" in capsys.readouterr().out
    moved = publish_among_others(folder, keep_other_systems=False)
    assert moved == {TWIN, EARLIER, RENAMED, WINDOWS}
    assert len(list(folder.glob(".superseded/**/*.whl"))) == 7


def test_in_another_folder_a_wheel_of_the_same_version_is_only_pointed_out(tmp_path, capsys):
    assert not publish_among_others(tmp_path / "wheelhouse", keep_other_systems=False)
    (warning,) = capsys.readouterr().out.splitlines()
    assert f"{TWIN} has the same version" in warning
