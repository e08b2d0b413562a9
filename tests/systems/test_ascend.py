"""What can be checked of the Ascend build with no CANN toolkit and no NPU."""

import json
import re
import shutil
import struct
import sys

import pytest

from tests.support.checkout import bazel_checkout
from tests.support.commands import fail, script, succeed
from tests.support.docs import blocks
from tests.support.repository import ROOT, environments

pytestmark = pytest.mark.long("devices")

FOLDER = "examples/triton_add/ascend"
BUILD = ("bazel", "build", "--config=ascend")
PAGE = "examples/triton_add/ascend/README.md"
NO_CANN = {"ASCEND_HOME_PATH": ""}
SCRIPT = ROOT / FOLDER / "run_on_npu.py"


@pytest.fixture(scope="module")
def ascend_workspace(tmp_path_factory):
    with bazel_checkout(tmp_path_factory.mktemp("ascend") / "my ops") as checkout:
        yield checkout


@pytest.fixture(scope="module")
def outputs(ascend_workspace):
    return ascend_workspace / "bazel-bin" / FOLDER


def shown_arguments(mlir):
    """The role and the format of each argument of the entry function."""
    (entry,) = (line for line in mlir.splitlines() if "hacc.entry" in line)
    for shown in entry[: entry.index(" attributes {Sync")].split("%arg")[1:]:
        role = re.search(r"arg_type<(\w+)>", shown)
        yield role and role[1], {"mem": "Q", "i64": "q", "i32": "i"}[shown.split()[1][:3]]


def test_packing_matches_the_compilers_argument_list(ascend_workspace, outputs):
    (commands,) = (b["text"] for b in blocks(PAGE, "sh") if "bazel test" in b["text"])
    ascend_workspace.succeed("bash", "-ec", commands, **NO_CANN)
    launches = {}
    for line in succeed(outputs / "launches_test", "--print").splitlines():
        kernel, size, count, sent = line.split()
        launches.setdefault((kernel, int(size)), []).append((int(count), bytes.fromhex(sent)))
    assert len(launches) == 10

    added = {"ffts_base_address": 0xFF75, "sync_block_lock": 0, "workspace": 0}
    for (kernel, size), each in launches.items():
        roles, formats = zip(
            *shown_arguments((outputs / f"{kernel}.mlir").read_text()), strict=True
        )
        assert set(roles) == {*added, None}
        done = 0
        for count, sent in each:
            part = min(size - done, count * 4096)
            offset = done * int(kernel[-2:]) // 8
            own = [*(n * 2**40 + offset for n in (1, 2, 3)), part, count, 1, 1]
            expected = [added[role] if role else own.pop(0) for role in roles]
            assert list(struct.unpack("".join(formats) + "0Q", sent)) == expected
            assert not own
            done += part
        assert done == size


def test_packing_follows_the_compiler_and_refuses_what_it_cannot_fill(ascend_workspace, outputs):
    ascend_workspace.succeed(*BUILD, f"//{FOLDER}:add_fp32_lowered", **NO_CANN)
    python = ascend_workspace / "bazel-my ops/external/local_config_triton/python.sh"
    code = """
import sys
from pathlib import Path
from arguments import header
from gpu.triton.kernel import load
signature = dict(x="*fp32", y="*fp32", z="*fp32", size="i64")
description = dict(name="k", kernel="add", signature=signature, constants=dict(BLOCK=8), options={})
print(header(load(Path("examples/triton_add/kernel/add.py"), description), sys.argv[1]))
"""

    def header(run, old, new):
        changed, count = re.subn(old, new, (outputs / "add_fp32.mlir").read_text())
        assert count
        return run(python, "-c", code, changed, PYTHONPATH=FOLDER)

    without_ffts = header(ascend_workspace.succeed, r"%arg0: i64 \{.*?\}, ", "")
    assert "kNeedsFfts = false" in without_ffts
    assert "return {nullptr, nullptr, a0, a1, a2, a3, grid.x" in without_ffts
    for old, new, message in [
        ("<workspace>", "<tiling>", "no value for the compiler's argument memref"),
        ("%arg6: i64", "%arg6: i32", "no value for the compiler's argument i32"),
        (", %arg9: i32", "", "1 arguments fewer"),
        ("infer_task_type", "infer_workspace_shape", "needs a workspace"),
        ("<AIV>", "<MIX>", "vector cores alone"),
    ]:
        assert message in header(ascend_workspace.fail, old, new)


def test_without_cann_its_steps_stop_and_the_rest_builds(ascend_workspace, outputs):
    (commands,) = (b["text"] for b in blocks(PAGE, "sh") if "custom_opp" in b["text"])
    (build,) = (line for line in commands.splitlines() if line.startswith("bazel"))
    output = ascend_workspace.fail("bash", "-ec", f"{build} --keep_going", **NO_CANN)
    assert "needs Huawei's CANN toolkit, and ASCEND_HOME_PATH is not set" in output
    listed = json.loads((outputs / "opp/framework/tensorflow/npu_supported_ops.json").read_text())
    assert listed == {"AddCustom": {"isGray": False, "isHeavy": False}}


def test_embeds_what_canns_assembler_writes(ascend_workspace, outputs, tmp_path):
    script(
        tmp_path / "bin/hivmc",
        '[ "$1" = --version ] && exit',
        'for output; do :; done; printf "\\177ELF\\000\\001" > "$output.o"',
    )
    ascend_workspace.succeed(*BUILD, f"//{FOLDER}:add_fp32", ASCEND_HOME_PATH=tmp_path)
    assert (outputs / "add_fp32.npubin").read_bytes() == b"\x7fELF\0\1"
    assert r'"\177\105\114\106\0\1"' in (outputs / "add_fp32.cc").read_text()
    output = ascend_workspace.fail(*BUILD, f"//{FOLDER}:library", ASCEND_HOME_PATH=tmp_path)
    assert f"libcust_opapi.so needs Huawei's CANN toolkit, and {tmp_path} has no include/" in output


def test_upgrade_of_cann_in_place_is_noticed(ascend_workspace, outputs, tmp_path):
    for code in ("old", "new"):
        script(
            tmp_path / "bin/hivmc",
            '[ "$1" = --version ] && exit',
            f'for output; do :; done; printf "\\177ELF{code}" > "$output.o"',
        )
        ascend_workspace.succeed(*BUILD, f"//{FOLDER}:add_fp32", ASCEND_HOME_PATH=tmp_path)
        assert (outputs / "add_fp32.npubin").read_bytes() == b"\x7fELF" + code.encode()


def test_chip_can_be_chosen(ascend_workspace, outputs):
    target = f"//{FOLDER}:add_fp32_lowered"
    flags = ["--define=ascend_soc=Ascend910_9382", "--spawn_strategy=local"]
    ascend_workspace.succeed(*BUILD, *flags, target, **NO_CANN)
    assert '"VECTOR_CORE_COUNT", 48' in (outputs / "add_fp32.mlir").read_text()
    output = ascend_workspace.fail(*BUILD, "--define=ascend_soc=Nothing", target, **NO_CANN)
    assert "ascend_soc is Nothing, and only" in output


def test_folder_can_be_deleted(tmp_path):
    with bazel_checkout(tmp_path / "checkout") as checkout:
        assert "needs_config_ascend" in checkout.fail("bazel", "build", f"//{FOLDER}:custom_opp")
        shutil.rmtree(checkout / FOLDER)
        checkout.succeed("bazel", "build", "--nobuild", "//...")


def test_script_compares_with_tf_add(checkout):
    library = "examples/triton_add/python/ops/_triton_add_ops.so"
    checkout.succeed("make", "triton_add_op")
    output = checkout.succeed(sys.executable, SCRIPT, "--cpu", library)
    assert [output.count(f"{kind}: equal") for kind in ("static", "dynamic")] == [6, 6]
    checkout.replace("examples/triton_add/cc/add_custom_kernels.cc", "std::plus", "std::minus")
    checkout.succeed("make", "triton_add_op")
    assert "DIFFERS from tf.add" in checkout.fail(sys.executable, SCRIPT, "--cpu", library)


def test_script_takes_no_result_from_the_cpu_on_the_adapters_tensorflow(tmp_path):
    python = environments.cached("3.9", "tensorflow-cpu==2.6.5")
    assert "No folder in ASCEND_CUSTOM_OPP_PATH" in fail(python, SCRIPT, ASCEND_CUSTOM_OPP_PATH="")
    (tmp_path / "framework/tensorflow").mkdir(parents=True)
    for name in ("libcust_opapi.so", "framework/tensorflow/npu_supported_ops.json"):
        (tmp_path / name).touch()
    variables = {"ASCEND_CUSTOM_OPP_PATH": tmp_path, "PYTHONPATH": tmp_path}
    assert "neither npu_device nor npu_bridge" in fail(python, SCRIPT, **variables)

    (tmp_path / "npu_device.py").write_text("class compat:\n    enable_v1 = print\n")
    switches = ["--dump", tmp_path / "dump", "--profile", tmp_path / "profile"]
    assert "The adapter left AddCustom on the CPU" in fail(python, SCRIPT, *switches, **variables)
