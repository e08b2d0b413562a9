"""Recognises, in a compiler's errors, a source that was written for an older TensorFlow."""

from __future__ import annotations

import re

_ADVICE = (
    "This source uses what TensorFlow has removed or renamed. Run `tfop port PATH` on the file or "
    "its folder, then build again."
)
_FORMER_PATHS = (
    "third_party/eigen3/",
    "tensorflow/core/util/cuda_(kernel_helper|launch_config|device_functions).h",
    "tensorflow/core/kernels/bounds_check.h",
    "tensorflow/core/lib/core/blocking_counter.h",
    "tensorflow/stream_executor/",
    "(tensorflow/compiler/)?xla/client/",
)
_FORMER_NAMES = (
    "(Consume)?ValueOrDie",
    "PersistentTensor|allocate_persistent|AccessTensor",
    "IsLegacy(Scalar|Vector)",
    "MakeUnique|round_to_bfloat16|DEVICE_SYCL",
)
_STATUS = r"(absl|tsl|tensorflow)::(\w+::)?Status\b"
_STRING = r"std::(\w+::)?(basic_)?string\b"
# GCC, Clang and nvcc word an error differently, so each entry lists what they all mention.
_IN_THE_MESSAGE = (
    (rf"(^|['\"])({'|'.join(_FORMER_PATHS)})", "No such file|not found|cannot open"),
    (rf"\b({'|'.join(_FORMER_NAMES)})\b",),
    (rf"{_STATUS}|deleted function", r"['\":](OK|error_message)['\"(]"),
    (_STATUS, r"\berror::Code\b"),
    (r"['\":]Is[A-Z]\w+['\"]", r"\b(tensorflow|tsl)::errors\b"),
    (r"string_view|StringPiece", r"['\"](ToString|starts_with|ends_with)['\"]"),
    (rf"\b(DataTypeToEnum|IsValidDataType)<{_STRING}",),
    ("long long", r"\bTensorMap<|\bTTypes<|\bint64(_t)?\b|\bGetAttr\b"),
    (r"\bDebugString\b", "override"),
    (r"\bml_dtypes::(intN|i4)<", r"['\"][xyzw]['\"]|['\"]u?int[24]\b"),
    (r"['\"]u?int[24]['\"]", "ambiguous"),
)
# For these the message is a general one, and the lines that follow it show the cause.
_ANNOTATION = r"GUARDED_BY|(EXCLUSIVE|SHARED)_LOCKS_REQUIRED|LOCKS_EXCLUDED"
_IN_THE_DETAILS = (
    ("^expected|does not name a type", rf"\b(PT_)?({_ANNOTATION}) *\("),
    ("abstract", r"ResourceBase::DebugString\(\) const|pure virtual method 'DebugString'"),
)


def _errors(compiler_output: str) -> list[tuple[str, str]]:
    """Returns each error's message, and what follows it up to the next error or warning."""
    plain = re.sub(r"\x1b\[[\d;]*[mK]", "", re.sub("[\u2018\u2019]", "'", compiler_output))
    parts = re.split(r"(?m)^\S.*?: (?:fatal |catastrophic )?(error|warning): (.*)$", plain)
    found = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return [(message, details) for kind, message, details in found if kind == "error"]


def _is_of_old_code(message: str, details: str) -> bool:
    return any(all(re.search(sign, message) for sign in signs) for signs in _IN_THE_MESSAGE) or any(
        re.search(general, message) and re.search(cause, details)
        for general, cause in _IN_THE_DETAILS
    )


def advice(compiler_output: str) -> str:
    """Returns a sentence that suggests `tfop port` if that mends an error, or else ""."""
    return _ADVICE if any(_is_of_old_code(*error) for error in _errors(compiler_output)) else ""
