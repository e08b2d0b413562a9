"""The attributes of the Echo ops: their defaults, the values to try, and the bytes of each."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

REQUIRED = object()


@dataclass(frozen=True)
class Kind:
    extremes: list
    random: Callable
    bytes_of: Callable

    def draw(self, rng):
        is_extreme = rng.random() < 0.6
        return self.extremes[rng.integers(len(self.extremes))] if is_extreme else self.random(rng)


def integer(dtype):
    least, most = int(np.iinfo(dtype).min), min(int(np.iinfo(dtype).max), 2**63 - 1)
    return Kind(
        [least, most, 0, max(least, -1)],
        lambda rng: int(rng.integers(least, most, endpoint=True)),
        lambda value: dtype(value).tobytes(),
    )


def real(dtype):
    limits = np.finfo(dtype)
    edges = [float(each) for each in (limits.max, limits.smallest_subnormal, 1 - limits.epsneg)]
    return Kind(
        [0.1, 1e-50, 1e300, *edges, -0.0, 0.0, -math.inf, math.nan, 3],
        lambda rng: float(np.frombuffer(rng.bytes(limits.bits // 8), dtype)[0]),
        lambda value: dtype(math.nan if math.isnan(value) else value).tobytes(),
    )


def _counted(items):
    return struct.pack("<i", len(items)) + b"".join(items)


def _text_bytes(value):
    return _counted([bytes([byte]) for byte in (value.encode() if type(value) is str else value)])


def one_of(choices, bytes_of):
    return Kind(choices, lambda rng: choices[rng.integers(len(choices))], bytes_of)


def list_of(kind, length=None):
    size = length or 1
    whole = [[each] * size for each in kind.extremes]
    return Kind(
        whole if length else [[], kind.extremes, tuple(kind.extremes * 70), *whole],
        lambda rng: [kind.draw(rng) for _ in range(length or rng.integers(4))],
        lambda values: _counted(list(map(kind.bytes_of, values))),
    )


BOOL = one_of([True, False], lambda value: bytes([value]))
FLOAT, DOUBLE, INT64 = real(np.float32), real(np.float64), integer(np.int64)
TEXT = Kind(
    ["", b"a\0b", "▁", b"\xff\xfe", "x" * 300, '"\\\n;=,'],
    lambda rng: rng.bytes(rng.integers(6)),
    _text_bytes,
)
_MODES = ["slow", "fast", "▁ odd"]
MODE = one_of(_MODES, lambda value: bytes([_MODES.index(value)]))

# This gives the kind and the default of each op's parameters, in order.
ECHOES = {
    "EchoIntegers": {
        "yes": (BOOL, True),
        "no": (BOOL, False),
        "i8": (integer(np.int8), -128),
        "i16": (integer(np.int16), 2**15 - 1),
        "i32": (integer(np.int32), -(2**31)),
        "least": (INT64, -(2**63)),
        "most": (INT64, 2**63 - 1),
        "u8": (integer(np.uint8), 255),
        "u16": (integer(np.uint16), 2**16 - 1),
        "u32": (integer(np.uint32), 2**32 - 1),
        "u64": (integer(np.uint64), 2**63 - 1),
    },
    "EchoFloats": {
        "lambda_": (FLOAT, 1 - 1e-7),
        "most": (FLOAT, np.finfo(np.float32).max),
        "least": (FLOAT, 2.0**-149),
        "zero": (FLOAT, -0.0),
        "endless": (FLOAT, -math.inf),
        "unknown": (FLOAT, math.nan),
        "tenth": (DOUBLE, 0.1),
        "tiny": (DOUBLE, 1e-50),
        "huge": (DOUBLE, 1e300),
        "wide_most": (DOUBLE, np.finfo(np.float64).max),
        "wide_least": (DOUBLE, 5e-324),
        "wide_endless": (DOUBLE, math.inf),
    },
    "EchoTexts": {
        "mark": (TEXT, "▁"),
        "quotes": (TEXT, "'''\"\"\"\\\n"),
        "raw": (TEXT, b"\xff\0!"),
        "empty": (TEXT, ""),
        "choice": (one_of(["e", "é"], _text_bytes), "é"),
        "mode": (MODE, "▁ odd"),
    },
    "EchoLists": {
        "needed": (list_of(integer(np.int16)), REQUIRED),
        "flags": (list_of(BOOL), [True, False]),
        "axes": (list_of(INT64), [-(2**63), 2**63 - 1]),
        "none": (list_of(INT64), []),
        "ratios": (list_of(FLOAT), [1 - 1e-7, math.inf, math.nan, -0.0]),
        "weights": (list_of(DOUBLE), [0.1, 1e-50, 1e300]),
        "words": (list_of(TEXT), ["▁", "", "a\0b"]),
        "modes": (list_of(MODE), ["fast"]),
        "two_flags": (list_of(BOOL, 2), [False, True]),
        "pair": (list_of(integer(np.int32), 2), [4, -5]),
        "range": (list_of(DOUBLE, 2), [-np.finfo(np.float64).max, 0.3]),
    },
}
