"""Makes a JAX function of each op, which checks and converts its arguments."""

from __future__ import annotations

import ctypes
import functools
from types import ModuleType
from typing import Any

import jax
import numpy as np

from .. import attributes, gradients, signatures
from ..definitions import Argument, Definition, definitions_in, grouped, is_helper, spread
from ..libraries import Package, how_to_build_for
from ..results import packed
from . import internals
from .nodes import Node, dtype_of, sum_to


class Op:
    """`run` takes each parameter of the op's function by position."""

    def __init__(self, definition: Definition, target: str) -> None:
        self.definition, self.name, self._target = definition, definition.declared_name, target
        self._parameters = definition.parameters()
        self.function_name = signatures.function_name(self.name)
        optional = (each.name for each in definition.inputs if each.is_optional)
        self.optional_parameters = list(map(attributes.python_name, optional))
        self._type_attrs = {each.name: each for each in definition.type_attrs}
        self._gradient: gradients.Gradient | None = None
        self._compiled = functools.lru_cache(maxsize=1024)(self._compile)

    def set_gradient(self, gradient: gradients.Gradient) -> None:
        """Takes one that serves every framework. For complex numbers, JAX's is its conjugate."""

        def conjugated(op: Any, *given: Any) -> list[Any]:
            found = gradients.listed(self.name, gradient(op, *map(_conjugate, given)), op.inputs)
            return list(map(_conjugate, found))

        self.set_own_gradient(conjugated)

    def set_own_gradient(self, gradient: gradients.Gradient) -> None:
        self._gradient = gradients.with_shapes_of_inputs(self.definition, gradient, sum_to)
        self._compiled.cache_clear()  # JAX keeps what it has derived from the earlier one.

    def run(self, *args: Any) -> Any:
        definition, given = self.definition, dict(zip(self._parameters, args, strict=False))
        if definition.has_state:
            raise self._refusal("it takes a state")
        if variables := definition.variables:
            raise NotImplementedError(
                f"{self.name} updates {variables[0].name} in place, but an array of JAX cannot "
                "change. Pass a variable of Keras, or call it in TensorFlow."
            )
        tensors = definition.flat_inputs(given)
        attrs = {
            x.name: attributes.converted(self.name, x, given[x.name]) for x in definition.attrs
        }
        attrs |= {name: self._dtype_for(name, given, tensors) for name in self._type_attrs}
        self._refuse_what_xla_lacks(attrs)
        arrays = [(each, self._array(each, value, attrs)) for each, value in tensors]
        # The key holds a repr, as NaN differs from itself, and 0.0 equals -0.0.
        sizes = tuple((x.shape, x.tobytes()) if each.decides_shape else None for each, x in arrays)
        compiled = self._compiled(repr(attrs), tuple(attrs.items()), sizes)
        if definition.is_stateful:
            compiled = functools.partial(internals.run_in_order, self.name, compiled)
        with jax.named_scope(args[-1] or self.function_name):
            flat = compiled(*(x for each, x in arrays if not each.decides_shape))
        return packed(self.name, grouped(definition.outputs, attrs.__getitem__, flat))

    def _dtype_for(
        self, name: str, given: dict[str, Any], tensors: list[tuple[Argument, Any]]
    ) -> Any:
        attr = self._type_attrs[name]
        values = jax.tree.leaves([value for each, value in tensors if each.type_attr == name])
        if name in given:
            chosen = attr.default if given[name] is None else given[name]
            dtype = jax.numpy.dtype(getattr(chosen, "name", chosen))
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
        for each in self.definition.inputs + self.definition.outputs:
            if each.is_dynamic or each.dtype == "string":
                what = "has a shape that depends on data" if each.is_dynamic else "holds strings"
                raise self._refusal(f"{each.name} {what}")
            dtype = dtype_of(each, attrs)
            if not each.decides_shape and jax.dtypes.canonicalize_dtype(dtype) != dtype:
                raise TypeError(
                    f"{self.name}: {each.name} is {dtype}, which JAX has only after "
                    'jax.config.update("jax_enable_x64", True).'
                )

    def _array(self, argument: Argument, value: Any, attrs: dict[str, Any]) -> Any:
        dtype, leaves = dtype_of(argument, attrs), jax.tree.leaves(value)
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
        constants = [
            each and np.frombuffer(each[1], dtype_of(argument, attrs)).reshape(each[0])
            for argument, each in zip(spread(self.definition.inputs, attrs.get), sizes, strict=True)
        ]
        return Node(
            self.definition, self._target, attrs, constants, lambda: self._gradient
        ).jitted()


def _conjugate(value: Any) -> Any:
    return value.conjugate() if value is not None and jax.numpy.iscomplexobj(value) else value


def _is_text(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray)
    return value.dtype.kind in "OSU" if is_array else isinstance(value, str | bytes)


def _is_weak(value: Any) -> bool:
    """Says whether the value is a number of Python's, or has been traced from one."""
    return getattr(value, "weak_type", not hasattr(value, "dtype"))


@functools.cache
def load_ops(package: Package, name: str) -> ModuleType:
    path = package.library(name, "jax")
    library = package.open(path, ctypes.CDLL, how_to_build_for("jax", name))
    return load_library(library, f"tfop:{package.name}:{name}")


def load_library(library: ctypes.CDLL, target: str) -> ModuleType:
    """XLA knows the library by the name `target`."""
    # A CUDA graph takes all the calls of a target or none.
    targets = {False: target, True: f"{target}:capturable"}
    on_gpu = library.portable_jax_gpu_handler, library.portable_jax_capturable_handler
    for each, gpu_handler in zip(targets.values(), on_gpu, strict=True):
        for platform, handler in (("cpu", library.portable_jax_handler), ("CUDA", gpu_handler)):
            jax.ffi.register_ffi_target(each, jax.ffi.pycapsule(handler), platform)
    definitions = definitions_in(library).items()
    ops = {name: Op(each, targets[each.is_capturable]) for name, each in definitions}
    module = ModuleType(target)
    for op in (each for each in ops.values() if not is_helper(each.name)):
        name = op.function_name
        setattr(module, name, signatures.function(op.definition, name, op.run))
        if other := ops.get(op.definition.gradient):
            op.set_gradient(gradients.declared(op.definition, other.definition, other.run))
    register = gradients.registrar(ops, lambda op, gradient: ops[op].set_own_gradient(gradient))
    vars(module).update(register_gradient=register, _portable_ops=ops)
    return module
