"""One set of delegates and models, in each TFLite runtime."""

import json
import re
import runpy
import shutil
import sys

import numpy as np
import pytest
import segmentation_ops
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.ops.cases import lite_quantising
from tests.support import built, debian, wheels
from tests.support.checkout import DATA, bazel_checkout
from tests.support.commands import fail, script, succeed
from tests.support.docs import assert_shows, blocks, readme_op
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES, IN_TENSORFLOW
from tests.support.repository import PROJECT, ROOT, environments
from tfop.doctor.flatbuffer import custom_ops
from tfop.environments import compilers, emulators

PAGE = "docs/how-to/frameworks.md#tflite"
RUNS = CASES / "lite_runs.py"
DOCTOR = (sys.executable, "-m", "tfop", "doctor")
DELEGATE = "segmentation_ops/segmentation_ops_lite.so"
TARGET = "//examples/segmentation_ops:segmentation_ops_lite.so"


@pytest.fixture(scope="module")
def litert():
    return environments.cached("3.11", "ai-edge-litert")


@pytest.fixture(scope="module")
def tflite_runtime():
    return environments.cached("3.11", "tflite-runtime==2.14.*", "numpy<2")


@pytest.fixture(scope="module")
def models():
    def convert(folder):
        runpy.run_path(str(CASES / "lite_models.py"))["write"](folder)

    return built.once("lite_models", convert)


def write_model(path, function, spec):
    function = tf.function(function)
    traced = function.get_concrete_function(spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], function)
    converter.allow_custom_ops = True
    path.write_bytes(converter.convert())


@pytest.mark.parametrize(
    "runtime",
    [
        None,
        "litert",
        "tflite_runtime",
        pytest.param("oldest_python", marks=pytest.mark.long("devices")),
    ],
    ids=lambda runtime: runtime or "tensorflow",
)
def test_same_delegates_run_the_models(site, models, runtime, request):
    python = request.getfixturevalue(runtime) if runtime else sys.executable
    assert_tests_pass(RUNS, python=python, site=site, MODELS=models)


def assert_int8_is_as_close_to_float_as_with_built_in_ops(litert, site, folder):
    output = succeed(litert, CASES / "lite_quantised_runs.py", folder, cwd=site, PYTHONPATH=site)
    assert output.count("with built-in ops") == 3


def test_int8_models(site, litert, tmp_path):
    lite_quantising.main(tmp_path)
    assert_int8_is_as_close_to_float_as_with_built_in_ops(litert, site, tmp_path)


@pytest.mark.long("devices")
def test_int8_models_of_the_oldest_converter(site, litert, oldest_python, tmp_path):
    succeed(oldest_python, lite_quantising.__file__, tmp_path, PYTHONPATH=site)
    assert_int8_is_as_close_to_float_as_with_built_in_ops(litert, site, tmp_path)


@pytest.mark.long("devices")
def test_stored_models_give_their_numbers_on_the_oldest(site, oldest_python):
    assert_tests_pass(IN_TENSORFLOW / "test_stored_models.py", python=oldest_python, site=site)


def test_registrations_serve_as_an_apps_custom_ops(site, models, litert, tmp_path):
    source, resolver = DATA / "lite_resolver.cc", tmp_path / "resolver.so"
    succeed("g++", "-std=c++17", "-shared", "-fPIC", f"-I{ROOT}", source, "-o", resolver)
    assert_tests_pass(RUNS, python=litert, site=site, MODELS=models, RESOLVER=resolver)


def test_delegate_needs_no_tensorflow_and_exports_little(site):
    assert b"tensorflow" not in (site / DELEGATE).read_bytes()
    exported = succeed("nm", "--dynamic", "--defined-only", "--just-symbols", site / DELEGATE)
    assert all(name.startswith(("portable_lite_", "tflite_plugin_")) for name in exported.split())


def test_with_no_runtime_the_package_says_what_to_install(site):
    code = "import segmentation_ops; segmentation_ops.lite_delegate()"
    assert "pip install ai-edge-litert" in fail(sys.executable, "-S", "-c", code, cwd=site)


def test_docs_way_from_a_function_to_the_interpreter(site, litert, tmp_path, monkeypatch):
    convert, run, quantise, _ = (each["text"] for each in blocks(PAGE, "python"))
    convert += f"typical_images = [tf.ones([1, 4, 4, 1])]\n{quantise}converter.convert()"
    (tmp_path / "convert.py").write_text(convert)
    monkeypatch.chdir(tmp_path)
    runpy.run_path("convert.py")
    output = succeed(litert, "-c", run, cwd=tmp_path, PYTHONPATH=site)
    assert "[[0.0, 0.0], [0.0, 3.0]]" in output
    (block,) = blocks(PAGE, "console")
    command, _, shown = block["text"].removeprefix("$ ").partition("\n")
    assert_shows(
        succeed("sh", "-c", f"python -m {command}", cwd=tmp_path, PYTHONPATH=f"{site}:{ROOT}"),
        shown,
    )


def test_doctor_says_which_ops_have_kernels(site, models):
    def kernels(run, model, **variables):
        report = json.loads(
            run(*DOCTOR, "--json", models / f"{model}.tflite", cwd=ROOT, **variables)
        )
        return {op["name"]: op["kernel"] for op in report["custom_ops"]}

    assert kernels(succeed, "unread output") == {"MaxPoolingWithArgmax2D": TARGET}
    dotted = "max_pooling.with_argmax_2d"
    assert kernels(succeed, f"raw {dotted}") == {dotted: TARGET}
    assert kernels(fail, "strings") == {"Tally": None}
    assert kernels(succeed, "in a loop", PYTHONPATH=site) == {"Scale": "scale.lite_delegate()"}
    assert "lite, loaded\n  op Convolution2D" in succeed(*DOCTOR, site / DELEGATE, cwd=ROOT)


def test_doctor_names_a_package_that_lacks_only_the_delegate(site, models, tmp_path):
    shutil.copytree(site / "scale", tmp_path / "scale", ignore=shutil.ignore_patterns("*_lite.so"))
    output = fail(*DOCTOR, models / "in a loop.tflite", cwd=ROOT, PYTHONPATH=tmp_path)
    assert "scale has it for TensorFlow, but has no delegate" in output


@pytest.mark.long("devices")
def test_doctor_knows_an_op_that_the_converter_could_not_lower(tmp_path):
    write_model(tmp_path / "model.tflite", lambda x: x + 1, tf.TensorSpec([2], tf.float64))
    assert "the converter found no TFLite op" in fail(*DOCTOR, tmp_path / "model.tflite", cwd=ROOT)


@pytest.mark.long("devices")
def test_doctor_lists_a_portable_ops_dtypes(site):
    shown = succeed(*DOCTOR, site / "scale", cwd=ROOT)
    assert "CPU kernels: float16|bfloat16|float32|float64" in shown


def test_make_removes_a_delegate_that_is_no_longer_wanted(checkout):
    checkout.add_portable_op("scale", readme_op(), "lite = True")
    checkout.succeed("make", "scale_op")
    assert (checkout / "scale/scale_lite.so").exists()
    checkout.replace("scale/BUILD", "lite = True", "")
    checkout.succeed("make", "scale_op")
    assert not (checkout / "scale/scale_lite.so").exists()


def test_doctor_refuses_a_damaged_model(models, tmp_path):
    whole = (models / "network.tflite").read_bytes()
    for content, cause in ((whole[: len(whole) // 2], "truncated"), (b"", "not a TFLite model")):
        (tmp_path / "bad.tflite").write_bytes(content)
        assert cause in fail(*DOCTOR, tmp_path / "bad.tflite", cwd=ROOT)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=30))
def test_doctor_reads_or_refuses_any_model(models, changes):
    data = bytearray((models / "network.tflite").read_bytes())
    for position, value in changes:
        data[position % len(data)] = value
    try:
        assert all(custom_ops(bytes(data)).values())
    except ValueError as error:
        assert re.search("offset|parts|no graph|no op", str(error))


@pytest.mark.long("devices")
def test_script_writes_a_mask(site, tmp_path):
    red_or_not = np.float32([[0, 1, 1], [1, 0, 0]]).reshape(2, 1, 1, 3)
    write_model(
        tmp_path / "model.tflite",
        lambda x: segmentation_ops.conv2d_transpose_bias(x, red_or_not, [0.0, 0.0], 1),
        tf.TensorSpec([1, 8, 16, 3]),
    )
    image = Image.new("RGB", (64, 40), "blue")
    image.paste("red", (0, 0, 32, 40))
    image.save(tmp_path / "photo.jpg")
    program = shutil.copy(ROOT / "examples/segment_image.py", tmp_path)
    command = [sys.executable, program, "model.tflite", "photo.jpg", "mask.png"]
    assert "50% of the image" in succeed(*command, cwd=tmp_path, PYTHONPATH=site)
    with Image.open(tmp_path / "mask.png") as mask:
        assert (mask.size, mask.getpixel((5, 30)), mask.getpixel((60, 5))) == ((64, 40), 255, 0)
        assert len(mask.getcolors()) == 2
    assert "mask.png exists" in fail(*command, cwd=tmp_path, PYTHONPATH=site)


@pytest.mark.long("devices")
def test_bazel_links_the_kernels_into_an_app(workspace):
    workspace.add_portable_op("lite_op", readme_op(), "lite = True")
    workspace.append(
        "lite_op/BUILD", "cc_binary(name = 'app', srcs = ['app.c'], deps = [':lite_op_lite_cc'])"
    )
    workspace.write(
        "lite_op/app.c",
        '#include <stdio.h>\n#include "portable/lite/kernels.h"\n'
        "int main() { const char* name = portable_lite_op_name(0);\n"
        'printf("has %s\\n", name); return !portable_lite_registration(name); }\n',
    )
    assert "has Scale" in workspace.succeed("bazel", "run", "//lite_op:app")
    code = "from lite_op.python.ops._lite_loader import *; print(load_delegate('lite_op'))"
    assert "Delegate object" in workspace.bazel_python("//lite_op:lite_op_py", code)
    with workspace.edited("lite_op/BUILD", "abi = 'portable',", ""):
        for command in (["make", "lite_op_op"], ["bazel", "build", "//lite_op:all"]):
            assert "only a portable op runs in TFLite" in workspace.fail(*command)


def test_android_build_says_that_the_ndk_is_missing(workspace):
    for ndk, message in (("", "ANDROID_NDK_HOME is not set"), ("/nowhere", "there is no /nowhere")):
        command = ["bazel", "build", "--config=android_arm64", TARGET]
        assert f"NDK is missing: {message}" in workspace.fail(*command, ANDROID_NDK_HOME=ndk)


def stand_in_ndk(folder, conda_forge):
    """Clang and libc++ in the NDK's layout, but with glibc, so that qemu can run what it builds."""
    llvm = conda_forge("clang", "clang=19", "lld=19", "llvm-tools=19") / "bin"
    libcxx = debian.libcxx_for_aarch64()
    gcc = compilers.install(PROJECT, "cross-aarch64")
    tools = folder / "toolchains/llvm/prebuilt/linux-x86_64/bin"
    # It names no sysroot, as the NDK's finds none when it is started through a link.
    script(
        tools / "clang",
        f'exec {llvm}/clang "$@" --no-default-config --target=aarch64-conda-linux-gnu '
        f"--gcc-toolchain={gcc} --start-no-unused-arguments -stdlib=libc++ "
        f"-isystem {libcxx}/include/c++/v1 -L{libcxx}/lib -l:libc++abi.a --end-no-unused-arguments",
    )
    tools.with_name("sysroot").symlink_to(gcc / "aarch64-conda-linux-gnu/sysroot")
    for name in ("ar", "cov", "nm", "objcopy", "objdump", "strip"):
        (tools / f"llvm-{name}").symlink_to(llvm / f"llvm-{name}")
    (tools / "ld.lld").symlink_to(llvm / "ld.lld")
    return folder


@pytest.mark.long("devices")
@pytest.mark.parametrize("config, prefix", [("aarch64", ""), ("android_arm64", "lib")])
def test_cross_built_delegates_under_qemu(config, prefix, site, models, conda_forge, tmp_path):
    ndk = stand_in_ndk(tmp_path / "ndk", conda_forge) if config != "aarch64" else ""
    crossed = shutil.copytree(site, tmp_path / "site")
    with bazel_checkout(tmp_path / "checkout") as checkout:
        wheels.add_portable_packages(checkout)
        for package in ("examples/segmentation_ops", "features", "lists", "scale"):
            name = package.removeprefix("examples/")
            library = f"{prefix}{name}_lite.so"
            build = ("bazel", "build", f"--config={config}", f"//{package}:{library}")
            checkout.succeed(*build, ANDROID_NDK_HOME=ndk)
            shutil.copyfile(
                checkout / "bazel-bin" / package / library, crossed / name / f"{name}_lite.so"
            )
    assert "AArch64, 64-bit" in fail(*DOCTOR, crossed / DELEGATE, cwd=ROOT)
    if ndk:
        dynamic = succeed("readelf", "--dynamic", crossed / DELEGATE)
        assert "soname: [libsegmentation_ops_lite.so]" in dynamic and "c++" not in dynamic
        assert b"NSt3__1" in (crossed / DELEGATE).read_bytes()  # libc++'s namespace.
    qemu = emulators.qemu(PROJECT)
    qemu.install(PROJECT, tmp_path / "runtime", "ai-edge-litert", "pytest")
    variables = qemu.seeing(crossed, tmp_path / "runtime", ROOT)
    assert_tests_pass(RUNS, python=qemu.python, MODELS=models, **variables)


@pytest.mark.long("devices")
def test_delegates_under_asan_and_ubsan(sanitized, models, litert):
    site, variables = sanitized
    assert_tests_pass(RUNS, python=litert, site=site, MODELS=models, **variables)
