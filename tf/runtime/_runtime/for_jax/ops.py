"""Makes a JAX function of each op. The library defines the op, and applies its shape rule."""

from __future__ import annotations

import ctypes
import functools
import inspect
import re
from collections import namedtuple
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

from .. import attributes
from ..attributes import python_name
from ..libraries import Package
from ..queries import Answer, ask, encode
from . import internals, meshes
from .definitions import REQUIRED, Argument, Attr, Definition, definitions_in
from .symbolic_shapes import symbolic_shapes

_Gradient = Callable[..., Any]


def _attr_value(op: str, attr: Attr, given: Any) -> Any:
    try:
        value = attr.convert(given)
    except attributes.ERRORS:
        message = attributes.refusal(op, attr.name, attr.kind, attr.is_list, given)
        if isinstance(given, jax.core.Tracer):
            message += " An attribute cannot be traced, so make it a static argument."
        raise TypeError(message) from None
    return tuple(value) if attr.is_list else value  # It becomes a part of a key.


def _known_shape(answer: Answer, name: str) -> tuple[Any, ...]:
    shape = answer.shape()
    if shape is None or None in shape:
        raise ValueError(f"{name} has a size that the shape rule leaves unknown.")
    return tuple(shape)


def _function_name(op: str) -> str:
    """Returns the name that TensorFlow gives the op's function."""
    return python_name(re.sub(r">|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=[A-Z][a-z])", "_", op).lower())


class Call(NamedTuple):
    """A gradient gets this first. It has the members of a tf.Operation that gradients use."""

    inputs: Sequence[Any]
    outputs: Sequence[Any]
    attrs: dict[str, Any]

    def get_attr(self, name: str) -> Any:
        value = self.attrs[name]
        return list(value) if isinstance(value, tuple) else value


class _Op:
    def __init__(self, library: ctypes.CDLL, target: str, definition: Definition) -> None:
        self._library, self._target = library, target
        self.name, self._is_stateful = definition.name, definition.is_stateful
        self._inputs, self._outputs = definition.inputs, definition.outputs
        self._attrs = definition.attrs
        self._type_attrs = {each.name: each for each in definition.type_attrs}
        self.gradient: _Gradient | None = None
        names = [python_name(each.name) for each in self._outputs]
        self._result = namedtuple("Outputs", names)  # type: ignore[misc]
        self._compiled = functools.lru_cache(maxsize=1024)(self._compile)

    def function(self) -> Callable[..., Any]:
        """Returns a function with the same parameters as the op has in TensorFlow."""
        inferred = {name for each in self._inputs for name in (each.type_attr, each.length_attr)}
        defaults: dict[str, Any] = {each.name: REQUIRED for each in self._inputs}
        defaults |= {each.name: each.default for each in self._attrs}
        defaults |= {name: each.default or REQUIRED for name, each in self._type_attrs.items()}
        names = sorted(defaults.keys() - inferred, key=list(defaults).index)
        names.sort(key=lambda name: defaults[name] is not REQUIRED)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature(
            [inspect.Parameter(python_name(n), kind, default=defaults[n]) for n in names]
            + [inspect.Parameter("name", kind, default=None)]
        )

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                bound = signature.bind(*args, **kwargs).arguments
            except TypeError as error:
                raise TypeError(f"{call.__name__}{signature}: {error}") from None
            given = {name: bound.get(python_name(name)) for name in names}
            with jax.named_scope(bound.get("name") or call.__name__):
                return self._call({n: defaults[n] if v is None else v for n, v in given.items()})

        call.__name__ = call.__qualname__ = _function_name(self.name)
        vars(call)["__signature__"] = signature
        return call

    def _call(self, given: dict[str, Any]) -> Any:
        tensors = self._flat_inputs(given)
        attrs = {each.name: _attr_value(self.name, each, given[each.name]) for each in self._attrs}
        attrs |= {name: self._dtype_for(name, given, tensors) for name in self._type_attrs}
        self._refuse_what_xla_lacks(attrs)
        arrays = [self._array(each, value, attrs) for each, value in tensors]
        # The key holds a repr, as NaN differs from itself, and 0.0 equals -0.0.
        compiled = self._compiled(
            repr(attrs),
            tuple(attrs.items()),
            tuple(
                (array.shape, array.tobytes()) if each.decides_shape else None
                for (each, _), array in zip(tensors, arrays, strict=True)
            ),
        )
        operands = (
            a for (each, _), a in zip(tensors, arrays, strict=True) if not each.decides_shape
        )
        if self._is_stateful:
            compiled = functools.partial(internals.run_in_order, self.name, compiled)
        flat = iter(compiled(*operands))
        results = [
            [next(flat) for _ in range(attrs[each.length_attr])] if each.length_attr else next(flat)
            for each in self._outputs
        ]
        return self._result(*results) if len(results) > 1 else results[0]

    def _flat_inputs(self, given: dict[str, Any]) -> list[tuple[Argument, Any]]:
        """Adds the lengths of lists to `given`."""
        tensors = []
        for each in self._inputs:
            value = given[each.name]
            if value is REQUIRED:
                raise TypeError(f"{self.name}: {each.name} must not be None.")
            if each.length_attr and not isinstance(value, list | tuple):
                raise TypeError(f"{self.name}: {each.name} must be a list of arrays.")
            if each.length_attr and given.setdefault(each.length_attr, len(value)) != len(value):
                raise ValueError(
                    f"{self.name}: {each.name} must have {given[each.length_attr]} items, as the "
                    f"list before it has, but has {len(value)}."
                )
            tensors += [(each, item) for item in (value if each.length_attr else [value])]
        return tensors

    def _dtype_for(
        self, name: str, given: dict[str, Any], tensors: list[tuple[Argument, Any]]
    ) -> Any:
        attr = self._type_attrs[name]
        values = jax.tree.leaves([value for each, value in tensors if each.type_attr == name])
        if name in given:
            dtype = jax.numpy.dtype(given[name])
        elif any(map(_is_text, values)):
            if "string" in attr.allowed:
                raise self._refusal(f"{name} is string")
            dtype = np.dtype(object)
        else:
            typed = [each for each in values if not _is_weak(each)]
            # Python's numbers take the dtype of an array, or else the default.
            default = [] if attr.default in ("", "string") else [attr.default]
            dtype = jax.numpy.result_type(*(typed[:1] or default or values or [float]))
        if dtype.name not in attr.allowed:
            allowed = ", ".join(each for each in attr.allowed if each != "string")
            raise TypeError(f"{self.name}: {name} is {dtype.name}, but must be one of {allowed}.")
        return dtype

    def _refusal(self, reason: str) -> NotImplementedError:
        return NotImplementedError(
            f"{self.name} cannot run in JAX, because {reason}. "
            "Call it in TensorFlow, as in a tf.data pipeline."
        )

    def _refuse_what_xla_lacks(self, attrs: dict[str, Any]) -> None:
        for each in self._inputs + self._outputs:
            if each.is_dynamic or each.dtype == "string":
                what = "has a shape that depends on data" if each.is_dynamic else "holds strings"
                raise self._refusal(f"{each.name} {what}")
            dtype = _dtype_of(each, attrs)
            if not each.decides_shape and jax.dtypes.canonicalize_dtype(dtype) != dtype:
                raise TypeError(
                    f"{self.name}: {each.name} is {dtype}, which JAX has only after "
                    'jax.config.update("jax_enable_x64", True).'
                )

    def _array(self, argument: Argument, value: Any, attrs: dict[str, Any]) -> Any:
        dtype, leaves = _dtype_of(argument, attrs), jax.tree.leaves(value)
        if argument.decides_shape and any(isinstance(each, jax.core.Tracer) for each in leaves):
            raise TypeError(
                f"{self.name}: {argument.name} decides a shape, so its value must be known while "
                "tracing. Give numbers, and under jit make them a static argument."
            )
        for leaf in leaves:
            if _is_text(leaf):
                raise TypeError(
                    f"{self.name}: {argument.name} must hold {dtype}, and not text. For bytes, "
                    "pass np.frombuffer(data, np.uint8)."
                )
            found = jax.numpy.result_type(leaf)
            if argument.decides_shape or _is_weak(leaf):
                fits = jax.numpy.promote_types(found, dtype).kind == dtype.kind or (
                    found.kind + dtype.kind == "iu"
                )
            else:
                fits = found == dtype
            if not fits:
                raise TypeError(f"{self.name}: {argument.name} is {found}, but must be {dtype}.")
        return (np if argument.decides_shape else jax.numpy).asarray(value, dtype)

    def _compile(self, _: str, items: tuple[tuple[str, Any], ...], sizes: tuple[Any, ...]) -> Any:
        """Returns a function of the inputs that decide no shape. `sizes` has the others."""
        attrs = dict(items)
        arguments = _spread(self._inputs, attrs)
        constants = [
            each and np.frombuffer(each[1], _dtype_of(argument, attrs)).reshape(each[0])
            for argument, each in zip(arguments, sizes, strict=True)
        ]

        def with_constants(operands: Sequence[Any]) -> list[Any]:
            rest = iter(operands)
            return [next(rest) if each is None else each for each in constants]

        def emit(*operands: Any) -> list[Any]:
            return self._emit(arguments, with_constants(operands), attrs)

        def gradients_of(operands: Any, outputs: Any, gradients: Any) -> list[Any]:
            found = self._gradients(Call(with_constants(operands), outputs, attrs), gradients)
            return [g for g, each in zip(found, constants, strict=True) if each is None]

        differentiable = jax.custom_vjp(lambda *operands: meshes.forward_on_mesh(emit, operands))

        def forward(*operands: Any) -> Any:
            outputs = differentiable(*operands)
            return outputs, (operands, outputs)

        def backward(saved: Any, gradients: Sequence[Any]) -> Any:
            given = [None if each.dtype == jax.dtypes.float0 else each for each in gradients]
            return meshes.backward_on_mesh(gradients_of, *saved, given)

        def run(*operands: Any) -> Any:
            return differentiable(*meshes.alike(self.name, operands, self._is_stateful))

        differentiable.defvjp(forward, backward)
        run.__name__ = _function_name(self.name)
        return jax.jit(run)

    def _gradients(self, call: Call, gradients: Sequence[Any]) -> list[Any]:
        if not self.gradient:
            raise NotImplementedError(
                f"{self.name} has no gradient for JAX. Register one with "
                f'@ops.register_gradient("{self.name}"), or use jax.lax.stop_gradient.'
            )
        result = self.gradient(call, *gradients)
        found = list(result) if isinstance(result, list | tuple) else [result]
        if len(found) != len(call.inputs):
            raise ValueError(
                f"The gradient of {self.name} returns {len(found)} values, but must return one "
                f"for each of its {len(call.inputs)} inputs. Use None for one that has none."
            )
        return found

    def _emit(
        self, arguments: list[Argument], inputs: list[Any], attrs: dict[str, Any]
    ) -> list[Any]:
        values = (attrs[each.name] if each.is_list else (attrs[each.name],) for each in self._attrs)
        kinds = (each.kind for each in self._attrs)
        node = [number for each in map(encode, values, kinds) for number in each]
        outputs = _spread(self._outputs, attrs)

        def apply_rule(stand_ins: dict[Any, int]) -> list[tuple[int, ...]]:
            known: list[int] = []
            for argument, array in zip(arguments, inputs, strict=True):
                known += encode(tuple(stand_ins.get(size, size) for size in array.shape))
                if argument.decides_shape:
                    known += encode(tuple(array.ravel().tolist()))
            answer = ask(self._library.portable_jax_shapes, self.name, node + known)
            return [_known_shape(answer, f"{self.name}: {each.name}") for each in outputs]

        symbols = [size for each in inputs for size in each.shape if not isinstance(size, int)]
        if symbols:
            shapes = symbolic_shapes(self.name, [*dict.fromkeys(symbols)], apply_rule)
            description = ""  # The call can be traced, and the handler would refuse it.
        else:
            shapes = apply_rule({})
            node += [each.allowed[attrs[name].name] for name, each in self._type_attrs.items()]
            sizes = [n for shape in [*(x.shape for x in inputs), *shapes] for n in encode(shape)]
            numbers = [*encode(node), *encode(sizes)]
            description = ask(self._library.portable_jax_describe_call, self.name, numbers).text()
        axes = meshes.axes_of_results(inputs, self._is_stateful)
        results = [
            meshes.result_type(shape, _dtype_of(output, attrs), axes)
            for shape, output in zip(shapes, outputs, strict=True)
        ]
        # An input that decides a shape goes as bytes, since JAX would narrow an int64.
        operands = [
            meshes.vary(np.frombuffer(x.tobytes(), np.int32) if argument.decides_shape else x, axes)
            for argument, x in zip(arguments, inputs, strict=True)
        ]
        if self._is_stateful:
            return list(
                internals.call_in_order(self.name, self._target, description, results, operands)
            )
        call = jax.ffi.ffi_call(self._target, results, vmap_method="sequential")
        return list(call(*operands, call=description))


def _is_text(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray)
    return value.dtype.kind in "OSU" if is_array else isinstance(value, str | bytes)


def _is_weak(value: Any) -> bool:
    """Says whether the value is a number of Python's, or has been traced from one."""
    return getattr(value, "weak_type", not hasattr(value, "dtype"))


def _dtype_of(argument: Argument, attrs: dict[str, Any]) -> Any:
    return attrs[argument.type_attr] if argument.type_attr else jax.numpy.dtype(argument.dtype)


def _spread(arguments: list[Argument], attrs: dict[str, Any]) -> list[Argument]:
    """Lists the argument of each tensor."""
    return [each for each in arguments for _ in range(attrs.get(each.length_attr, 1))]


@functools.cache
def load_ops(package: Package, name: str) -> ModuleType:
    how_to_build = f"set `jax = True` in its custom_op and run `make {name}_op`"
    library = package.open(package.ops_folder / f"_{name}_jax.so", ctypes.CDLL, how_to_build)
    target = f"tfop:{package.name}:{name}"
    handlers = {"cpu": library.portable_jax_handler, "CUDA": library.portable_jax_gpu_handler}
    for platform, handler in handlers.items():
        jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(handler), platform)
    ops = {each.name: _Op(library, target, each) for each in definitions_in(library)}

    def register_gradient(op: str) -> Callable[[_Gradient], _Gradient]:
        """Returns a decorator for a function of the form that tf.RegisterGradient takes."""
        if op not in ops:
            raise LookupError(f"{package.name} has no op {op}. Use: {', '.join(ops)}.")

        def register(gradient: _Gradient) -> _Gradient:
            ops[op].gradient = gradient
            return gradient

        return register

    module = ModuleType(f"{name}_jax")
    vars(module).update({_function_name(op): ops[op].function() for op in ops})
    vars(module).update(register_gradient=register_gradient)
    return module
