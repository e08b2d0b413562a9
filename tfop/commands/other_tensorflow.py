"""`test --tensorflow`: Bazel's tests, on a TensorFlow that is installed for this run alone."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import replace

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.environments import requirements
from tfop.environments.isolated_bazel import IsolatedBazel
from tfop.project import Project, versions
from tfop.project.ops import Workspace
from tfop.project.probes import summary

_BAZEL_FOUND_NO_TEST = 4
_IF_ABSENT = "pass another to --tensorflow"


def _targets(project: Project, op: str | None) -> str:
    if op is None:
        return "//..."
    return "//" + "/".join([*Workspace(project.root).package_of(op).parts, "..."])


def run(project: Project, op: str | None, version: str, python_version: str) -> None:
    versions.checked(project, [version], "--tensorflow", patches=True)
    python_version, targets = versions.python_for(version, python_version), _targets(project, op)
    abi = "native" if versions.serves_native_ops(version) else "portable"
    wanted = project.settings(keep_saved=True, python=sys.executable)
    needs = [
        each for each in requirements.of_tests(project) if not versions.tensorflow_among([each])
    ]
    work = project.state / "other-tensorflow"
    with locked(work.with_suffix(".lock")), IsolatedBazel(project, work) as bazel:
        print(f"Installing {versions.installing(version)} for Python {python_version}")
        with bazel.python_with(version, python_version, *needs, if_absent=_IF_ABSENT) as python:
            settings = replace(wanted, python=str(python))
            tensorflow = bazel.tensorflow(settings, abi)
            print(summary(tensorflow, None).rpartition("\nCUDA")[0])
            command = [*bazel.command("test", settings, tensorflow), f"--repo_env=TFOP_ABI={abi}"]
            # Bazel does not know that a test depends on the environment's packages.
            command += ["--nocache_test_results", "--keep_going", targets]
            status = subprocess.run(command, cwd=project.root).returncode
    tested = f"TensorFlow {tensorflow.identity.version}"
    if status == _BAZEL_FOUND_NO_TEST:
        raise UserError(f"There is no test to run. Add an op with `{project.command} new NAME`.")
    if status != 0:
        raise UserError(f"A build or a test failed on {tested}, as shown above.")
    print(f"The tests pass on {tested}.")
