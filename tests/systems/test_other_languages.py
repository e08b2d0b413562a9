"""The hosts in Go and Swift, built by the manual's commands, against the one in C."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import debian
from tests.support.commands import RUN_FOLDER, fail, succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT

pytestmark = pytest.mark.long("hosts")

NUMBERS = ("1.7", "-2.3", "1e-6")
COMMANDS = [block["text"] for block in blocks("examples/c_host/README.md", "sh")]


def command_with(word):
    (command,) = (text for text in COMMANDS if word in text)
    return command


@pytest.fixture(scope="module")
def tensorflow():
    return Path(succeed("sh", "-c", command_with("TF=$(") + 'echo "$TF"').splitlines()[-1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tensorflow):
    """The hosts' sources, and the C host."""
    folder = tmp_path_factory.mktemp("languages")
    for name in ("go_host", "swift_host"):
        shutil.copytree(ROOT / "examples" / name, folder / "examples" / name)
    (folder / ".tfop").mkdir()
    succeed(
        *("cc", ROOT / "examples/c_host/c_host.c", "-o", folder / "c_host"),
        *(f"-I{tensorflow}/include", f"-Wl,-rpath,{tensorflow}", *tensorflow.glob("libt*.so.2")),
    )
    return folder


@pytest.fixture(scope="module", params=["go", "swift"])
def host(request, folder, tensorflow, conda_forge, tmp_path_factory):
    """The command that starts it."""
    if request.param == "go":
        go = conda_forge("go", "go-nocgo=1") / "bin"
        start = ["env", f"PATH={go}:/usr/bin:/bin", f"GOCACHE={folder}/cache", "CGO_ENABLED=1"]
        start += ["CC=cc", "GOFLAGS=-buildvcs=false", "GOTOOLCHAIN=local"]
    else:
        # The libraries of the pip package need some in the folder above.
        seen = (tensorflow.parent, tmp_path_factory.getbasetemp(), os.environ[RUN_FOLDER])
        start = debian.inside(debian.with_swift(), *seen)
    build = command_with("go build" if request.param == "go" else "swiftc")
    succeed(*start, "sh", "-ec", f'cd "$0"; {build}', folder, TF=tensorflow, TMPDIR=folder)
    return [*start, folder / f".tfop/{request.param}_host"]


@pytest.fixture(scope="module", params=["native", "portable"])
def case(request, installed, site, tmp_path_factory):
    """A host's first arguments, and the numbers that Python prints."""
    if request.param == "native":
        op, packages, function = "ZeroOut", installed, "tensorflow_zero_out.zero_out"
    else:
        op, packages, function = "Scale", site, "scale.ops.scale"
    (library,) = (packages / function.partition(".")[0]).rglob("_*_ops.so")
    model, save = tmp_path_factory.mktemp("case") / "model", ROOT / "examples/c_host/save_model.py"
    arguments = (f"--function={function}", model, "--", *NUMBERS)
    return (op, library, model), numbers(
        succeed(sys.executable, save, *arguments, PYTHONPATH=packages)
    )


def numbers(output):
    alone, in_model = re.findall(r"(?m)^\w+:((?: [-+.\de]+){3})$", output)
    return alone, in_model


def test_prints_the_c_hosts_numbers(host, case, folder):
    arguments, from_python = case
    from_c = numbers(succeed(folder / "c_host", "--op", *arguments, *NUMBERS))
    assert numbers(succeed(*host, *arguments, *NUMBERS)) == from_c == from_python


def test_reports_each_failure(host, case, folder):
    op, library, model = case[0]
    assert re.search("cannot load the op library.*gone", fail(*host, op, "gone.so", model, 1))
    assert "Op type not registered 'Other'" in fail(*host, "Other", library, model, 1)
    assert "cannot load the model" in fail(*host, op, library, folder, 1)
    assert "'one' is not a number" in fail(*host, op, library, model, "one")
