"""The headers that come before TensorFlow's own, to refuse what cannot work and mend what can."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
REGISTRATION_HEADER = "tensorflow/core/framework/registration/registration.h"
NOT_PORTABLE_HEADER = """\
#error "portable/op.h is for a portable op. Set abi = 'portable' in custom_op."
#include <stopping here because of the error above>
"""
# Libraries that only some headers need, with the files that are included by name. An op may link
# its own copy of one, so they get no folder on the include path, where they would come first.
BUNDLED_AS_A_LAST_RESORT = {
    "*com_googlesource_code_re2": ("re2/*.h",),
    "*curl/include": ("curl/curl.h",),
    "*farmhash_archive/src": ("farmhash.h",),
    "*gemmlowp": ("public/gemmlowp.h", "meta/*.h"),
    "*gif": ("gif_lib.h",),
    "*highwayhash": ("highwayhash/*.h",),
    "*libjpeg_turbo": ("jerror.h", "jpeglib.h"),
    "*org_sqlite": ("sqlite3.h",),
    "*png": ("png.h",),
    "*zlib": ("zlib.h",),
}
LAST_RESORT_HEADER = """\
#if __has_include_next(<{name}>)
#include_next <{name}>
#else
#include <{bundled}>
#endif
"""
# TensorFlow marks Status, int64, string and much else with these, and the warnings bury an error.
# -Wno-deprecated-declarations would hide those of the author's own code too.
DEPRECATION_MACROS = {
    "absl/base/attributes.h": "ABSL_DEPRECATED(message)",
    "absl/base/macros.h": "ABSL_DEPRECATE_AND_INLINE()",
}
QUIET_HEADER = """\
#include_next <{name}>
#ifndef TFOP_DEPRECATION_WARNINGS
#undef {macro}
#define {signature}
#endif
"""
# TensorFlow's own classes had these members, before Abseil's took their place.
FORMER_MEMBERS = {
    "absl/status/status.h": ("Status", ("static Status OK()", "std::string error_message() const")),
    "absl/status/statusor.h": ("StatusOr", ("T& ValueOrDie() const", "T& ConsumeValueOrDie()")),
}
PORT_ADVICE = "TensorFlow has removed this. Run `tfop port PATH` on the source."
# 2.19 ships no LLVM headers, but names these in one XLA class, which no kernel uses.
LLVM_TYPES = {"ArrayRef": "absl::Span<const T>", "SmallVector": "std::vector<T>"}
LLVM_STAND_IN = """\
#pragma once
#include <vector>
#include "absl/types/span.h"
namespace llvm {{ template <typename T> using {name} = {meaning}; }}
"""


def guard_header(facts: dict[str, Any]) -> str:
    defines = dict(define.partition("=")[::2] for define in facts["defines"])
    string_abi = defines.get("_GLIBCXX_USE_CXX11_ABI")
    version = facts["identity"]["version"]
    values = {
        "BUILT_FOR": json.dumps(
            version if "dev" in version else "{}.{}.".format(*version.split("."))
        ),
        "IS_REFUSED": int(bool(facts["refusal"])),
        "IS_LIBCXX": int(facts["identity"]["cxx_library"] == "libc++"),
        "STD_FLAG": facts["std_flag"],
        "CPLUSPLUS": f"20{facts['std_flag'][-2:]}00L",
        "CXX11_ABI": string_abi or "_GLIBCXX_USE_CXX11_ABI",
        "OTHER_CXX11_ABI": int(string_abi == "0"),
        "EIGEN_ALIGNMENT": defines.get("EIGEN_MAX_ALIGN_BYTES", "EIGEN_MAX_ALIGN_BYTES"),
        "REFUSAL": json.dumps(facts["refusal"]),
    }
    template = (HERE / "flag_guard.h").read_text()
    return re.sub(r"@(\w+)@", lambda match: str(values[match[1]]), template)


def last_resort_headers(package_dir: Path) -> dict[str, str]:
    """Each leads to the author's or the system's copy, or failing those to TensorFlow's."""
    headers = {}
    for pattern, files in BUNDLED_AS_A_LAST_RESORT.items():
        for folder in sorted(package_dir.glob(f"include/external/{pattern}"))[:1]:
            for path in (path for file in files for path in folder.glob(file)):
                name, copy = path.relative_to(folder), path.relative_to(package_dir / "include")
                headers[str(name)] = LAST_RESORT_HEADER.format(name=name, bundled=copy)
    return headers


def quiet_headers() -> dict[str, str]:
    return {
        name: QUIET_HEADER.format(name=name, macro=signature.partition("(")[0], signature=signature)
        for name, signature in DEPRECATION_MACROS.items()
    }


def headers_with_former_members(package_dir: Path) -> dict[str, str]:
    """Copies those headers with the members declared as deleted, so an error quotes the advice.

    A deleted function changes no layout, and code that tests for it still finds none. The former
    include paths get no such help: any file there would mislead `__has_include`.
    """
    headers = {}
    for name, (owner, members) in FORMER_MEMBERS.items():
        original = package_dir / "include" / name
        text = original.read_text(encoding="utf-8") if original.exists() else ""
        if start := re.search(rf"(?ms)^class [\w ]*\b{owner}\b[^;{{]*{{.*?^ public:\n", text):
            added = "".join(f"  {member} = delete;  // {PORT_ADVICE}\n" for member in members)
            headers[name] = text[: start.end()] + added + text[start.end() :]
    return headers


def all_headers(facts: dict[str, Any]) -> dict[str, str]:
    """Maps each include path to its text. `facts` is the content of tensorflow.json."""
    package_dir = Path(facts["package_dir"])
    headers = {
        "absl/base/config.h": guard_header(facts),
        "portable/op.h": NOT_PORTABLE_HEADER,
        "tensorflow/compiler/tf2xla/xla_op_registry.h": (HERE / "xla_registration.h").read_text(),
        REGISTRATION_HEADER: (HERE / "version_check.h").read_text(),
        "tfop_defined_elsewhere.h": (HERE / "defined_elsewhere.h").read_text(),
        "tfop_resume_unwinding.h": (HERE / "resume_unwinding.h").read_text(),
        **last_resort_headers(package_dir),
        **quiet_headers(),
        **headers_with_former_members(package_dir),
    }
    for name, meaning in LLVM_TYPES.items():
        text = LLVM_STAND_IN.format(name=name, meaning=meaning)
        headers[f"llvm_stand_ins/llvm/ADT/{name}.h"] = text
    return headers
