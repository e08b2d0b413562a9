"""`tfop create .` in a Python project that exists."""

import re
import sys
import textwrap

import pytest

from tests.support import wheels
from tests.support.commands import environment, succeed
from tests.support.docs import blocks
from tests.support.existing import PYPROJECTS, write_project
from tests.support.repository import DOWNLOADS, environments
from tests.support.tool import UV, assert_square
from tfop.environments.known_good import LIMITS
from tfop.environments.requirements import of_tests
from tfop.project import Project

OPS = ("acme.ops.first", "acme.ops.second")
EACH_BACKEND = [("setuptools", "flat"), ("hatchling", "src"), ("flit", "flat"), ("poetry", "src")]
OTHERS = [(name, {"flat": "src", "src": "flat"}[layout]) for name, layout in EACH_BACKEND]
LONG = [
    pytest.param(*case, marks=pytest.mark.long("projects"))
    for case in [*EACH_BACKEND[1:], *OTHERS, ("setup.py", "flat")]
]
TENSORFLOW = {"PYTHON_BIN_PATH": sys.executable}


def existing(tool, path, backend="hatchling", layout="flat"):
    project = tool.folder(path / "acme")
    write_project(project, backend, layout)
    project.variables["PATH"] = f"{tool.program.parent}:/usr/bin:/bin"  # `new` is then quick.
    return project


def join(project):
    *commands, install = blocks("docs/how-to/existing-project.md", "sh")[0]["text"].splitlines()
    assert install.startswith("pip install .")
    project.succeed("bash", "-ec", "\n".join(commands))
    project.variables["PATH"] = f"{project.variables['PATH'].split(':')[0]}:{environment()['PATH']}"


def build(project, folder, *options):
    """The wheel is built from the sdist, unless an option says otherwise."""
    uv = (sys.executable, "-m", "uv")  # With --quiet, a failure would not show its cause.
    project.succeed(*uv, "build", "--out-dir", folder, *options, **TENSORFLOW)
    return next(folder.glob("*.whl"))


def assert_holds_all_it_held_and_the_ops(before, after):
    old, new = wheels.contents(before), wheels.contents(after)
    changed = [name for name in old if new.get(name) != old[name]]
    for name in [name for name in changed if name.endswith("/entry_points.txt")]:
        was, now = (set(each[name].replace(b" ", b"").splitlines()) for each in (old, new))
        assert was < now  # It gains PyInstaller's.
        changed.remove(name)
    assert sorted(name.partition("/")[2] for name in changed) == ["METADATA", "RECORD", "WHEEL"]
    fields = wheels.metadata(before).items()
    gained = [field for field in wheels.metadata(after).items() if field not in fields]
    assert gained == [("Requires-Dist", each) for each in ("tensorflow>=2.12", *LIMITS)]
    assert set(fields) <= set(wheels.metadata(after).items())
    assert after.match("acme-1.2.3-py3-none-*manylinux*.whl")
    files = ["__init__.py", "py.typed", "python/__init__.py", "python/ops/__init__.py"]
    ends = (".so", ".json", "_functions.py", "_functions.pyi")
    files += [*(f"python/ops/_first_ops{end}" for end in ends), *wheels.runtime_files("portable")]
    files += ["__pyinstaller/__init__.py", "__pyinstaller/hook-acme.py"]
    added = {name for name in new.keys() - old.keys() if not name.endswith("/entry_points.txt")}
    assert added == {f"acme/ops/{n}" for n in files}


@pytest.mark.parametrize(("backend", "layout"), EACH_BACKEND[:1] + LONG)
def test_wheel_from_the_sdist_holds_all_it_held_and_the_ops(tool, tmp_path, backend, layout):
    project = existing(tool, tmp_path, backend, layout)
    before = build(project, tmp_path / "before", "--wheel")
    join(project)
    project.commit()
    after = build(project, tmp_path / "after")
    assert_holds_all_it_held_and_the_ops(before, after)
    site = wheels.install(after, tmp_path / "site")
    assert succeed(site / "bin/acme", PYTHONPATH=site) == "widgets\n"
    assert_square(*OPS, cwd=site)
    if backend in PYPROJECTS:
        text = (project / "pyproject.toml").read_text()
        assert text.startswith("# My build.\n") and 'name = "acme"  # Mine.\n' in text


@pytest.mark.long("projects")
@pytest.mark.parametrize(("backend", "layout"), EACH_BACKEND)
def test_installs_from_git_and_editable_with_an_op_beside_the_package(
    tool, tmp_path, backend, layout
):
    project = existing(tool, tmp_path, backend, layout)
    join(project)
    (project / ".tfop/downloads").symlink_to(DOWNLOADS)
    project.succeed("tfop", "new", "my_op")
    project.commit()
    python = environments.create(tmp_path / "env", "{}.{}".format(*sys.version_info))
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "tensorflow.pth").write_text("\n".join(p for p in sys.path if "site-packages" in p))
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps"]
    succeed(*pip, f"git+{project.path.as_uri()}", **TENSORFLOW)
    assert_square(*OPS, "my_op.my_op", python=python, cwd=tmp_path / "env")
    assert not (site / "tf").exists()

    project.succeed(*UV, "pip", "install", "--python", python, "--no-deps", "--editable", ".")
    project.append(
        "src/acme/__init__.py" if layout == "src" else "acme/__init__.py", "print('edited')\n"
    )
    assert succeed(python, "-c", "import acme", cwd=tmp_path / "env") == "edited\n"
    assert_square(*OPS, "my_op.my_op", python=python, cwd=tmp_path / "env")


@pytest.mark.long("projects")
@pytest.mark.parametrize(("backend", "layout"), EACH_BACKEND[:2])
def test_bazel_tests_and_packs_it(tool, tmp_path, backend, layout):
    project = existing(tool, tmp_path, backend, layout)
    before = build(project, tmp_path / "before", "--wheel")
    join(project)
    project.share_tools()
    try:
        project.succeed("make", "first_op")  # What it leaves in place must do no harm.
        output = project.succeed("make", "--assume-old=setup", "test")
    finally:
        project.succeed("bazel", "clean", "--expunge")
    assert "3 tests pass" in output and "\nimport acme.ops\n" in output
    assert_holds_all_it_held_and_the_ops(before, next((project / "artifacts").iterdir()))
    assert "six>=1.16" in of_tests(Project(project.path))


def test_files_that_exist_stay_and_the_advice_works(tool, tmp_path):
    project = existing(tool, tmp_path, "setup.py")
    project.write("Makefile", "test:\n\t@echo my tests\n")
    project.write("BUILD", 'exports_files(["setup.py"])\n')
    project.write(".venv/pyvenv.cfg", "mine")
    before = project.state()
    output = project.succeed("tfop", "create", ".")
    assert [p.name for p in before if before[p] != project.state()[p]] == [".gitignore"]
    assert "setup.py stays as it is" in output and "source .tfop/venv/bin/activate" in output
    assert "no sh_binary named build_pip_pkg" in project.fail("tfop", "new", "my_op")
    for name in ("Makefile", "BUILD"):
        advice = output.partition(f"\n{name} is yours")[2].partition("\n\n")[2]
        project.append(name, textwrap.dedent(re.match(r"( {4}.*\n|\n)+", advice)[0]))
    tool.lend_to(project)
    assert "make -f ops.mk test" in project.succeed("tfop", "new", "my_op", "--package", "acme")
    assert "import my_op" in (project / "acme/__init__.py").read_text()
    assert project.succeed("make", "test") == "my tests\n"
    assert "Removed what make built" in project.succeed("make", "clean")


def test_pyproject_from_windows_keeps_its_line_ends(tool, tmp_path):
    project = existing(tool, tmp_path)
    path = project / "pyproject.toml"
    path.write_text(path.read_text(), newline="\r\n", encoding="utf-8-sig")
    project.succeed("tfop", "create", ".")
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")
    assert b'build-backend = "hatchling.build"\r\nop-namespace = "Acme"' in path.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[project", "not valid TOML"),
        ("[tool.ruff]\n", "does not describe a package"),
        ("project = 3\n", "Write it as a table"),
        ("[project]\nname = 'a'\ndependencies = 'six'\n", "Write a list"),
        ("[project]\nname = 'a'\n[build-system]\nrequires = 1\n", "Write a list"),
    ],
)
def test_refusal_changes_nothing(tool, tmp_path, text, message):
    project = tool.folder(tmp_path)
    project.write("pyproject.toml", text)
    before = project.state()
    assert message in project.fail("tfop", "create", ".")
    assert project.state() == before
