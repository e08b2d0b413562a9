"""The distribution in tool/, and the pin that a project gets from it."""

import re
import shlex
import sys
import tarfile

import pytest
from packaging.requirements import Requirement

from tests.support import wheels
from tests.support.checkout import Checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT, environments
from tests.support.tool import UV
from tfop.base.errors import UserError
from tfop.project import pin, sdk


def pin_of(folder):
    return re.search(r'"(tfop @ .*)"', (folder / "pyproject.toml").read_text())[1]


def test_wheel_carries_the_sdk_and_needs_no_tensorflow(tool):
    files = wheels.contents(tool.wheel)
    for name in ("tf/defs.bzl", "portable/op.h", ".bazelrc", "docs/tutorial/starting.md"):
        assert files[f"tfop/sdk/{name}"] == (ROOT / name).read_bytes()
    assert len([name for name in files if name.startswith("tfop/")]) == len(sdk.files())
    assert not [name for name in files if "portable/tests" in name or name.endswith(".pyc")]
    assert "tensorflow" not in str(wheels.metadata(tool.wheel).get_all("Requires-Dist"))
    with tarfile.open(tool.sdist) as archive:
        assert any(name.endswith("/gpu/private/probe.py") for name in archive.getnames())


def test_tool_bounds_only_what_breaks_tensorflow_unless_a_project_asks(tool):
    required = list(map(Requirement, wheels.metadata(tool.wheel).get_all("Requires-Dist")))

    def admits(name, version, extra=""):
        where = {"python_version": "3.13", "extra": extra}
        applying = [
            r for r in required if r.name == name and (not r.marker or r.marker.evaluate(where))
        ]
        return all(version in each.specifier for each in applying)

    assert admits("numpy", "2.5.2") and not admits("numpy", "2.6.0")
    assert admits("tomlkit", "999") and not admits("tomlkit", "999", "known-good")


def test_builds_write_nothing_in_site_packages(tool, created):
    (package,) = created.path.glob(".tfop/tool/lib/*/site-packages/tfop")
    files = {p for p in package.rglob("*") if p.is_file() and "__pycache__" not in p.parts}
    shipped = {n: data for n, data in wheels.contents(tool.wheel).items() if n.startswith("tfop/")}
    assert {str(path.relative_to(package.parent)): path.read_bytes() for path in files} == shipped


@pytest.mark.parametrize("spec", ["tfop", "tfop==0.2.0", "tfop>=0.1", "no/such.whl", ""])
def test_bare_name_is_never_pinned(spec):
    with pytest.raises(UserError, match="A bare name is refused"):
        pin.choose(spec)


@pytest.mark.parametrize("prefix", ["", "tfop @ ", "TFOP@"])
def test_url_is_pinned_as_text(prefix):
    url = "git+https://example.org/a b/it's.git@v1#subdirectory=tool"
    expected = "tfop @ git+https://example.org/a%20b/it%27s.git@v1#subdirectory=tool"
    assert pin.choose(prefix + url) == expected


def test_tool_from_an_index_asks_for_its_source(tool, tmp_path):
    succeed(*UV, "venv", "--no-project", "--python", sys.executable, tmp_path / "env")
    succeed(*UV, "pip", "install", "--python", tmp_path / "env", tool.wheel)
    next(tmp_path.glob("env/lib/*/site-packages/tfop-*/direct_url.json")).unlink()
    output = tool.folder(tmp_path).fail("env/bin/tfop", "create", "new/acme")
    assert "Pass --tool" in output and not (tmp_path / "new").exists()


def install(installer, source, folder):
    """Returns the command."""
    if installer == "pip":
        succeed(sys.executable, "-m", "venv", "--without-pip", folder)
        succeed(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", source)
    elif installer == "uv":
        places = {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": folder / "bin"}
        succeed(*UV, "tool", "install", "--python", sys.executable, source, **places)
    else:
        places = {"PIPX_HOME": folder / "tools", "PIPX_BIN_DIR": folder / "bin"}
        succeed(sys.executable, "-m", "pipx", "install", source, PIPX_MAN_DIR=folder, **places)
    return folder / "bin/tfop"


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
@pytest.mark.parametrize(
    "installer",
    ["uv", *(pytest.param(name, marks=pytest.mark.long("install")) for name in ("pip", "pipx"))],
)
def test_installs_and_pins_where_it_came_from(tool, installer, source, tmp_path):
    if source == "git":
        repository = Checkout(tmp_path / "repository", with_venv=False)
        repository.commit()
        commit = repository.succeed("git", "rev-parse", "HEAD").strip()
        spec = f"git+{repository.path.as_uri()}#subdirectory=tool"
        expected = re.escape(spec.replace("#", f"@{commit}#").replace(":///", "://localhost/"))
    else:
        spec = getattr(tool, source)
        expected = re.escape(spec.as_uri()) + r"(#sha256=\w{64})?"
    program = install(installer, spec, tmp_path / "installed")
    succeed(program, "create", tmp_path / "acme")
    assert re.fullmatch(f"tfop @ {expected}", pin_of(tmp_path / "acme"))
    succeed(program, "sdk", cwd=tmp_path / "acme")
    assert (tmp_path / "acme/.tfop/sdk/portable/op.h").is_file()
    assert not (tmp_path / "acme/.tfop/tool").exists()


@pytest.mark.long("install")
def test_first_example_of_the_readme_works_with_the_packages_of_today(tmp_path):
    """pip alone chooses the versions, so this fails on the day that a new release breaks it."""
    repository = Checkout(tmp_path / "repository", with_venv=False)
    repository.commit()
    command = re.search(r"Run `(pip install .*?)`", (ROOT / "README.md").read_text())[1]
    with environments.temporary(tmp_path / "env", "3.13", "pip") as python:
        succeed(python, "-m", *shlex.split(command.replace("URL", repository.path.as_uri())))
        example = blocks("README.md", "python")[0]["text"]
        output = succeed(python, "-c", example, cwd=tmp_path, TFOP_CACHE=tmp_path / "cache")
    assert "[2. 3.]" in output
