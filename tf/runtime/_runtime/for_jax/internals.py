"""All that the runtime assumes about JAX's private modules.

Most of it keeps the order and the count of a stateful op's calls. That takes an ordered effect,
which is tested before the first call. If the test fails, a stateful op runs only outside
transformations, where Python gives the order.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, NamedTuple

import jax

_PREPARING = threading.Lock()
_CONTEXTS_THAT_ALLOW_THE_EFFECT = (
    *("ordered", "shardable_ordered", "lowerable"),
    *("control_flow_allowed", "custom_derivatives_allowed", "remat_allowed"),
)


class _Call(NamedTuple):
    op: str
    target: str
    description: str
    results: tuple[Any, ...]


def _private(name: str) -> Any:
    return import_module(f"jax._src.{name}")


def is_exporting(context: Any) -> bool:
    """Takes the context of a lowering. If this cannot tell, JAX's own check refuses the export."""
    parameters = getattr(context.module_context, "lowering_parameters", None)
    return bool(getattr(parameters, "for_export", False))


def allow_on_several_devices(primitive: Any) -> None:
    """Takes a primitive whose lowering may hold a custom_partitioning, and which has no effect."""
    getattr(_private("dispatch"), "prim_requires_devices_during_lowering", set()).add(primitive)
    if not hasattr(jax, "shard_map"):  # Its forerunner asks along which axes a result is the same.
        rules = import_module("jax.experimental.shard_map")
        rules.register_standard_check(primitive)
        rules.register_standard_rewrite(primitive)


def _new_effect() -> Any:
    effects = _private("effects")

    class Stateful(effects.Effect):  # type: ignore[name-defined,misc]
        """Each package has a copy of this class. All are equal, so their calls share one order."""

        def __repr__(self) -> str:
            return "StatefulPortableOp"

        def __eq__(self, other: object) -> bool:
            return repr(other) == repr(self)

        def __hash__(self) -> int:
            return hash(repr(self))

    for context in _CONTEXTS_THAT_ALLOW_THE_EFFECT:
        getattr(effects, f"{context}_effects").add_type(Stateful)
    if hasattr(effects, "partial_eval_kept_effects"):
        effects.partial_eval_kept_effects.add_type(Stateful)
    return Stateful()


def _shares_a_call_between_devices(context: Any) -> bool:
    if hasattr(context, "manual_axes"):
        manual = {*context.manual_axes, *getattr(context.mesh, "manual_axes", ())}
        return any(size > 1 for axis, size in context.mesh.shape.items() if axis not in manual)
    return bool(getattr(context, "num_devices", 1) > 1)


def _new_primitive(effect: Any) -> Any:
    core, mlir = _private("core"), _private("interpreters.mlir")
    primitive = core.Primitive("stateful_portable_op")
    primitive.multiple_results = True

    def lower(context: Any, *operands: Any, call: _Call) -> Sequence[Any]:
        if _shares_a_call_between_devices(context.module_context.axis_context):
            raise NotImplementedError(
                f"{call.op} is stateful, so JAX cannot spread a call of it over several devices. "
                "Call it inside jax.shard_map, over all axes of the mesh, where each device makes "
                "its own call, or keep the computation on one device."
            )
        with_token = context.replace(
            avals_in=[*context.avals_in, core.abstract_token],
            avals_out=[*context.avals_out, core.abstract_token],
        )
        *results, token = jax.ffi.ffi_lowering(call.target, has_side_effect=True)(
            with_token, *operands, context.tokens_in.get(effect), call=call.description
        )
        context.set_tokens_out(context.tokens_in.update_tokens(mlir.TokenSet({effect: token})))
        return list(results)

    def for_each_row(axis: Any, operands: Any, dims: Any, *, call: _Call) -> Any:
        """JAX applies this kind of rule even if no input has the axis."""
        pairs = list(zip(operands, dims, strict=True))
        rows = [None if dim is None else jax.numpy.moveaxis(x, dim, 0) for x, dim in pairs]

        def step(_: None, row: Sequence[Any]) -> Any:
            inputs = (x if part is None else part for x, part in zip(operands, row, strict=True))
            return None, primitive.bind(*inputs, call=call)

        return jax.lax.scan(step, None, rows, length=axis.size)[1], [0] * len(call.results)

    primitive.def_effectful_abstract_eval(lambda *_, call: (list(call.results), {effect}))
    _private("dispatch").simple_impl(primitive)
    mlir.register_lowering(primitive, lower)
    _private("interpreters.batching").fancy_primitive_batchers[primitive] = for_each_row
    if not hasattr(jax, "shard_map"):  # Its forerunner asks along which axes a result is the same.
        rules = import_module("jax.experimental.shard_map")
        rules.register_check(primitive)(lambda *_, call: [set() for _ in call.results])
        rules.register_norewrite(primitive)
    return primitive


def _calls_in(jaxpr: Any) -> Iterator[tuple[str, int]]:
    """Yields the op of each call, and how often the scans around it repeat it."""
    for equation in jaxpr.eqns:
        if equation.primitive.name == "stateful_portable_op":
            yield equation.params["call"].op, 1
        for inner in _private("core").jaxprs_in_params(equation.params):
            for op, count in _calls_in(inner):
                yield op, count * equation.params.get("length", 1)


def _call_for_a_test(primitive: Any) -> Any:
    """This call can be traced and lowered, and is never run."""
    return primitive.bind(call=_Call("Test", "", "", (jax.core.ShapedArray((), "float32"),)))[0]


def _keep_calls_in_their_scans(primitive: Any, effect: Any) -> None:
    """To differentiate a scan, some versions move what is the same in each step out of the loop.

    They ignore effects there, and no rule of a primitive can tell. So this turns that off for the
    scans that hold a stateful op or, where it has no switch, refuses those. Other scans must work
    even in a JAX that this does not know, so the wrappers pass on any arguments.
    """
    loops, partial = _private("lax.control_flow.loops"), _private("interpreters.partial_eval")

    def holds_one(jaxpr: Any) -> bool:
        return effect in getattr(jaxpr, "effects", ())

    if hoist := getattr(loops, "_scan_known_hoisting", None):

        def hoist_unless_stateful(*args: Any, **kwargs: Any) -> Any:
            if not any(map(holds_one, args[:1])):
                return hoist(*args, **kwargs)
            jaxpr, constants, residuals = args[:3]
            return jaxpr, constants, [False] * residuals, []

        loops._scan_known_hoisting = hoist_unless_stateful

    def keeps_count(wrap: Callable[[Any], Any]) -> bool:
        def step(x: Any, _: None) -> Any:
            _call_for_a_test(primitive)
            return x * x * _call_for_a_test(primitive), None

        loop = wrap(lambda x: jax.lax.scan(step, x, length=3)[0])
        try:
            traced = jax.make_jaxpr(jax.grad(loop))(jax.ShapeDtypeStruct((), "float32"))
        except NotImplementedError:  # Another package's copy of this file refuses it already.
            return False
        return sum(count for _, count in _calls_in(traced.jaxpr)) == 6

    def refuse(rules: dict[Any, Any], where: str) -> None:
        rule = rules[loops.scan_p]

        def guarded(*args: Any, **params: Any) -> Any:
            # One kind of rule gets the scan's parameters, and the other its equation, last.
            of_scan: Any = params or next((getattr(each, "params", {}) for each in args[-1:]), {})
            if holds_one(body := of_scan.get("jaxpr")):
                raise NotImplementedError(
                    f"{next(_calls_in(body.jaxpr))[0]} is stateful, and JAX {jax.__version__} "
                    f"would not call it once for each step in the gradient of a scan{where}. Call "
                    "it before the scan and pass its results in, use a Python loop, or upgrade JAX."
                )
            return rule(*args, **params)

        rules[loops.scan_p] = guarded

    is_sound, is_sound_in_checkpoint = keeps_count(lambda f: f), keeps_count(jax.checkpoint)
    if not is_sound:
        for rules in (
            partial.custom_partial_eval_rules,
            _private("interpreters.ad").primitive_linearizations,
        ):
            if loops.scan_p in rules:
                refuse(rules, "")
    if not is_sound_in_checkpoint:
        refuse(partial.partial_eval_jaxpr_custom_rules, " under jax.checkpoint")


def _tested_primitive() -> Any:
    effect = _new_effect()
    primitive = _new_primitive(effect)
    _keep_calls_in_their_scans(primitive, effect)
    rows = jax.jit(jax.vmap(lambda: _call_for_a_test(primitive), axis_size=2))
    (line,) = (x for x in rows.lower().as_text().splitlines() if "stablehlo.custom_call" in x)
    if line.count("stablehlo.token") != 2:
        raise RuntimeError("A call does not take a token and give one.")
    return primitive


def outside_any_trace(function: Callable[[], Any]) -> Any:
    """Returns what the function returns or raises. JAX traces each thread by itself."""
    with ThreadPoolExecutor(1) as thread:
        attempt = thread.submit(function)
    return attempt.exception() or attempt.result()


@functools.cache
def _primitive() -> Any:
    """Returns the primitive, or the error that shows that this JAX differs from the known ones."""
    return outside_any_trace(_tested_primitive)


def _is_transforming() -> bool:
    state = getattr(import_module("jax.extend.core"), "get_opaque_trace_state", None)
    return state is None or bool(state() != outside_any_trace(state))


def run_in_order(op: str, function: Callable[..., Any], *operands: Any) -> Any:
    """Runs a compiled function, whose call of the op comes from `call_in_order`."""
    with _PREPARING:
        found = _primitive()
    if not isinstance(found, BaseException):
        return function(*operands)
    if _is_transforming():
        raise NotImplementedError(
            f"{op} is stateful, and this build cannot keep its calls in order under the "
            f"transformations of JAX {jax.__version__} ({found!r}). Call it outside jit, grad and "
            "vmap, or build the package with a newer tfop."
        )
    return jax.block_until_ready(function(*operands))


def call_in_order(
    op: str, target: str, description: str, results: Sequence[Any], operands: Sequence[Any]
) -> list[Any]:
    """Calls the op as ffi_call does, but after the calls before it, and exactly once."""
    if isinstance(primitive := _primitive(), BaseException):
        return list(jax.ffi.ffi_call(target, results)(*operands, call=description))
    array = jax.core.ShapedArray
    types = tuple(y if isinstance(y, array) else array(y.shape, y.dtype) for y in results)
    return list(primitive.bind(*operands, call=_Call(op, target, description, types)))
