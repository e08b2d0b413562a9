"""The Bazel route, against the TensorFlow that runs the tests."""

import re
import shutil

import pytest

from tests.support import versions
from tests.support.checkout import DATA, OP_TESTS, SOURCES
from tests.support.commands import succeed
from tests.support.repository import ROOT

ZERO_OUT = "tensorflow_zero_out:python/ops/_zero_out_ops.so"
PLAIN_LIBRARY = """
cc_binary(
    name = "plain.so",
    srcs = ["version_op.cc"],
    linkshared = True,
    deps = ["@local_config_tf//:libtensorflow_framework", "@local_config_tf//:tf_header_lib"],
)
"""


def defining(**strings):
    flags = [f"-D{name}='\"{text}\"'" for name, text in strings.items()]
    return f"copts = {flags}"


@pytest.mark.long("hosts")
def test_op_tests_pass_in_the_sandbox(workspace):
    output = workspace.succeed("bazel", "test", "--nocache_test_results", *OP_TESTS)
    assert "2 tests pass" in output
    assert "-sandbox" in output
    workspace.succeed("bazel", "build", ZERO_OUT)
    assert (workspace / "bazel-bin" / ZERO_OUT.replace(":", "/")).read_bytes()[:4] == b"\x7fELF"


@pytest.mark.long("hosts")
def test_real_bazelisk_builds(workspace, conda_forge, tmp_path):
    node = conda_forge("node", "nodejs=22") / "bin"
    variables = {
        "PATH": f"{node}:/usr/bin:/bin",
        # Without this, bazelisk downloads the version that .bazelversion names.
        "USE_BAZEL_VERSION": (workspace / ".venv/bin/bazel").resolve(),
        "BAZELISK_HOME": tmp_path / "home",
    }
    succeed(node / "npm", "install", "--prefix", tmp_path, "@bazel/bazelisk@1", **variables)
    bazelisk = tmp_path / "node_modules/.bin/bazelisk"
    version = workspace.succeed(bazelisk, "version", **variables)
    assert "Bazelisk version" in version
    assert (workspace / ".bazelversion").read_text().strip() in version
    assert "completed successfully" in workspace.succeed(bazelisk, "build", ZERO_OUT, **variables)


@pytest.mark.long("hosts")
def test_plain_cc_binary_needs_no_flags_and_sees_the_version(workspace):
    workspace.write("plain/BUILD", PLAIN_LIBRARY)
    shutil.copy(DATA / "version_op.cc", workspace / "plain")
    workspace.succeed("bazel", "build", "//plain:plain.so")
    code = "import tensorflow as tf; print(dir(tf.load_op_library('bazel-bin/plain/plain.so')))"
    assert "new_branch" in workspace.succeed("python", "-c", code)


@pytest.mark.parametrize(
    "flag", ["-std=c++14", "-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG", "-UNDEBUG"]
)
@pytest.mark.long("hosts")
def test_incompatible_flag_stops_the_build_by_name(workspace, flag):
    workspace.add_op("flagged", "resource_op.cc", f"copts = [{flag!r}]")
    output = workspace.fail("bazel", "build", "//flagged:flagged_cc")
    assert f"{flag} is in the compiler flags" in output


@pytest.mark.long("hosts")
def test_unexported_function_fails_the_build(workspace):
    workspace.add_op("unexported", "unexported_op.cc")
    output = workspace.fail("bazel", "build", "//unexported:python/ops/_unexported_ops.so")
    assert "undefined" in output
    assert "NewRootScope" in output


@pytest.mark.long("hosts")
def test_debug_build_drops_a_resource(workspace):
    workspace.add_op("boxes", "resource_op.cc")
    code = "import boxes; boxes.ops.make_box()"
    assert "box dropped" in workspace.bazel_python("//boxes:boxes_py", code, "-c", "dbg")


def test_faulty_registrations_fail_the_build(workspace):
    workspace.add_op("clashing", "named_op.cc", defining(OP_NAME="Relu"))
    workspace.add_op("faulty", "named_op.cc", defining(OP_NAME="Faulty", ATTRIBUTE="n:innt"))
    output = workspace.fail("bazel", "build", "-k", "//clashing:clashing_py", "//faulty:faulty_py")
    assert re.search(r"_clashing_ops.so .* give the op a name that TensorFlow does not use", output)
    assert re.search(r"cannot load _faulty_ops.so:\n.*innt", output)


@pytest.mark.long("hosts")
def test_kernel_under_another_name_than_its_op_fails_the_build(workspace):
    workspace.add_op("mismatched", "resource_op.cc")
    with workspace.edited("mismatched/resource_op.cc", '_OP("MakeBox")', '_OP("Acme>MakeBox")'):
        output = workspace.fail("bazel", "build", "//mismatched:mismatched_py")
    assert "no kernel for Acme>MakeBox, and has one for MakeBox" in output


def test_cuda_repository_is_empty_without_cuda(workspace):
    workspace.write("no_cuda/main.cc", "int main() { return SELECTED + CONFIGURED; }")
    workspace.write(
        "no_cuda/BUILD",
        """
load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda", "if_cuda_is_configured")
cc_binary(
    name = "no_cuda",
    srcs = ["main.cc"],
    defines = if_cuda(["SELECTED=1"], ["SELECTED=0"]) +
              if_cuda_is_configured(["CONFIGURED=2"], ["CONFIGURED=0"]),
    deps = ["@local_config_cuda//cuda:cuda_headers", "@local_config_cuda//cuda:cudart"],
)
""",
    )
    workspace.succeed("bazel", "run", "//no_cuda")


def test_demo_prints_the_result(workspace):
    output = workspace.succeed("make", "--assume-old=setup", "demo")
    assert "zero_out([[1, 2], [3, 4]]) = [[1, 0], [0, 0]]" in output
    assert f"TensorFlow  {versions.TENSORFLOW}" in output


@pytest.mark.long("hosts")
def test_unconfigured_workspace_says_to_configure(checkout):
    try:
        assert "Run ./configure.sh" in checkout.fail("bazel", "build", ZERO_OUT)
    finally:
        checkout.succeed("bazel", "clean", "--expunge")


@pytest.mark.long("hosts")
def test_outputs_may_go_to_another_disk(checkout, tmp_path):
    checkout.succeed("./configure.sh")
    checkout.write("made/BUILD", "genrule(name = 'made', outs = ['file'], cmd = 'echo 7 > $@')")
    checkout.succeed("bazel", "--batch", f"--output_user_root={tmp_path}/disk", "build", "//made")
    made = (checkout / "bazel-bin/made/file").resolve()
    assert made.is_relative_to(tmp_path / "disk") and made.read_text() == "7\n"


def test_wildcard_installs_no_triton(workspace):
    workspace.succeed("bazel", "build", "--nobuild", "//examples/...")
    repositories = [
        path.name for path in (workspace / "bazel-my ops").resolve().parents[1].glob("external/*")
    ]
    assert "local_config_tf" in repositories and "local_config_triton" not in repositories


def test_only_tf_loads_the_other_folders_of_the_sdk():
    loads = {
        (path.parts[0], loaded)
        for path in SOURCES
        if path.suffix == ".bzl"
        for loaded in re.findall(r'load\("//(\w+)', (ROOT / path).read_text())
    }
    allowed = {"tf": {"gpu", "portable", "release", "tfop"}, "gpu": {"tfop"}, "release": {"tfop"}}
    assert {(a, b) for a, b in loads if a != b} == {(a, b) for a in allowed for b in allowed[a]}


@pytest.mark.long("hosts")
def test_precompiled_header_is_used(workspace):
    flags = ["--define=precompiled_header=true", "--disk_cache=", "--copt=-H"]
    output = workspace.succeed("bazel", "build", *flags, "//tensorflow_zero_out:zero_out_cc")
    assert re.search(r"(?m)^! .*op_kernel.h.gch", output)
