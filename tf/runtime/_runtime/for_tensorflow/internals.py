"""All that the runtime assumes about TensorFlow's private parts.

Each function looks for its part when it is first needed, and says what happens without it. Only the
registry of ops is indispensable. converter.py does the same for the TFLite converter, and
resources.py for the storing of states.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import tensorflow as tf


def find(path: str) -> Any:
    """Returns what a path such as "python.framework.ops:Graph.name" names, or else None."""
    module, _, names = path.partition(":")
    try:
        found = importlib.import_module(f"tensorflow.{module}")
        return functools.reduce(getattr, filter(None, names.split(".")), found)
    except (ImportError, AttributeError):
        return None


def _required(path: str) -> Any:
    if (found := find(path)) is None:
        raise ImportError(
            f"TensorFlow {tf.__version__} has no {path}, which an op's package needs.\n"
            "Install an earlier TensorFlow, or build the package with a newer tfop."
        )
    return found


# It returns the OpDef of a name, or None.
definition: Callable[[str], Any] = _required("python.framework.op_def_registry:get")

# These tables last as long as the ops do, and the packages of all versions of tfop share them. They
# hold who loaded each op, what each library's file held then, and what `install` has run.
_SHARED = vars(_required("python.framework.op_def_registry"))
OWNERS: dict[str, str] = _SHARED.setdefault("_tfop_owners", {})
CHECKSUMS: dict[Path, int] = _SHARED.setdefault("_tfop_checksums", {})
_HOOKS: list[Callable[[], bool]] = _SHARED.setdefault("_tfop_hooks", [])


def patch(path: str, wrapper: Callable[..., Any], mark: str, ops: Mapping[str, Any]) -> bool:
    """Runs `wrapper(original, ops, ...)` in place of a function. Returns False if that is missing.

    The function is wrapped once for each mark, and later libraries only add their ops to the table
    that the wrapper gets. So a wrapper that reads its table in a new way needs a new mark.
    """
    if (original := find(path)) is None:
        return False
    if hasattr(original, mark):
        getattr(original, mark).update(ops)
        return True
    table = dict(ops)

    @functools.wraps(original)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, table, *args, **kwargs)

    vars(patched)[mark] = table
    module, _, names = path.partition(":")
    owner, _, name = names.rpartition(".")
    setattr(find(f"{module}:{owner}"), name, patched)
    return True


def install(hook: Callable[[set[str]], bool], ops: set[str]) -> bool:
    """Runs a hook that results depend on, so tfop.testing repeats it in its other processes."""
    _HOOKS.append(functools.partial(hook, ops))
    return hook(ops)


def python_source(op: str, name: str) -> str:
    """Returns the functions that TensorFlow would write for the op, if it had that name."""
    ops = _required("core.framework.op_def_pb2:OpList")(op=[definition(op)])
    ops.op[0].name = name
    generate = _required("python.framework._pywrap_python_op_gen:GetPythonWrappers")
    return str(generate(ops.SerializeToString()).decode())


def mark_for_xla(node: tf.Operation, name: str, **value: Any) -> None:
    """Without a mark, XLA may refuse a node, but computes nothing wrong."""
    if hasattr(node, "_set_attr"):
        node._set_attr(name, tf.compat.v1.AttrValue(**value))


def is_compiled_by_xla(graph: tf.Graph) -> bool:
    """Where it misses that, XLA refuses a node, but computes nothing wrong."""
    is_compiled = find("python.ops.control_flow_util:GraphOrParentsInXlaContext")
    return bool(is_compiled and is_compiled(graph))


def is_saving_a_model() -> bool:
    """Where it misses that, the model updates variables only in a TensorFlow that can."""
    is_saving = find("python.saved_model.save_context:in_save_context")
    return bool(is_saving and is_saving())


def gradient(op: str) -> Callable[..., Any] | None:
    registry = _required(_GRADIENTS)
    found: Callable[..., Any] | None = registry.lookup(op) if op in registry.list() else None
    return found


def set_gradient(op: str, function: Callable[..., Any]) -> None:
    """Unlike tf.RegisterGradient, it may run again, as a notebook's cell does."""
    getattr(find(_GRADIENTS), "_registry", {}).pop(op, None)
    tf.RegisterGradient(op)(function)


_GRADIENTS = "python.framework.ops:_gradient_registry"


def after_a_failed_call(function: Any, look: Callable[[Mapping[str, Any]], None]) -> None:
    """Shows `look` the arguments that a generated function has refused. It only improves errors."""
    dispatchers = getattr(function, "_tf_fallback_dispatchers", None)
    not_supported = find("python.util.dispatch:OpDispatcher.NOT_SUPPORTED")

    def handle(_: Any, arguments: Mapping[str, Any]) -> Any:
        look(arguments)
        return not_supported

    if dispatchers == [] and not_supported is not None:
        dispatchers.append(SimpleNamespace(handle=handle))


def registries() -> list[dict[str, Any]]:
    """Lists the tables that take a name only once. One that is missed raises its own error."""
    holders = [
        find(_GRADIENTS),
        find("python.framework.ops:_stats_registry"),
        find(_BATCHING_RULES),
        find("python.framework.type_spec_registry:_NAME_TO_TYPE_SPEC"),
        find("python.framework.type_spec:_NAME_TO_TYPE_SPEC"),
        # Keras refuses a second class of one name only up to 2.12.
        getattr(
            sys.modules.get("keras.saving.object_registration"), "_GLOBAL_CUSTOM_OBJECTS", None
        ),
    ]
    tables = (getattr(holder, "_registry", holder) for holder in holders)
    return [table for table in tables if isinstance(table, dict)]


def remove_dispatchers(module: str) -> None:
    by_api = find("python.util.dispatch:_TYPE_BASED_DISPATCH_SIGNATURES") or {}
    elementwise = find("python.util.dispatch:_ELEMENTWISE_API_HANDLERS") or {}
    for target in [*elementwise.values(), *(each for api in by_api.values() for each in api)]:
        if getattr(target, "__module__", None) == module:
            with suppress(ValueError):  # It serves several functions, and is gone already.
                tf.experimental.unregister_dispatch_for(target)


_MAPPER = "python.ops.parallel_for.pfor:PFor.__init__"
_BATCHING_RULES = "python.ops.parallel_for.pfor:_pfor_converter_registry"


# It takes a node, its inputs, and whether each has an axis of rows. Each output gets that axis.
_BatchingRule = Callable[[tf.Operation, Sequence[tf.Tensor], Sequence[bool]], Any]


def _apply_rule(rule: _BatchingRule, given: Any) -> list[Any]:
    wrap = _required("python.ops.parallel_for.pfor:wrap")
    inputs, is_mapped = [x.t for x in given.inputs], [bool(x.is_stacked) for x in given.inputs]
    return [wrap(y, True) for y in rule(given.op, inputs, is_mapped)]


def add_batching_rule(op: str, rule: _BatchingRule) -> None:
    """Without it, tf.vectorized_map calls the op for each row."""
    if isinstance(rules := find(_BATCHING_RULES), dict):
        rules.setdefault(op, functools.partial(_apply_rule, rule))


def loop_in_vectorized_map(op: str, loop: _BatchingRule) -> None:
    """Has `loop` serve the op while it has no rule. Without that, TensorFlow's own loop does."""
    patch("python.ops.parallel_for.pfor:_fallback_converter", _loop, "tfop_loops", {op: loop})


def _loop(own: Any, loops: dict[str, _BatchingRule], /, given: Any, *args: Any, **more: Any) -> Any:
    if given.op.type in loops and any(x.is_stacked for x in given.inputs):
        return _apply_rule(loops[given.op.type], given)
    return own(given, *args, **more)


def refuse_in_vectorized_map(stateful: set[str]) -> bool:
    """Returns False if it cannot.

    tf.vectorized_map leaves out a call whose result is unused, and runs each stateful call once
    more than there are rows.
    """
    start = find(_MAPPER)
    if not start or "pfor_ops" not in inspect.signature(start).parameters:
        return False
    return patch(_MAPPER, _start_mapper, "tfop_not_mapped", dict.fromkeys(stateful))


def _start_mapper(start: Any, stateful: dict[str, None], /, *args: Any, **kwargs: Any) -> None:
    rules = find(_BATCHING_RULES) or {}
    for node in inspect.signature(start).bind(*args, **kwargs).arguments.get("pfor_ops", ()):
        if node.type in stateful and node.type not in rules:
            raise ValueError(
                f"{node.type} is stateful, and tf.vectorized_map would not call it once for "
                "each row. Use tf.map_fn, or register a batching rule for the op."
            )
    start(*args, **kwargs)


@functools.cache
def _nodes_can_be_chained() -> bool:
    with tf.Graph().as_default():
        node = tf.no_op()
    needed = ("_add_control_input", "_control_flow_context", "_id", "_is_stateful")
    return all(hasattr(node, name) for name in needed)


@contextmanager
def running_in_order(graph: tf.Graph) -> Iterator[None]:
    """Has the graph run the stateful nodes that the block adds, after those of earlier blocks.

    tf.function does that by itself, but the graph of a function's gradient runs only what its
    results depend on.
    """
    if not graph.building_function or getattr(graph, "experimental_acd_manager", True):
        yield
        return
    count = len(graph.get_operations())
    yield
    for node in graph.get_operations()[count:]:
        if node._is_stateful and node not in graph.control_outputs:
            for earlier in graph.control_outputs[-1:]:
                node._add_control_input(earlier)
            graph.control_outputs.append(node)


def keep_in_order(ops: set[str]) -> bool:
    """Chains each node that is one of these ops, or runs a function that holds one.

    tf.function chains stateful nodes by control edges, but not with jit_compile=True, and not a
    call of a function that also uses a variable. XLA's kernel links calls in the order of those
    edges. Returns False if it cannot.
    """
    register = find("python.framework.auto_control_deps:register_acd_resource_resolver")
    function_named = find("python.eager.context:get_function_def")
    if not (register and function_named and _nodes_can_be_chained()):
        return False
    if hasattr(register, "tfop_stateful"):  # The ops of all packages must share one chain.
        register.tfop_stateful.update(ops)
        return True

    stateful = register.tfop_stateful = set(ops)
    # This says whether each function holds one. An attribute that is no function has no name.
    functions = {"": False}

    def holds_one(node: Any) -> bool:
        called = [each.name for attr in node.attr.values() for each in (attr.func, *attr.list.func)]
        for name in called:
            if name not in functions:
                functions[name] = False  # It may call itself.
                with suppress(tf.errors.NotFoundError):
                    functions[name] = any(map(holds_one, function_named(name).node_def))
        return node.op in stateful or any(map(functions.get, called))

    def tfop_chain(node: tf.Operation, *_: Any) -> bool:
        """TensorFlow calls it for each node in turn. It returns whether it found a resource."""
        if node.graph.building_function and node._is_stateful and holds_one(node.node_def):
            lasts = node.graph.tfop_lasts = getattr(node.graph, "tfop_lasts", {})
            last = lasts.get(node._control_flow_context)
            if last is not None and last._id < node._id:
                node._add_control_input(last)
            lasts[node._control_flow_context] = node
        return False

    register(tfop_chain)
    return True
