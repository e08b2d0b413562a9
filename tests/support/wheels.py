"""Looking into wheels, and running them away from the checkout."""

import email
import sys
import zipfile
from pathlib import Path

from tests.support.checkout import Checkout
from tests.support.commands import succeed
from tests.support.docs import blocks, readme_op
from tests.support.repository import ROOT
from tfop.project.runtime import files_of
from tfop.project.targets import Op

LIST_GPU_KERNELS = """
import tensorflow_time_two
from tensorflow.python.framework import kernels
found = kernels.get_registered_kernels_for_op("TimeTwo").kernel
print("GPU kernels:", sum(kernel.device_type == "GPU" for kernel in found))
"""
SAVE_MODEL = """
import sys, tensorflow as tf
from tensorflow_time_two import time_two
from tensorflow_zero_out import zero_out
model = tf.Module()
model.f = tf.function(lambda x: time_two(zero_out(x, 1)), input_signature=[tf.TensorSpec([3])])
tf.saved_model.save(model, sys.argv[1])
"""


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def metadata(wheel):
    (text,) = (data for name, data in contents(wheel).items() if name.endswith("/METADATA"))
    return email.message_from_bytes(text)


def install(wheel, folder):
    """Python imports the wheel's packages when it starts in the returned folder."""
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    succeed(*pip, "--target", folder, wheel)
    return folder


def run_op_tests(python, folder):
    for op in ("zero_out", "time_two"):
        test = ROOT / f"tensorflow_{op}/python/ops/{op}_ops_test.py"
        assert "\nOK" in succeed(python, test, cwd=folder, PYTHONPATH=folder)


def runtime_files(abi="native"):
    """Lists what the runtime adds to the folder of an op that is only for TensorFlow."""
    return [str(path) for path in files_of(ROOT, Op(name="any", package=Path(), srcs=[], abi=abi))]


def assert_holds_only_the_examples(wheel):
    files = [name for name in contents(wheel) if ".dist-info/" not in name]
    hooks = ("__init__.py", "hook-tensorflow_time_two.py", "hook-tensorflow_zero_out.py")
    for name in hooks:
        files.remove(f"tensorflow_time_two/__pyinstaller/{name}")
    assert sorted(files) == sorted(
        f"tensorflow_{op}/{name}"
        for op in ("zero_out", "time_two")
        for name in (
            *("__init__.py", "py.typed", "python/__init__.py", "python/ops/__init__.py"),
            *runtime_files(),
            f"python/ops/{op}_ops.py",
            *(f"python/ops/_{op}_ops.so", f"python/ops/_{op}_ops.json"),
        )
    )
    assert wheel.stat().st_size < 1_000_000


def assert_holds_no_build_path(wheel, checkout):
    for name, data in contents(wheel).items():
        for path in (str(checkout.path.parent), sys.prefix, "_solib_", "execroot"):
            assert path.encode() not in data, (name, path)


def assert_saved_model_moves(site, folder, saver, loader):
    load = """
import sys, tensorflow as tf, tensorflow_time_two, tensorflow_zero_out
model, x = tf.saved_model.load(sys.argv[1]), tf.Variable([1.0, 2.0, 3.0])
with tf.GradientTape() as tape:
    y = model.f(x)
print(y.numpy().tolist(), tape.gradient(y, x).numpy().tolist())
"""
    succeed(saver, "-c", SAVE_MODEL, folder, cwd=site)
    output = succeed(loader, "-c", load, folder, cwd=site)
    assert "[0.0, 4.0, 0.0] [0.0, 2.0, 0.0]" in output


def add_portable_packages(checkout):
    checkout.add_op(
        "features", "portable_ops.cc", "abi = 'portable', lite = True, jax = True, torch = True"
    )
    checkout.add_op(
        "lists", "list_ops.cc", "abi = 'portable', lite = True, jax = True, torch = True"
    )
    for name in ("features", "lists"):  # The others import them with no TensorFlow.
        guard = 'from importlib.util import find_spec\nif find_spec("tensorflow"): from .'
        checkout.replace(f"{name}/__init__.py", "from .", guard)
    (reference,) = blocks("docs/reference/portable.md", "cpp")
    checkout.add_portable_op("scale", readme_op() + reference["text"], "lite = True")
    # This package has no Python at all.
    checkout.write("declared/ops.cc", (ROOT / "tests/agreement/ops_with_claims.cc").read_text())
    checkout.write(
        "declared/BUILD",
        'load("//tf:defs.bzl", "custom_op")\n'
        "custom_op(name = 'declared', srcs = ['ops.cc'],"
        " abi = 'portable', jax = True, torch = True)\n",
    )
    for suffix in (".cc", ".h"):
        source = ROOT / f"tests/agreement/ops_with_effects{suffix}"
        checkout.write(f"effects/{source.name}", source.read_text())
    checkout.write(
        "effects/BUILD",
        'load("//tf:defs.bzl", "custom_op")\n'
        "custom_op(name = 'effects', srcs = ['ops_with_effects.cc'], hdrs = ['ops_with_effects.h'],"
        " abi = 'portable', jax = True, torch = True)\n",
    )
    examples = (f"//examples/{name}:{name}_py" for name in ("segmentation_ops", "rms_norm"))
    others = (
        f"//{name}:{name}_py" for name in ("declared", "effects", "features", "lists", "scale")
    )
    checkout.ship_only(*examples, *others)
    return checkout


def portable_wheel(folder, **variables):
    checkout = add_portable_packages(Checkout(folder / "my ops"))
    assert "warning" not in checkout.succeed("make", "pip_pkg", **variables)
    (wheel,) = (checkout / "artifacts").iterdir()
    return wheel
