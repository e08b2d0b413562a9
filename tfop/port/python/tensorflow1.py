"""Gives a module that was written for TensorFlow 1 that version's API, which TensorFlow 2 keeps.

tf_upgrade_v2 would need TensorFlow even to show a diff. It also takes each module for an old one,
and so misnames the arguments in a newer one.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tfop.port.python.edits import (
    Edit,
    edited,
    names_of_module,
    replacing,
    with_statement,
)
from tfop.project.build_edits import span, text_of

# A module that uses one of these is old, as only tf.compat.v1 has them.
ONLY_IN_1 = """
    ConfigProto Dimension GPUOptions GraphDef GraphKeys InteractiveSession NoGradient
    NotDifferentiable Print RunOptions Session VERSION accumulate_n app arg_max arg_min assign
    assign_add assign_sub batch_gather batch_scatter_update ceil check_numerics cholesky conj
    count_nonzero cross decode_raw diag div enable_eager_execution erf expm1 fft flags floordiv
    get_collection get_default_graph get_default_session get_variable gfile global_variables
    global_variables_initializer ifft imag initialize_all_variables is_finite is_inf is_nan layers
    lgamma lin_space log log1p logging matrix_band_part matrix_determinant matrix_diag
    matrix_inverse matrix_solve matrix_transpose mod parse_single_example placeholder
    placeholder_with_default py_func python_io random_normal random_shuffle random_uniform read_file
    real reciprocal reduce_join reset_default_graph resource_loader rint rsqrt scatter_add
    scatter_nd_update scatter_update segment_max segment_sum set_random_seed sparse_placeholder
    sparse_reorder sparse_tensor_to_dense sparse_to_dense squared_difference string_to_number
    to_double to_float to_int32 to_int64 trace trainable_variables truncated_normal
    truncated_normal_initializer unsorted_segment_sum variable_scope image.resize_bilinear
    image.resize_images image.resize_nearest_neighbor nn.rnn_cell test.compute_gradient_error
    test.get_temp_dir train.AdamOptimizer train.GradientDescentOptimizer train.MomentumOptimizer
    train.Saver
"""
_OLD_KEYWORDS = {"keep_dims", "keep_prob", "reduction_indices", "squeeze_dims"}
# TensorFlow 1.0 renamed these.
_RENAMED = {"mul": "multiply", "neg": "negative", "pack": "stack", "select": "where"}
_RENAMED |= {"sub": "subtract", "unpack": "unstack", "batch_matmul": "matmul"}
_MOVED = {
    r"from tensorflow\.contrib\.util import loader\b": (
        "from tensorflow.python.framework import load_library as loader"
    ),
    r"(tensorflow\.python\.)training\.tracking(?=(\.| import )(base|data_structures)\b)": (
        r"\1trackable"
    ),
}
# These have left the private module tensorflow.python.framework.ops.
_NOW_PUBLIC = ("IndexedSlices", "Tensor")
_IS_NEW = re.compile(rb"\.compat\.v[12]|tf\.(function|math\.|random\.)|GradientTape|\.numpy\(\)")
_HAS_A_MODE = re.compile(rb"_eager_execution|v2_behavior|run_(deprecated_)?v1|\.numpy\(\)")
_BUILDS_GRAPHS = re.compile(rb"(\.eval|\bsess(ion)?\.run|\.gradients)\(|gradient_checker\.")
_CONTRIB = re.compile(r"\b(tf|tensorflow)\.contrib\b")
_MODULES = ("tensorflow", "tensorflow.compat.v1")


def _members(tree: ast.Module, owners: set[str]) -> Iterator[tuple[ast.Attribute, str]]:
    """Yields each `owner.a.b` with its `a.b`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner, _, name = ast.unparse(node).partition(".")
            if owner in owners:
                yield node, name


def uses_the_old_api(tree: ast.Module) -> bool:
    owners = names_of_module(tree, "tensorflow")
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return any(
        name in (*ONLY_IN_1.split(), *_RENAMED) for _, name in _members(tree, owners)
    ) or any(
        each.arg in _OLD_KEYWORDS
        for call in calls
        if ast.unparse(call.func).partition(".")[0] in owners
        for each in call.keywords
    )


def _old_names(source: bytes, tree: ast.Module) -> Iterator[Edit]:
    for node, name in _members(tree, names_of_module(tree, *_MODULES)):
        if name in _RENAMED:
            yield replacing(source, node, f"{ast.unparse(node.value)}.{_RENAMED[name]}")
    for node, name in _members(tree, names_of_module(tree, "tensorflow.python.framework.ops")):
        if name in _NOW_PUBLIC:
            yield replacing(source, node, f"tf.{name}")
    for each in ast.walk(tree):
        match each:
            # An item of a shape was a Dimension, and is a plain number.
            case ast.Attribute(ast.Subscript(shape) as item, "value") if re.search(
                r"shape(\(\))?$", ast.unparse(shape)
            ):
                yield replacing(source, each, f"tf.compat.dimension_value({text_of(source, item)})")


def _with_old_api(source: bytes, tree: ast.Module) -> Iterator[Edit]:
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import) else []:
            if alias.name == "tensorflow":
                yield span(source, alias), f"tensorflow.compat.v1 as {alias.asname or alias.name}"


def _in_graph_mode(source: bytes) -> bytes:
    """A module leaves the mode to the program that imports it, but a test is a program."""
    tree = ast.parse(source)
    for statement in tree.body:
        if names := names_of_module(ast.Module([statement], []), *_MODULES):
            return with_statement(
                source, f"{min(names)}.compat.v1.disable_v2_behavior()", after=statement
            )
    return _in_graph_mode(with_statement(source, "import tensorflow as tf"))


def are_mostly_old(sources: list[bytes]) -> bool:
    """A library for TensorFlow 2 may still have an old name in a line that never runs."""
    others = [each for each in sources if not uses_the_old_api(ast.parse(each))]
    return len(sources) - len(others) > sum(bool(_IS_NEW.search(each)) for each in others)


def upgraded(source: bytes, *, is_test: bool = False, is_among_old: bool = False) -> bytes:
    """`is_among_old` says what `are_mostly_old` does of the library."""
    for old, new in _MOVED.items():
        source = re.sub(old.encode(), new.encode(), source)
    tree = ast.parse(source)
    # An old name, an old library and no sign of version 2 each speak for it, and two decide.
    is_old = uses_the_old_api(tree) + is_among_old + (not _IS_NEW.search(source)) >= 2
    imports, names = _with_old_api(source, tree) if is_old else [], list(_old_names(source, tree))
    source = edited(source, [*imports, *names])
    if names and "tf" not in names_of_module(tree, *_MODULES):
        source = with_statement(source, "import tensorflow as tf")
    if is_test and (is_old or _BUILDS_GRAPHS.search(source)) and not _HAS_A_MODE.search(source):
        return _in_graph_mode(source)
    return source


def has_doubtful_dropout(source: bytes) -> bool:
    """Whether it has a call that means another thing in each version, and shows neither."""
    tree = ast.parse(source)
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call) and each.args[1:])
    has_dropout = any(ast.unparse(each.func) == "tf.nn.dropout" for each in calls)
    return has_dropout and not (uses_the_old_api(tree) or b"compat.v1" in source)


def lines_with_contrib(source: bytes) -> list[int]:
    kinds = ast.Attribute | ast.Import | ast.ImportFrom
    nodes = (each for each in ast.walk(ast.parse(source)) if isinstance(each, kinds))
    return sorted({each.lineno for each in nodes if _CONTRIB.search(ast.unparse(each))})
