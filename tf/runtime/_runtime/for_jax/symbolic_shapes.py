"""Follows an op's shape rule with symbolic sizes, such as the batch with which Keras traces."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any


def symbolic_shapes(
    op: str, symbols: list[Any], apply_rule: Callable[[dict[Any, int]], list[tuple[int, ...]]]
) -> list[tuple[Any, ...]]:
    """A rule takes only numbers, so it runs on two sets of them in place of the symbols.

    An output's size must be fixed, or a multiple of one symbol.
    Those numbers hide a rule that rounds or clips, so it is also tried on tiny and on odd ones.
    """
    small = {symbol: 240 * (1 + i) for i, symbol in enumerate(symbols)}
    large = {symbol: size * (61 + i) for i, (symbol, size) in enumerate(small.items())}

    refusal = NotImplementedError(
        f"{op}: the shape rule cannot be followed with the symbolic sizes {symbols}. Give "
        "numbers for those or, in Keras, give the layer a compute_output_shape."
    )

    def size_from(first: int, second: int) -> tuple[int, Any]:
        """Returns a factor, and a symbol or None."""
        if first == second:
            return first, None
        for symbol in symbols:
            times, rest = divmod(first, small[symbol])
            if not rest and second == times * large[symbol]:
                return times, symbol
        raise refusal

    pairs = zip(apply_rule(small), apply_rule(large), strict=True)
    products = [tuple(map(size_from, *pair)) for pair in pairs]

    def shapes_with(values: dict[Any, Any]) -> list[tuple[Any, ...]]:
        return [tuple(times * values.get(x, 1) for times, x in shape) for shape in products]

    for others in (dict.fromkeys(symbols, 1), {x: size + 1 for x, size in small.items()}):
        with suppress(ValueError):  # The op may refuse such sizes.
            if apply_rule(others) != shapes_with(others):
                raise refusal
    return shapes_with({symbol: symbol for symbol in symbols})
