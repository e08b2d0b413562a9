"""The readers of a TFLite node's options, under ASan and UBSan."""

import struct
import subprocess

import pytest
from flatbuffers import flexbuffers
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.repository import ROOT

seeded = settings(max_examples=400, derandomize=True, deadline=None, database=None)
INTS = st.integers(-(2**63), 2**63 - 1) | st.integers(-300, 300)
FLOATS = st.integers(-4000, 4000).map(lambda number: number / 4)
WORDS = st.text("abc", max_size=5) | st.integers(250, 300).map("x".__mul__)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "flag": st.booleans(),
        "number": INTS,
        "ratio": FLOATS,
        "text": WORDS,
        "numbers": st.lists(INTS, max_size=6),
        "ratios": st.lists(FLOATS, max_size=6),
        "words": st.lists(WORDS, max_size=3),
    },
)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    parts = ("private", "systems", "lite")
    sources = [path for name in parts for path in sorted(ROOT.glob(f"portable/{name}/*.cc"))]
    # As one source, the runtime reads its headers once.
    (folder / "runtime.cc").write_text("".join(f'#include "{path}"\n' for path in sources))
    flags = ["-std=c++17", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-pthread"]
    program = folder / "reader"
    succeed(
        "g++", *flags, f"-I{ROOT}", folder / "runtime.cc", DATA / "lite_options.cc", "-o", program
    )
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as run:

        def read(op, options):
            print(op, f"x{options.hex()}", file=run.stdin, flush=True)
            line = run.stdout.readline()
            assert line.endswith("\n"), "the reader crashed"
            return line.strip()

        yield read
    assert run.returncode == 0  # With no leak.


def encoded(options, typed):
    """The converter writes typed lists, and other tools mixed ones."""
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in options.items():
            builder.Key(key)
            if typed and value and isinstance(value, list):
                builder.TypedVectorFromElements(value)
            else:
                builder.Add(value)
    return bytes(builder.Finish())


def shown(value):
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(int(value))


@seeded
@given(OPTIONS, st.booleans())
def test_reads_what_flexbuffers_wrote(reader, options, typed):
    full = {"flag": 0, "number": 7, "ratio": 0.5, "text": "", "words": []} | options
    lengths = list(map(len, [full["text"], *full["words"]]))
    lists = "".join(map(shown, [full.get("numbers", []), full.get("ratios", []), lengths]))
    scalars = [shown(full[name]) for name in ("flag", "number", "ratio")]
    assert reader("Named", encoded(options, typed)) == " ".join([*scalars, lists])


@settings(seeded, max_examples=1500)
@given(
    OPTIONS,
    st.booleans(),
    st.lists(st.tuples(st.integers(1, 80), st.integers(0, 255)), min_size=1, max_size=4),
    st.integers(0, 3),
)
def test_damaged_flexbuffer_is_read_or_refused(reader, options, typed, changes, cut):
    data = bytearray(encoded(options, typed))
    for position, value in changes:
        data[-position % len(data)] = value
    assert reader("Named", data[cut:])


@seeded
@given(st.binary(max_size=60), st.sampled_from([b"", b"\x24\x01", b"\x25\x02", b"\x27\x08"]))
def test_any_bytes_are_read_or_refused(reader, data, ending_of_a_map):
    assert reader("Named", data + ending_of_a_map) and reader("Raw", data + ending_of_a_map)


FIELD = st.integers(1, 2) | st.integers(-1, 5) | st.sampled_from([4096, 4097, -(2**31)])


@seeded
@given(st.tuples(*[FIELD] * 5, st.sampled_from([0, 0, 1])), st.sampled_from([23, 24, 32, 40, 3]))
def test_raw_struct(reader, fields, size):
    padding, stride_w, stride_h, filter_w, filter_h, activation = fields
    is_valid = padding in (1, 2) and all(1 <= n <= 4096 for n in fields[1:5]) and not activation
    expected = f"{padding - 1} [{stride_h}, {stride_w}][{filter_h}, {filter_w}]"
    options = struct.pack("<6i", *fields).ljust(40, b"\xff")[:size]
    assert reader("Raw", options) == (expected if is_valid and size >= 24 else "refused")
