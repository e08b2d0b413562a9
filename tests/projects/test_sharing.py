"""Sharing the build: with another checkout through a cache, and with another workspace."""

import json
import re
import shutil
import sys

import pytest

from tests.support import versions
from tests.support.checkout import OPTIONS, bazel_checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.repository import DOWNLOADS, ROOT, environments


@pytest.mark.parametrize("config", [[], ["--config=manylinux"]])
@pytest.mark.long("hosts")
def test_actions_hold_no_path_of_the_checkout_or_tensorflow(workspace, cuda_12, config, tmp_path):
    flags = ["--config=cuda", f"--repo_env=CUDA_TOOLKIT_PATH={cuda_12}", *config]
    flags += ["--define=precompiled_header=true", "--output=jsonproto", "--include_artifacts=false"]
    query = 'exec bazel aquery "$@" "deps(//:build_pip_pkg)" > "$0"'
    workspace.succeed("sh", "-c", query, tmp_path / "actions.json", *flags)
    actions = json.loads((tmp_path / "actions.json").read_text())["actions"]
    commands = [action for action in actions if "arguments" in action]
    kinds = {action["mnemonic"] for action in commands}
    assert kinds >= {"CppCompile", "CppLink", "CppPrecompile", "CudaCompile", "OpBuildRecord"}
    for path in (workspace.path, sys.prefix, DOWNLOADS, ROOT):
        assert str(path) not in json.dumps(commands)


@pytest.mark.long("hosts")
@pytest.mark.parametrize("config", [[], ["--config=manylinux", "--config=cuda"]])
def test_second_checkout_compiles_nothing(config, cuda_12, tmp_path):
    flags = [f"--disk_cache={tmp_path}/cache", "--define=precompiled_header=true", *config]
    flags.append(f"--repo_env=CUDA_TOOLKIT_PATH={cuda_12}")
    summaries = []
    for place in ("first", "elsewhere/second"):
        folder = tmp_path / place
        python = environments.create(folder / "env", "3.12", f"tensorflow=={versions.MINOR}.*")
        with bazel_checkout(folder / "checkout", PYTHON_BIN_PATH=python) as checkout:
            output = checkout.succeed("bazel", "build", *flags, ":build_pip_pkg")
        summaries += re.findall(r"processes: (.*)", output)
        shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "cache")
    assert "sandbox" in summaries[0]
    assert re.fullmatch(r"\d+ disk cache hit, \d+ internal\.", summaries[1])


@pytest.mark.long("hosts")
def test_another_workspace_calls_custom_op(checkout, tmp_path):
    other = tmp_path / "other"
    shutil.copytree(checkout / "tensorflow_zero_out", other / "tensorflow_zero_out")
    checkout.path.rename(tmp_path / "tensorflow_custom_ops")
    for block in blocks("docs/reference/commands.md#bazel"):
        if block["path"] in ("WORKSPACE", ".bazelrc"):
            text = block["text"].replace("/path/to/env/bin/python", sys.executable)
            (other / block["path"]).write_text(text)
    (other / ".bazelrc").write_text((other / ".bazelrc").read_text() + OPTIONS)
    build = other / "tensorflow_zero_out/BUILD"
    build.write_text(build.read_text().replace("//tf:", "@tensorflow_custom_ops//tf:"))
    try:
        assert "2 tests pass" in succeed("bazel", "test", "//...", cwd=other)
    finally:
        succeed("bazel", "clean", "--expunge", cwd=other)
