"""The builder: an op's description goes in, and its libraries and its record come out."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfop.base.process import Command
from tfop.build import portable, scripts
from tfop.build.cache import Cache
from tfop.build.compiler import Compiler, Reporter, StepFailed, in_parallel
from tfop.build.cuda import Cuda
from tfop.build.flags import Flags
from tfop.build.hidden_headers import refuse_hiding
from tfop.build.inputs import Inputs
from tfop.build.sdk import Sdk
from tfop.build.toolchain import cxx_command
from tfop.environments import libcxx, protoc
from tfop.project import Project, bazelrc, runtime
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, PROTO_SUFFIX
from tfop.project.targets import Library, Op, link_order
from tfop.project.toolkits import TensorFlow

# It is given a source and its flags, and may return a precompiled header for them.
Preamble = Callable[[Compiler, Path, list[str]], Path | None]


def _sources(target: Op | Library) -> list[Path]:
    listed = target.xla_srcs + target.srcs if isinstance(target, Op) else target.srcs
    return [source for source in listed if source.suffix in {*CPP_SUFFIXES, C_SUFFIX}]


def libraries_of(op: Op) -> list[Library]:
    """Returns those of its deps that have code, in the order of the link."""
    return [dep for dep in link_order(op.deps) if isinstance(dep, Library) and _sources(dep)]


def compilations(op: Op) -> list[tuple[Op | Library, Path]]:
    """Lists each C or C++ source of the op and of its deps, with its target."""
    targets: list[Op | Library] = [op, *libraries_of(op)]
    return [(target, source) for target in targets for source in _sources(target)]


class Builder:
    """Builds against one TensorFlow. What it returns lies in the cache, and must not be changed."""

    def __init__(
        self,
        project: Project,
        cache: Cache,
        tensorflow: TensorFlow,
        *,
        cuda: Cuda | None = None,
        options: bazelrc.Flags | None = None,
        reporter: Reporter | None = None,
        preamble: Preamble | None = None,
    ) -> None:
        """`project` gives the SDK and the downloads. The ops' paths start where the cache's do."""
        options = options or bazelrc.Flags()
        self._project, self.cache, self.tensorflow, self.cuda = project, cache, tensorflow, cuda
        self.sdk = Sdk(project.sdk, cache.working_folder)
        self.flags = Flags(project, self.sdk, tensorflow, cuda, options)
        self._has_tsan = "-fsanitize=thread" in options.linkopt
        self._preamble, self._reporter = preamble, reporter or Reporter()
        self.installed_folders = installed = [tensorflow.folder]
        if tensorflow.package_dir:
            installed.append(Path(tensorflow.package_dir))
        if cuda:
            installed.append(cuda.root)
        compiler = partial(
            Compiler,
            cache=cache,
            sdk=self.sdk,
            reporter=self._reporter,
            installed=installed,
        )
        if not tensorflow.uses_libcxx:
            native = for_portable = compiler(cxx_command())
        else:
            needs_nvcc = bool(cuda and cuda.toolkit)
            native = compiler([str(libcxx.toolchain(project, cuda=needs_nvcc)["gcc"])])
            # A portable op shares no C++ with TensorFlow, so any compiler serves it.
            has_own = os.environ.get("CXX") or shutil.which("c++")
            for_portable = compiler(cxx_command()) if has_own else native
        self.compilers = {"native": native, "portable": for_portable}
        self._made: dict[object, Path] = {}

    def build(self, ops: list[Op]) -> dict[Path, Path]:
        """Returns the built files, by the path that each has in the project."""
        self.compile(ops := list(map(self.with_protos_compiled, ops)))
        linked = in_parallel(partial(self._libraries, op) for op in ops)
        return {path: file for files in linked for path, file in files.items()}

    def with_protos_compiled(self, op: Op) -> Op:
        """Returns the op with the C++ of each .proto file in its place."""
        if not (protos := [each for each in op.srcs if each.suffix == PROTO_SUFFIX]):
            return op
        header = self.cache.working_folder / self.tensorflow.folder / protoc.HEADER
        program = protoc.provide(self._project, protoc.version_in(header))

        def make(folder: Path) -> Inputs:
            command: Command = [program, f"--cpp_out={folder}", *(f"./{x}" for x in protos)]
            self.compilers["native"].run(f"Compiling the .proto files of {op.name}", command)
            return Inputs(list(map(str, protos)))

        folder = self.cache.folder([program, protos], make)
        sources = [folder / each.with_suffix(".pb.cc") for each in protos]
        folders = dict.fromkeys(
            folder / parent for each in protos for parent in reversed(each.parents)
        )
        return replace(
            op,
            srcs=[*(each for each in op.srcs if each not in protos), *sources],
            copts=[*op.copts, *(word for each in folders for word in ("-iquote", str(each)))],
        )

    def package_files(self, ops: list[Op]) -> dict[Path, Path]:
        """Returns what `build` does, and the Python that loads those files."""
        files = self.build(ops)
        for op in ops:
            files |= runtime.files_of(self.sdk.home, op)
            for path, text in op.missing_package_files(self.cache.working_folder).items():
                files[path] = self.cache.text_file(path.name, text.encode())
        return files

    def compile(self, ops: list[Op]) -> None:
        """Makes all that `link` needs, on every core."""
        jobs: dict[object, Callable[[], Path]] = {}
        for op in ops:
            self.flags.link(op)  # It finds a mistake in deps, and installs packages, at once.
            sources = [*compilations(op), *((op, source) for source in self._cuda_sources(op))]
            for target, source in sources:
                job = partial(self._compile, target, source, op.abi)
                jobs[target.package, target.name, source, op.abi] = job
        for op in ops:
            for adapter in ("tf", *op.other_libraries):
                for part in self._runtime_parts(op, adapter):
                    jobs[part] = partial(self._compile_runtime, part)
        if any(op.abi == "portable" for op in ops):
            jobs["built-in ops"] = self._list_built_in_ops
        if ops:
            jobs["stub"] = partial(portable.build_stub, self.compilers["portable"])
        self._made.update(zip(jobs, in_parallel(jobs.values()), strict=True))

    def compile_cuda(self, op: Op) -> list[Path]:
        op = self.with_protos_compiled(op)
        return in_parallel(partial(self._compile, op, source, op.abi) for source in op.cuda_srcs)

    def object_of(self, target: Op | Library, source: Path, abi: str) -> Path:
        return self._made[target.package, target.name, source, abi]

    def _libraries(self, op: Op) -> dict[Path, Path]:
        objects = (self.object_of(target, source, op.abi) for target, source in compilations(op))
        refuse_hiding(
            op, (x for each in objects for x in self.cache.inputs_of(each.parent)[0].files)
        )
        checked = self.check(op, self.link(op, "tf", op.library), op.functions)
        files = {x: checked.with_name(x.name) for x in (op.library, op.record, *op.functions)}
        for adapter, library in op.other_libraries.items():
            files[library] = self.link(op, adapter, library)
        return files

    def link(self, op: Op, adapter: str, library: Path) -> Path:
        """Links the library for one framework, which is "tf" or one of OTHER_FRAMEWORKS."""
        cuda_sources = [] if adapter == "lite" else self._cuda_sources(op)
        objects = [self.object_of(op, source, op.abi) for source in _sources(op) + cuda_sources]
        for dep in libraries_of(op):
            objects += self._linked_as(dep, op.abi)
        if op.abi == "portable":
            flags = self.flags.link_portable(adapter, self._made["stub"])
        else:
            flags = self.flags.link_native(op, self._made["stub"])
        flags += self.flags.link(op)
        if self.cuda and cuda_sources:
            objects += self.cuda.archives
            flags += self.cuda.linkopts
        objects += [self._made[part] for part in self._runtime_parts(op, adapter)]
        return self.compilers[op.abi].link(library, objects, flags)

    def link_later(self, op: Op, adapter: str) -> Path:
        """Adds the library for another framework, from the objects that `compile` has made."""
        parts = self._runtime_parts(op, adapter)
        made = in_parallel(partial(self._compile_runtime, part) for part in parts)
        self._made.update(zip(parts, made, strict=True))
        return self.link(op, adapter, op.library_for(adapter))

    def _cuda_sources(self, op: Op) -> list[Path]:
        return op.cuda_srcs if self.cuda else []

    def _runtime_parts(self, op: Op, adapter: str) -> list[portable.Part]:
        parts = []
        if op.abi == "portable":
            parts += portable.parts(self.sdk, adapter, has_cuda=bool(self._cuda_sources(op)))
        if self._has_tsan and adapter != "lite":
            parts.append(portable.TSAN_EDGES)
        return parts

    def _compile(self, target: Op | Library, source: Path, abi: str) -> Path:
        compiler, flags = self.compilers[abi], self.flags.compile(target, source, abi)
        if self.cuda and isinstance(target, Op) and source in target.cuda_srcs:
            return compiler.compile_cuda(source, flags, self.cuda, target.cuda_copts)
        if self._preamble:
            return compiler.compile(source, flags, partial(self._preamble, compiler, source, flags))
        return compiler.compile(source, flags)

    def _compile_runtime(self, part: portable.Part) -> Path:
        flags = [*self.flags.compile_runtime(is_optimised=part.is_optimised), *part.copts]
        return self.compilers["portable"].compile_from_sdk(part.title, part.sources, flags)

    def _linked_as(self, library: Library, abi: str) -> list[Path]:
        """From an archive, the linker takes only the objects that something refers to."""
        objects = [self.object_of(library, source, abi) for source in _sources(library)]
        if library.alwayslink:
            return objects
        return [self.compilers[abi].archive(f"//{library.package}:{library.name}", objects)]

    @property
    def tensorflow_runtime(self) -> Path:
        """The library that has TensorFlow's C API."""
        return self.tensorflow.folder / "lib" / self.tensorflow.runtime

    def _run_script(self, action: str, script: str, arguments: Command) -> None:
        command: Command = [self.tensorflow.python, "-ISB", self.sdk.home / "tf/private" / script]
        self.compilers["portable"].run(action, [*command, *arguments])

    def _list_built_in_ops(self) -> Path:
        if not self.tensorflow.runtime:
            return self.cache.text_file("ops.txt", b"")
        library = self.tensorflow_runtime

        def make(folder: Path) -> Inputs:
            self._run_script("Listing TensorFlow's own ops", "record.py", [library, folder / name])
            return Inputs([str(library)])

        name = "ops.txt"
        return self.cache.folder([self.sdk.digest, name, library], make) / name

    def check(self, op: Op, linked: Path, functions: Sequence[Path] = ()) -> Path:
        """Returns a copy of a library that is sound. Its record and `functions` lie beside it."""
        if op.abi == "portable":
            known, needs = self._made["built-in ops"], self.tensorflow.folder / "portable.json"
        else:
            known, needs = self.tensorflow_runtime, self.tensorflow.folder / "identity.json"
        given = [linked, self._made["stub"], known, needs]

        def make(folder: Path) -> Inputs:
            files = [*given, *(folder / x.name for x in (op.library, op.record, *functions))]
            action = f"Listing the ops of {op.library}"
            # A native op is loaded with TensorFlow, and what is preloaded here may not suit an op.
            if op.abi == "native" or os.environ.get("LD_PRELOAD"):
                self._run_script(action, "check_library.py", [op.abi, *files, op.import_name])
            else:
                self._check_in_this_process(action, op, files)
            return Inputs([str(known), str(needs)])

        recipe = [self.sdk.digest, given, op.record.name, op.import_name, len(functions)]
        return self.cache.folder(recipe, make) / op.library.name

    def _check_in_this_process(self, action: str, op: Op, files: list[Path]) -> None:
        self._reporter.starts(action)
        paths = [str(self.cache.working_folder / file) for file in files]
        try:
            scripts.imported(self.sdk.home, "check_library").main(op.abi, paths, op.import_name)
        except SystemExit as refusal:
            raise StepFailed(action, str(refusal).removeprefix("error: ")) from None
