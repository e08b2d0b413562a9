"""Runs AddCustom in a TensorFlow graph on an Ascend NPU, and compares it with tf.add.

Start it with the Python that has Huawei's adapter: npu_device for TensorFlow 2.6.5, or
npu_bridge for 1.15. It compiles the op's definition for that TensorFlow, with $CXX or g++.
It exits with 1 on a wrong result, and with 2 if it cannot run the op.
"""

# The adapter needs Python 3.7 to 3.9, so this file uses nothing newer.
from __future__ import annotations

import argparse
import importlib
import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SOURCES = [HERE.parent / "cc/add_custom_op.cc", HERE / "placeholder_kernel.cc"]
OPP_FILES = ["libcust_opapi.so", "framework/tensorflow/npu_supported_ops.json"]
SHAPES = [(8, 2048), (3, 4099), (1, 1)]  # Whole blocks, a partial one, and one element.
TOLERANCES = {"float32": 1e-6, "float16": 1e-3}


class CannotRun(Exception):
    pass


def start_adapter() -> None:
    folders = filter(None, os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(":"))
    if not any(all(Path(folder, name).is_file() for name in OPP_FILES) for folder in folders):
        raise CannotRun(
            f"No folder in ASCEND_CUSTOM_OPP_PATH has {' and '.join(OPP_FILES)}. "
            "Build them with --config=ascend, as examples/triton_add/ascend/README.md shows."
        )
    if importlib.util.find_spec("npu_device"):
        importlib.import_module("npu_device").compat.enable_v1()
    elif importlib.util.find_spec("npu_bridge"):
        importlib.import_module("npu_bridge.npu_init")
    else:
        raise CannotRun(
            f"{sys.executable} has neither npu_device nor npu_bridge. Install Huawei's TensorFlow "
            "adapter and the CANN toolkit, or use --cpu to try this script with no NPU."
        )


def compile_op(tf: Any, library: Path) -> Path:
    command = [*shlex.split(os.environ.get("CXX") or "g++"), "-shared", "-fPIC", "-w", "-DNDEBUG"]
    command += ["-std=c++14", *tf.sysconfig.get_compile_flags(), *map(str, SOURCES)]
    if subprocess.call([*command, *tf.sysconfig.get_link_flags(), "-o", str(library)]):
        raise CannotRun(f"The op does not compile against TensorFlow {tf.__version__}.")
    return library


def npu_config(tf: Any, args: argparse.Namespace, is_dynamic: bool) -> Any:
    config = tf.ConfigProto(allow_soft_placement=True)
    rewrites = config.graph_options.rewrite_options
    rewrites.remapping = rewrites.memory_optimization = rewrites.OFF
    options = rewrites.custom_optimizers.add(name="NpuOptimizer").parameter_map
    options["use_off_line"].b = True
    options["compile_dynamic_mode"].b = is_dynamic
    if args.dump:
        options["enable_dump"].b = True
        options["dump_mode"].s = b"all"
        options["dump_path"].s = os.fsencode(args.dump)
    if args.profile:
        options["profiling_mode"].b = True
        wanted = {"output": args.profile, "task_trace": "on", "aic_metrics": "PipeUtilization"}
        options["profiling_options"].s = json.dumps(wanted).encode()
    return config


def agrees(tf: Any, ops: Any, config: Any, dtype: str, declared: Any, shapes: list[Any]) -> bool:
    """Runs one graph, whose inputs have the shape `declared`, on each of `shapes`."""
    import numpy as np

    results = []
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        x, y = tf.placeholder(dtype, declared), tf.placeholder(dtype, declared)
        fetches = ops.add_custom(x, y), tf.add(x, y)
        for shape in shapes:
            values = np.random.RandomState(0).uniform(-2, 2, (2, *shape)).astype(dtype)
            ours, expected = session.run(fetches, {x: values[0], y: values[1]})
            limit = TOLERANCES[dtype]
            results.append(ours.shape == shape and np.allclose(ours, expected, limit, limit))
            kind = "static" if declared == shape else "dynamic"
            print(f"{dtype} {shape}, {kind}: {'equal' if results[-1] else 'DIFFERENT'}")
    return all(results)


def compare(args: argparse.Namespace) -> bool:
    if not args.cpu:
        start_adapter()
    for folder in filter(None, (args.dump, args.profile)):
        os.makedirs(folder, exist_ok=True)
    import tensorflow.compat.v1 as tf

    graphs: list[tuple[Any, list[Any]]] = []
    if args.shapes != "dynamic":
        graphs += [(shape, [shape]) for shape in SHAPES]
    if args.shapes != "static":
        graphs.append(((None, None), SHAPES))
    try:
        with tempfile.TemporaryDirectory() as scratch:
            ops = tf.load_op_library(args.cpu or str(compile_op(tf, Path(scratch, "op.so"))))
        if not hasattr(ops, "add_custom"):
            raise CannotRun(f"{args.cpu} has no op AddCustom. Name _triton_add_ops.so.")
        results = []
        for declared, shapes in graphs:
            config = None if args.cpu else npu_config(tf, args, is_dynamic=None in declared)
            results += [agrees(tf, ops, config, dtype, declared, shapes) for dtype in TOLERANCES]
    except tf.errors.OpError as error:
        raise CannotRun(error.message) from None
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add, path = parser.add_argument, os.path.abspath
    add("--shapes", choices=["static", "dynamic", "both"], default="both")
    add("--dump", type=path, metavar="FOLDER", help="write each op's inputs and outputs there")
    add("--profile", type=path, metavar="FOLDER", help="write a profile there, for msprof")
    add("--cpu", type=path, metavar="LIBRARY", help="use _triton_add_ops.so, and no NPU")
    args = parser.parse_args()
    if args.cpu and (args.dump or args.profile):
        parser.error("--dump and --profile need the NPU. Leave out --cpu.")
    try:
        is_right = compare(args)
    except (CannotRun, ImportError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    verdict = "equals" if is_right else "DIFFERS from"
    print(f"AddCustom {verdict} tf.add on the {'CPU' if args.cpu else 'NPU'}.")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
