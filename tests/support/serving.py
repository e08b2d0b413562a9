"""A stand-in for TensorFlow Serving's image: the C host, which a shell script starts."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.checkout import DATA
from tests.support.commands import script, succeed
from tests.support.repository import ROOT

BUNDLE = (sys.executable, "-m", "tfop", "bundle")


def build_host(folder):
    package = Path(importlib.util.find_spec("tensorflow").origin).parent
    sources = (ROOT / "examples/c_host/c_host.c", DATA / "without_tensorflows_names.c")
    flags = (f"-I{package}/include", f"-Wl,-rpath,{package}", "-rdynamic", "-fuse-ld=gold")
    succeed("cc", *sources, "-o", folder / "c_host", *flags, *package.glob("libt*.so.2"))
    return folder / "c_host"


def serve(bundle, host, *numbers, **variables):
    """Runs the Dockerfile's entry point, on a PATH that has no Python, and returns the output."""
    programs = host.with_name("bin")
    programs.mkdir(exist_ok=True)
    for name in ("sh", "dirname"):
        shutil.copy(shutil.which(name), programs)
    start = script(programs / "entrypoint.sh", 'dirname x > /dev/null && "$@"')
    (words,) = re.findall(r"(?m)^ENTRYPOINT (.*)", (bundle / "Dockerfile").read_text())
    shell, starter, _ = re.findall(r'"(.*?)"', words.replace("/opt/ops", str(bundle)))
    command = [shell, starter, start, host, "--model-only", "-", bundle / "model/1", *numbers]
    variables = {"PATH": str(programs), "LD_DEBUG": "libs", **variables}
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 0 and "libpython" not in result.stderr, result.stderr[-3000:]
    return result.stdout
