"""Compiles and links ops, and redoes only the steps whose inputs changed."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import Command, run, words_of
from tfop.base.stamp import Stamp
from tfop.build.cuda import SIMULATED_GPU, Cuda
from tfop.build.debugging import NO_TSAN, TSAN_EDGES
from tfop.build.flags import Flags, native_link_flags
from tfop.build.portable import STUB, STUB_FLAGS, Portable
from tfop.build.toolchain import cxx_command, dependencies, in_parallel, link_command
from tfop.environments import libcxx
from tfop.project import Project, runtime
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES
from tfop.project.old_code import advice
from tfop.project.settings import Settings
from tfop.project.targets import Library, Op, link_order


def _sources(target: Op | Library) -> list[Path]:
    listed = target.xla_srcs + target.srcs if isinstance(target, Op) else target.srcs
    return [source for source in listed if source.suffix in {*CPP_SUFFIXES, C_SUFFIX}]


def _libraries(op: Op) -> list[Library]:
    """Those with code, in the order of the link."""
    return [dep for dep in link_order(op.deps) if isinstance(dep, Library) and _sources(dep)]


class Compiler:
    """Builds against one TensorFlow, and keeps its outputs in `folder`."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        folder: Path,
        abi: str,
        config: str | None = None,
    ) -> None:
        self._root, self._sdk = project.root, project.sdk
        self.portable = Portable(project.root, project.sdk)
        self._folder = folder
        self.toolkit, self._cuda = None, None
        if config == SIMULATED_GPU:
            self._cuda = Cuda.simulated(project.sdk)
        elif settings.cuda:
            self.toolkit = project.cuda(settings, folder / "cuda")
            self._cuda = Cuda.of_toolkit(project.sdk, self.toolkit, folder / "cuda")
        # A folder for each ABI, or a switch between the two would import TensorFlow again.
        self._probed = folder / ("tf" if abi == "native" else f"tf-{abi}")
        self.tensorflow = project.tensorflow(settings, self._probed, abi)
        self._runtime = self._probed / "lib" / self.tensorflow.runtime
        self._built_in_ops = self._output(Path(f"{self._probed.name}-ops.txt"))
        self._cxx = self._compilers(project, abi)
        self.flags = Flags(project, self._probed, self.tensorflow, self._cuda, config)
        edges = self._sdk.relative_to(self._root) / TSAN_EDGES
        sources = [edges] * self.flags.needs_tsan_edges
        self._edges = Op("tsan_edges", edges.parent, sources, copts=[NO_TSAN], abi="portable")

    def _compilers(self, project: Project, abi: str) -> dict[str, list[str]]:
        """By ABI. A portable op shares no C++ with TensorFlow, so any compiler serves it."""
        if abi == "portable" or not self.tensorflow.uses_libcxx:
            return dict.fromkeys(("native", "portable"), cxx_command())
        matching = [str(libcxx.toolchain(project, cuda=bool(self.toolkit))["gcc"])]
        has_own = os.environ.get("CXX") or shutil.which("c++")
        return {"native": matching, "portable": cxx_command() if has_own else matching}

    def build(self, ops: list[Op]) -> dict[Path, Path]:
        """Returns the built files, by the path that each has in the project."""
        for op in ops:
            self.flags.link(op)  # It finds a mistake in deps, and installs packages, at once.
        jobs = [job for op in ops for job in self._compile_jobs(op)]
        libraries = dict.fromkeys((library, op.abi) for op in ops for library in _libraries(op))
        for library, abi in libraries:
            jobs += [partial(self._compile, library, source, abi) for source in _sources(library)]
        jobs += self._compile_jobs(self._edges)
        jobs += [self._link_stub] * bool(ops)
        if any(op.abi == "portable" for op in ops):
            parts = self.portable.parts(
                ["tf", *(kind for op in ops for kind in op.other_libraries)]
            )
            jobs += [self._list_built_in_ops]
            jobs += [job for part in parts for job in self._compile_jobs(part)]
        in_parallel(jobs)
        in_parallel(partial(self._archive, *each) for each in libraries if not each[0].alwayslink)
        in_parallel(partial(self._link_and_check, op) for op in ops)
        built: dict[Path, Path] = {}
        for op in ops:
            built |= runtime.files_of(self._sdk, op)
            for path in (op.library, op.record, *op.other_libraries.values()):
                built[path] = self._output(path)
        return built

    def compile_cuda(self, op: Op) -> list[Path]:
        in_parallel(partial(self._compile_cuda, op, source) for source in op.cuda_srcs)
        return [self._object(op, source, op.abi) for source in op.cuda_srcs]

    def compilations(self, op: Op) -> list[tuple[Op | Library, Path]]:
        """Each C or C++ source of the op and of its deps, with its target."""
        targets: list[Op | Library] = [op, *_libraries(op)]
        return [(target, source) for target in targets for source in _sources(target)]

    def commands_for_editors(self, op: Op) -> dict[Path, list[str]]:
        """By source. A CUDA source is read as C++, through the simulated GPU's headers."""
        headers = self._sdk / "gpu/simulated/include"
        as_cpp = [f"-I{headers}", f"-include{headers}/tfop_simulated_device.h", "-xc++"]
        as_cpp += ["-DGOOGLE_CUDA=1", "-D__shared__="]
        return {
            source: [
                *(*self._cxx[op.abi], *as_cpp * (source in op.cuda_srcs)),
                *(*self.flags.compile(target, source, op.abi), "-c", str(source)),
            ]
            for target, source in [*self.compilations(op), *((op, each) for each in op.cuda_srcs)]
        }

    def _output(self, path: Path) -> Path:
        return self._folder / "out" / path

    def _object(self, target: Op | Library, source: Path, abi: str) -> Path:
        # Each ABI may have another compiler.
        folder = target.name if isinstance(target, Op) else f"{target.name}.{abi}"
        return self._output(target.package / folder / f"{source.relative_to(target.package)}.o")

    def _cuda_sources(self, op: Op) -> list[Path]:
        return op.cuda_srcs if self._cuda else []

    def _compile_jobs(self, op: Op) -> list[Callable[[], None]]:
        return [
            *(partial(self._compile, op, source, op.abi) for source in _sources(op)),
            *(partial(self._compile_cuda, op, source) for source in self._cuda_sources(op)),
        ]

    def _step(
        self, action: str, command: Command, inputs: Callable[[], list[Path]], *outputs: Path
    ) -> None:
        output = outputs[0]
        stamp = Stamp(output.with_name(f"{output.name}.stamp"), command)
        if stamp.is_current():
            return
        print(f"{action}\n", end="")  # In one write, as other threads print too.
        output.parent.mkdir(parents=True, exist_ok=True)
        output.unlink(missing_ok=True)  # Or ar would add to it.
        try:
            warnings = run(command, f"{action} failed:", cwd=self._root, quiet=True)
        except UserError as error:
            raise UserError(f"{error}\n{advice(str(error))}".strip()) from None
        print(warnings, end="", file=sys.stderr)
        stamp.write([*inputs(), str(shutil.which(command[0]))], outputs)

    def _compile(self, target: Op | Library, source: Path, abi: str) -> None:
        output = self._object(target, source, abi)
        depfile = output.with_suffix(".d")
        command = [*self._cxx[abi], *self.flags.compile(target, source, abi)]
        self._step(
            f"Compiling {source}",
            [*command, "-MD", "-MF", depfile, "-c", source, "-o", output],
            partial(dependencies, self._root, depfile),
            output,
        )

    def _compile_cuda(self, op: Op, source: Path) -> None:
        cuda, output = self._cuda, self._object(op, source, op.abi)
        assert cuda is not None
        flags = self.flags.compile(op, source, op.abi)
        self._step(
            f"Compiling {source} {cuda.manner}",
            cuda.command(self._cxx[op.abi], flags, op.cuda_copts, source, output),
            lambda: [*cuda.tools, *dependencies(self._root, output.with_suffix(".d"))],
            output,
        )

    def _link(
        self,
        abi: str,
        path: Path,
        library: Path,
        inputs: list[Path],
        flags: list[str],
        *watched: Path,
    ) -> None:
        """`path` is what the project calls the library."""
        command = link_command(self._cxx[abi], library.name)
        arguments: Command = ["-o", library, *inputs, *words_of("LDFLAGS"), *flags]
        self._step(f"Linking {path}", [*command, *arguments], lambda: [*inputs, *watched], library)

    def _link_stub(self) -> None:
        source = self._root / self.portable.stub_source
        self._link("portable", STUB, self._output(STUB), [source], STUB_FLAGS)

    def _linked_as(self, library: Library, abi: str) -> list[Path]:
        """From an archive, the linker takes only the objects that something refers to."""
        if library.alwayslink:
            return [self._object(library, source, abi) for source in _sources(library)]
        return [self._output(library.package / f"{library.name}.{abi}.a")]

    def _archive(self, library: Library, abi: str) -> None:
        (archive,) = self._linked_as(library, abi)
        objects = self._linked_as(replace(library, alwayslink=True), abi)
        # The compiler knows its own, also on a system that has none.
        if system.IS_LINUX:
            own = run([*self._cxx[abi], "-print-prog-name=ar"], "", quiet=True).strip()
            ar = words_of("AR", shlex.quote(own))
        else:
            ar = [self._cxx[abi][0], "ar"]
        command: Command = [*ar, "qcsD", archive, *objects]
        self._step(
            f"Archiving //{library.package}:{library.name}", command, lambda: objects, archive
        )

    def objects(self, op: Op) -> list[Path]:
        """And archives, in the order of the link."""
        own = [self._object(op, source, op.abi) for source in _sources(op) + self._cuda_sources(op)]
        own += [path for each in _libraries(op) for path in self._linked_as(each, op.abi)]
        return own + (self._cuda.archives if self._cuda and op.cuda_srcs else [])

    def _link_flags(self, op: Op) -> list[str]:
        return self.flags.link(op) + (self._cuda.linkopts if self._cuda and op.cuda_srcs else [])

    def _link_native(self, op: Op, output: Path) -> None:
        inputs, flags = self.objects(op) + self.objects(self._edges), self._link_flags(op)
        stub, is_with_xla = self._output(STUB), bool(op.xla_srcs)
        flags = [*native_link_flags(self.tensorflow, self._probed, stub, is_with_xla), *flags]
        framework = self._probed / "lib" / self.tensorflow.identity.library
        self._link(op.abi, op.library, output, inputs, flags, framework)

    def _link_portable(self, op: Op, output: Path) -> None:
        parts = (op, *self.portable.parts(["tf"]), self._edges)
        inputs = [path for part in parts for path in self.objects(part)]
        flags = [*self.portable.link_flags(self._output(STUB)), *self._link_flags(op)]
        exports = self._root / self.portable.exports("tf")
        self._link(op.abi, op.library, output, inputs, flags, exports)

    def _link_other(self, op: Op, adapter: str, library: Path) -> None:
        op = replace(op, cuda_srcs=[]) if adapter == "lite" else op
        parts = (op, *self.portable.parts([adapter]), *[self._edges] * (adapter == "jax"))
        inputs = [path for part in parts for path in self.objects(part)]
        flags = [*self.portable.other_link_flags(adapter), *self._link_flags(op)]
        exports = self._root / self.portable.exports(adapter)
        self._link(op.abi, library, self._output(library), inputs, flags, exports)

    def _run_script(
        self, action: str, script: str, arguments: Command, inputs: list[Path], *outputs: Path
    ) -> None:
        scripts = self._sdk / "tf/private"
        command = [self.tensorflow.python, "-ISB", scripts / script, *arguments]
        self._step(action, command, lambda: [*inputs, *scripts.glob("*.py")], *outputs)

    def _list_built_in_ops(self) -> None:
        if not system.IS_LINUX:  # The loader finds a name that is taken.
            self._built_in_ops.parent.mkdir(parents=True, exist_ok=True)
            return self._built_in_ops.touch()
        files = [self._runtime, self._built_in_ops]
        self._run_script("Listing TensorFlow's own ops", "record.py", files, files[:1], files[1])

    def _link_and_check(self, op: Op) -> None:
        library, record = self._output(op.library), self._output(op.record)
        linked, stub = library.parent / "unchecked" / library.name, self._output(STUB)
        if op.abi == "portable":
            self._link_portable(op, linked)
            inputs = [linked, stub, self._built_in_ops, self._probed / "portable.json"]
        else:
            self._link_native(op, linked)
            inputs = [linked, stub, self._runtime, self._probed / "identity.json"]
        arguments: Command = [op.abi, *inputs, library, record, op.import_name]
        action = f"Listing the ops of {op.library}"
        self._run_script(action, "check_library.py", arguments, inputs, library, record)
        for adapter, other in op.other_libraries.items():
            self._link_other(op, adapter, other)
