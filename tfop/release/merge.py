"""Joins the builds for several versions: a folder for each one's native ops, and the rest once."""

from __future__ import annotations

import filecmp
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.contents import Contents, is_own_record
from tfop.project.packages import OTHER_LIBRARIES, record_beside
from tfop.project.versions import abi_version, is_nightly


def merge(builds: list[Contents]) -> Contents:
    files: dict[Path, Path] = {}
    dependencies: dict[Path, Path] = {}
    first = builds[0].tensorflows[0]
    releases = [build for build in builds if not is_nightly(build.tensorflows[0].version)]
    for build in builds:
        version = abi_version(build.tensorflows[0].version)
        shared = [(dependencies, Path(library.name), library) for library in build.dependencies]
        native = build.builds_of("native")
        # Another C++ library means another compiler, and either one's portable code serves all.
        is_second_compiler = build.tensorflows[0].cxx_library != first.cxx_library
        portable = build.builds_of("portable")
        for path, source in build.files.items():
            if path in native and (is_own_record(path) or record_beside(path) in native):
                # The author's code may look for the file, so one build keeps its name.
                mark = "" if build is (releases or builds)[-1] else f".tf{version}"
                head, _, tail = path.name.rpartition(".so")
                files[path.with_name(f"{head}.so{mark}{tail}")] = source
            elif path in native:
                files[path.parent / f"tf{version}" / path.name] = source
            else:
                is_portable_code = path in portable or any(map(path.match, OTHER_LIBRARIES))
                if not (is_second_compiler and is_portable_code):
                    shared.append((files, path, source))
        for seen, path, source in shared:
            if not filecmp.cmp(seen.setdefault(path, source), source, shallow=False):
                raise UserError(
                    f"{path} differs in the build against TensorFlow {version}, and a wheel holds "
                    "it once. Put code that uses TensorFlow in a custom_op, or in a cc_library in "
                    "its deps. Or release a single version."
                )
    tensorflows = [build.tensorflows[0] for build in builds]
    return Contents(files, tensorflows, list(dependencies.values()))
