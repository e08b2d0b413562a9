"""What each op of a portable library declares, as portable/python/queries.cc writes it."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from . import queries

# None stands for an unknown size, or for an unknown rank.
Shape = Sequence[int | None] | None
REQUIRED = inspect.Parameter.empty
UNKNOWN_VALUE = -(2**63)
_KINDS = {1: "bool", 2: "int", 3: "float", 4: "string", 5: "double"}
_MEANINGS = {1: "size", 2: "dtype"}
# The library derives ops with these endings, for a state and for an op that updates variables.
CREATE, SAVE, RESTORE, ON_VALUES = (f">Tfop{x}" for x in ("Create", "Save", "Restore", "OnValues"))


def is_helper(op: str) -> bool:
    return ">Tfop" in op


def states_among(ops: Iterable[str]) -> list[str]:
    return [op.removesuffix(CREATE) for op in ops if op.endswith(CREATE)]


class Argument(NamedTuple):
    name: str
    dtype: str  # It is empty if a type attribute gives the dtype.
    type_attr: str
    length_attr: str  # A list has one, and so has an optional input.
    state: str  # It names the state, if the tensor is the token of one.
    is_optional: bool
    is_dynamic: bool
    decides_shape: bool
    is_batched: bool
    is_summed: bool
    is_variable: bool
    changes_state: bool

    @property
    def is_list(self) -> bool:
        return bool(self.length_attr) and not self.is_optional

    def items_of(self, value: Any) -> list[Any]:
        """Lists the tensors in what a caller gives or gets."""
        if self.is_list:
            return list(value)
        return [] if value is None and self.is_optional else [value]


class Attr(NamedTuple):
    name: str
    kind: str  # It is one of attributes.KINDS.
    is_list: bool
    default: Any


class TypeAttr(NamedTuple):
    name: str
    default: str
    allowed: dict[str, int]  # This gives the library's number for each dtype.


class Definition(NamedTuple):
    library: ctypes.CDLL
    name: str
    declared_name: str  # tfop.load may register an op under another.
    doc: str
    gradient: str  # This is the declared name of an op, or else empty.
    is_stateful: bool  # An op that only reads a file does not count.
    is_elementwise: bool
    is_capturable: bool
    has_gpu_kernel: bool  # It has one for all its dtypes.
    rule_needs_attrs: bool
    has_partial_rule: bool
    inputs: list[Argument]
    outputs: list[Argument]
    attrs: list[Attr]  # The lengths of lists are among them.
    type_attrs: list[TypeAttr]

    @property
    def has_rows(self) -> bool:
        return any(each.is_batched for each in self.inputs)

    @property
    def has_state(self) -> bool:
        return any(each.state for each in self.inputs)

    @property
    def variables(self) -> list[Argument]:
        """They are the first inputs."""
        return [each for each in self.inputs if each.is_variable]

    @property
    def updated_inputs(self) -> int:
        """Counts the variables, or the inputs that stand for them in the op on their values."""
        return len(self.variables) or sum(y.name.startswith("tfop_new_") for y in self.outputs)

    def settings(self) -> dict[str, Any]:
        """Returns the attributes that no input decides, with their defaults."""
        defaults = {each.name: each.default for each in self.attrs}
        defaults |= {each.name: each.default or REQUIRED for each in self.type_attrs}
        inferred = {name for each in self.inputs for name in (each.type_attr, each.length_attr)}
        return _required_first({name: defaults[name] for name in defaults if name not in inferred})

    def parameters(self) -> dict[str, Any]:
        """Returns those of the op's function in every framework, with their defaults."""
        inputs = {each.name: None if each.is_optional else REQUIRED for each in self.inputs}
        return _required_first(inputs | self.settings())

    def flat_inputs(self, given: dict[str, Any]) -> list[tuple[Argument, Any]]:
        """Takes the arguments of the op's function, and adds the lengths of lists to them."""
        tensors, op = [], self.declared_name
        for each in self.inputs:
            value = given[each.name]
            if value is None and not each.is_optional:
                raise TypeError(f"{op}: {each.name} must not be None.")
            if each.is_list and not isinstance(value, list | tuple):
                raise TypeError(f"{op}: {each.name} must be a list of arrays.")
            items = each.items_of(value)
            if each.length_attr and given.setdefault(each.length_attr, len(items)) != len(items):
                raise ValueError(
                    f"{op}: {each.name} must have {given[each.length_attr]} items, as the "
                    f"list before it has, but has {len(items)}."
                )
            tensors += [(each, item) for item in items]
        return tensors

    def encoded(self, attrs: Mapping[str, Any]) -> list[int]:
        """Takes converted values."""
        values = (attrs[each.name] if each.is_list else [attrs[each.name]] for each in self.attrs)
        kinds = (each.kind for each in self.attrs)
        return [number for each in map(queries.encode, values, kinds) for number in each]

    def shapes(
        self, attrs: Mapping[str, Any], values: Mapping[str, Sequence[int]], shapes: Sequence[Shape]
    ) -> list[Shape]:
        """Applies the shape rule, which raises a ValueError for what it refuses.

        Args:
          attrs: The converted value of each attribute.
          values: The elements of each input that decides a shape, as far as they are known.
            For a state, it has the encoded attributes.
          shapes: The shape of each input tensor.
        """
        answer = self.ask_rule(attrs, values, shapes)
        return [answer.shape() for _ in spread(self.outputs, attrs.__getitem__)]

    def ask_rule(
        self, attrs: Mapping[str, Any], values: Mapping[str, Sequence[int]], shapes: Sequence[Shape]
    ) -> queries.Answer:
        numbers = self.encoded(attrs)
        for argument, shape in zip(spread(self.inputs, attrs.__getitem__), shapes, strict=True):
            sizes = [-1 if size is None else size for size in shape or ()]
            numbers += [-1] if shape is None else queries.encode(sizes)
            if argument.state:
                numbers += [1, *values[argument.name]] if argument.name in values else [0]
            elif argument.decides_shape:
                numbers += queries.encode(list(values.get(argument.name, ())))
        return queries.ask(self.library.portable_infer_shapes, self.name, numbers)


def _required_first(defaults: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(defaults.items(), key=lambda item: item[1] is not REQUIRED))


def spread(arguments: Iterable[Argument], attribute: Callable[[str], Any]) -> list[Argument]:
    """Lists the argument of each tensor. `attribute` gives the value of an attribute."""
    return [
        each
        for each in arguments
        for _ in range(attribute(each.length_attr) if each.length_attr else 1)
    ]


def grouped(
    arguments: Iterable[Argument], attribute: Callable[[str], Any], tensors: Iterable[Any]
) -> dict[str, Any]:
    """Gives each argument its tensors, in the form that the op's function takes or gives."""
    rest, values = iter(tensors), {}
    for each in arguments:
        items = [next(rest) for _ in spread([each], attribute)]
        values[each.name] = items if each.is_list else items[0] if items else None
    return values


def definitions_in(library: ctypes.CDLL) -> dict[str, Definition]:
    """Returns them by their declared names. Raises an ImportError if one needs what is missing."""
    try:
        read = queries.ask(library.portable_definitions)
    except ValueError as error:
        raise ImportError(str(error)) from None

    def argument() -> Argument:
        return Argument._make([*(read.text() for _ in range(5)), *(read.flag() for _ in range(7))])

    def attr() -> Attr:
        name, stored_as = read.text(), _KINDS[read.number()]
        kind = _MEANINGS.get(read.number(), stored_as)
        is_list, is_required = read.flag(), read.flag()
        values = tuple(read.several(partial(read.value, stored_as)))
        default = REQUIRED if is_required else values if is_list else values[0]
        return Attr(name, kind, is_list, default)

    def type_attr() -> TypeAttr:
        name, default = read.text(), read.text()
        return TypeAttr(name, default, dict(read.several(lambda: (read.text(), read.number()))))

    def definition() -> Definition:
        return Definition(
            library,
            name=read.text(),
            declared_name=read.text(),
            doc=read.data().decode(errors="replace"),
            gradient=read.text(),
            is_stateful=read.flag(),
            is_elementwise=read.flag(),
            is_capturable=read.flag(),
            has_gpu_kernel=read.flag(),
            rule_needs_attrs=read.flag(),
            has_partial_rule=read.flag(),
            inputs=read.several(argument),
            outputs=read.several(argument),
            attrs=read.several(attr),
            type_attrs=read.several(type_attr),
        )

    found = {each.declared_name: each for each in read.several(definition)}
    for name, each in found.items():
        if each.gradient and each.gradient not in found:
            raise ImportError(
                f"{name} names {each.gradient} as its gradient, but the library has no such op. "
                "Give that declaration a PORTABLE_OP too."
            )
    return found
