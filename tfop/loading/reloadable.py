"""Has the builder make a library whose ops can take other names, so that an edit can be loaded."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import run, words_of
from tfop.build import headers, installed
from tfop.build.builder import Builder
from tfop.build.cache import Cache
from tfop.build.compiler import PRECOMPILING, Reporter, StepFailed
from tfop.build.cuda import SIMULATED_GPU, Cuda
from tfop.build.inputs import digest
from tfop.build.toolchain import VARIABLES, cxx_command
from tfop.loading.errors import first_error
from tfop.loading.preamble import Preambles
from tfop.loading.sources import INLINE_NAME, Source, abi_of
from tfop.project import Project, bazelrc, runtime, sdk
from tfop.project.settings import Settings
from tfop.project.targets import TENSORFLOW_HEADERS, Library, Op

# Any nvcc has it. With no GPU the kernels cannot run, so one architecture is enough.
_WITHOUT_A_GPU = "7.5"
# tf/private/renaming_native.cc takes over these functions, which register an op and a kernel.
_WRAPPED = (
    "_ZN10tensorflow11register_op19OpDefBuilderWrapperclEv",
    "_ZN10tensorflow16KernelDefBuilder5BuildEv",
)


@dataclass(frozen=True)
class Options:
    copts: list[str]
    cuda_copts: list[str]
    linkopts: list[str]
    config: str | None


@dataclass(frozen=True)
class Built:
    library: Path  # Its record lies beside it.
    abi: str
    identity: str  # It is the same for the same code, in whichever folder the sources lie.
    origins: set[str]  # These files tell an edit from another op of the same name.
    linked: list[Path]  # The linker read or found these, if it had any flag of the author's.
    is_sanitized: bool
    ops: list[str]
    builder: Builder
    op: Op

    @property
    def cache(self) -> Cache:
        return self.builder.cache

    def library_for(self, framework: str) -> Path:
        return self.builder.link_later(self.op, framework)


class _Reporter(Reporter):
    def __init__(self, abi: str, names: dict[str, str]) -> None:
        self._abi, self._names = abi, names

    def starts(self, action: str) -> None:
        if action == PRECOMPILING and self._abi == "native":
            print("tfop: precompiling TensorFlow's headers, once.", file=sys.stderr)

    def warns(self, output: str) -> None:
        for path, name in self._names.items():
            output = output.replace(path, name)
        super().warns(output)


def build(sources: list[Source], options: Options, cache: Cache) -> Built:
    names = {str(source.path): INLINE_NAME for source in sources if source.is_inline}
    not_the_authors = [Path("/usr"), sdk.HOME / "portable", sdk.HOME / "gpu"]

    def is_authors(path: Path) -> bool:
        near = [Path.cwd(), *(source.path.parent.absolute() for source in sources)]
        is_under = path.absolute().is_relative_to
        return any(map(is_under, near)) and not any(map(is_under, not_the_authors))

    try:
        abi = abi_of(sources, partial(_all_includes, options.copts))
        builder = _builder(sources, options.config, abi, cache, _Reporter(abi, names))
        not_the_authors += builder.installed_folders
        return _build(builder, _as_op(builder, sources, options, abi), sources)
    except StepFailed as error:
        raise first_error(error.output, is_authors, names) from None


def _all_includes(copts: list[str], source: Source) -> list[str]:
    # With -MG, it lists a header that it cannot find as the source spells it.
    command = [*cxx_command(), "-xc" if source.is_c else "-xc++", "-iquote", ".", *copts]
    try:
        listing = [*command, "-MM", "-MG", os.path.join(".", source.path)]
        return run(listing, "", env=VARIABLES, quiet=True).split()
    except UserError as error:
        raise StepFailed(f"Reading {source.path}", str(error)) from None


def _architectures_here() -> str:
    tf = runtime.import_tensorflow()
    gpus = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    found = {"sm_{}{}".format(*gpu["compute_capability"]) for gpu in gpus}
    return ",".join(sorted(found)) or _WITHOUT_A_GPU


def _cuda(project: Project, config: str | None, cache: Cache) -> Cuda:
    if not system.IS_LINUX:
        raise UserError(f"CUDA needs Linux, and this is {system.NAME}. Leave out the CUDA sources.")
    if config == SIMULATED_GPU:
        return installed.simulated_cuda(project, project.sdk, cache)
    architectures = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES") or _architectures_here()
    return installed.cuda_for(project, architectures, cache)


def _builder(
    sources: list[Source], config: str | None, abi: str, cache: Cache, reporter: Reporter
) -> Builder:
    project = Project(cache.root)  # It keeps a compiler for libc++, if one is needed.
    if abi == "native":
        tensorflow = installed.tensorflow(project, Settings(sys.executable), abi, cache)
    else:
        tensorflow = installed.any_tensorflow(cache)
    return Builder(
        project,
        cache,
        tensorflow,
        cuda=_cuda(project, config, cache) if any(each.is_cuda for each in sources) else None,
        options=bazelrc.read(sdk.HOME, config, only_config=True) if config else None,
        reporter=reporter,
        preamble=Preambles(cache, sources, tensorflow.folder / "include").header_for,
    )


def _as_op(builder: Builder, sources: list[Source], options: Options, abi: str) -> Op:
    op = Op(
        "loaded",
        Path(),
        srcs=[source.path for source in sources if not source.is_cuda],
        cuda_srcs=[source.path for source in sources if source.is_cuda],
        copts=["-DTFOP_RENAMES_OPS", *options.copts],
        cuda_copts=options.cuda_copts,
        linkopts=options.linkopts,
        abi=abi,
    )
    if abi == "portable":
        return op
    tensorflow = builder.tensorflow
    copts = [f"-isystem{tensorflow.folder / name}" for name in tensorflow.xla_includes]
    if builder.compilers[abi].toolchain.is_gcc:
        # Without it, an edited library would take its static variables from the one before it.
        copts.append("-fno-gnu-unique")
    renaming = Library(
        "renaming",
        Path(),
        srcs=[sdk.HOME / "tf/private/renaming_native.cc"],
        linkopts=[f"-Wl,--wrap={symbol}" for symbol in _WRAPPED],
        alwayslink=True,
        deps=[TENSORFLOW_HEADERS],
    )
    return replace(op, copts=[*copts, *op.copts], deps=[renaming])


def _build(builder: Builder, op: Op, sources: list[Source]) -> Built:
    cache = builder.cache
    builder.compile([op])
    objects = {each.path: builder.object_of(op, each.path, op.abi) for each in sources}
    read = {path: cache.inputs_of(made.parent)[0].files for path, made in objects.items()}
    # The author does not say which sources have XLA kernels, but their headers do.
    xla = [path for path in op.srcs if any("/tf2xla/" in file for file in read[path])]
    op = replace(op, srcs=[path for path in op.srcs if path not in xla], xla_srcs=xla)
    unchecked = builder.link(op, "tf", op.library)
    library = builder.check(op, unchecked)

    linked = cache.inputs_of(unchecked.parent)[1]
    outside = {path: content for path, content in (linked or {}).items() if not cache.holds(path)}
    link_flags = [*builder.flags.link(op), *words_of("LDFLAGS")]
    code = [_identity(builder, op, path, made) for path, made in objects.items()]
    whole = [code, link_flags, sorted(outside.values()) if linked else unchecked]
    return Built(
        library=library,
        abi=op.abi,
        identity=digest(json.dumps(whole, default=str).encode()),
        origins={
            INLINE_NAME if each.is_inline else os.path.realpath(each.path) for each in sources
        },
        linked=list(map(Path, outside)) if link_flags else [],
        is_sanitized=any("-fsanitize" in flag for flag in link_flags),
        ops=json.loads(library.with_suffix(".json").read_text())["ops"],
        builder=builder,
        op=op,
    )


def _identity(builder: Builder, op: Op, source: Path, made: Path) -> object:
    """Returns all that shaped an object, without the paths of its files."""
    inputs, digests = builder.cache.inputs_of(made.parent)
    if digests is None:
        return made
    _, flags = headers.split_folders(builder.flags.compile(op, source, op.abi))
    if builder.cuda and source in op.cuda_srcs:
        flags += [*builder.cuda.options, *op.cuda_copts]
    # __has_include finds a header without reading it.
    read = set(map(os.path.basename, inputs.files))
    unread = sorted(set(map(os.path.basename, digests)) - read)
    tools = [builder.compilers[op.abi].toolchain.identity, builder.sdk.digest]
    return [tools, flags, [digests.get(path) for path in inputs.files], unread]
