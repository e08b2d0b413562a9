"""The steps of a release. Nothing reaches the output folder until all of them pass."""

from __future__ import annotations

import json
import os
import re
import shlex
import tempfile
from pathlib import Path

from packaging.utils import parse_wheel_filename

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run
from tfop.environments import cc_packages, compilers, emulators, known_good
from tfop.environments.python import versions_beside
from tfop.environments.requirements import of_tests
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.project.ops import why_bazel_is_needed
from tfop.project.supported import NATIVE
from tfop.release import builds, merge, platforms, trials
from tfop.release.platforms import Platform
from tfop.wheel.artifacts import check_folder, publish
from tfop.wheel.pack_sdist import build_sdist
from tfop.wheel.pack_wheel import build_wheel

# It pairs each version to test with the build that serves it.
Targets = list[tuple[str, Contents]]

NEWEST_GLIBC = (2, 28)
_RUNNERS_PYTHON = "3.12"  # The release workflow names the same version.
_NIGHTLY_NOTE = (
    "note: beside tf-nightly, install the wheel with `pip install --no-deps`. Otherwise pip adds "
    "tensorflow, which overwrites the nightly's files."
)


def _chosen_versions(project: Project) -> list[str]:
    if words := re.findall(r"[^\s,]+", os.environ.get("TF_VERSIONS", "")):
        return versions.checked(project, words, "TF_VERSIONS")
    return versions.listed(project)


def check_tag(wheel: Path) -> None:
    platforms = [tag.platform for tag in parse_wheel_filename(wheel.name)[3]]
    glibcs = re.findall(r"manylinux_(\d+)_(\d+)", " ".join(platforms))
    if not any((int(major), int(minor)) <= NEWEST_GLIBC for major, minor in glibcs):
        raise UserError(
            f"auditwheel tags the wheel {min(platforms)}, but a release must be manylinux_2_28 or "
            "older. A prebuilt library that an op links needs this newer system. Build that "
            "library from source, or take it from cc-packages."
        )


def _check_with_twine(project: Project, archive: Path) -> None:
    twine = [str(project.venv / "bin/python"), "-m", "twine", "--no-color"]
    # A project that had no ops before may have been released with warnings.
    strict = [] if project.config.build_backend else ["--strict"]
    failure = "`twine check` fails. Mend pyproject.toml or the readme:"
    run([*twine, "check", *strict, archive], failure, quiet=True)


def _pack(project: Project, platform: Platform, built: list[Contents], scratch: Path) -> Path:
    if not built:
        raise UserError(f"{platform.name} has no native ops for a nightly. List a release too.")
    print(f"Packing the wheel for {platform.name}")
    wheel = build_wheel(project, merge.merge(built), scratch / platform.name, tag=platform.tag)
    if platform == platforms.LINUX:
        check_tag(wheel)
    _check_with_twine(project, wheel)
    return wheel


def _targets(chosen: list[str], built: list[Contents]) -> Targets:
    if built[0].abi() == "portable":
        return [(each if versions.is_nightly(each) else f"{each}.*", built[0]) for each in chosen]
    return [(build.tensorflows[0].version, build) for build in built]


def _try_wheel(
    project: Project, tester: trials.Trials, platform: Platform, wheel: Path, targets: Targets
) -> str:
    """Returns the wheel's part of the summary."""
    emulator = None
    if platform == platforms.AARCH64:
        emulator = emulators.qemu(project)
    elif platform == platforms.WINDOWS:
        if not (emulator := emulators.wine(project)):
            return f"{platform.name}\nCompiled only, as this machine has no wine."
    elif platform == platforms.MACOS:
        return f"{platform.name}\nCompiled only, as no emulator runs it."
    results = []
    for number, (version, build) in enumerate(targets, 1):
        where = f", for {platform.name}, under {emulator.name}" if emulator else ""
        print(f"[{number}/{len(targets)}] Testing the wheel on TensorFlow {version}{where}")
        results.append(tester.run(wheel, version, build, emulator))
        print(results[-1].output, end="")
    summary = f"{platform.name}\n{trials.table(results)}"
    if failed := [result.tensorflow for result in results if not result.passed]:
        print(f"\n{summary}\n")
        raise UserError(
            f"The wheel fails on TensorFlow {', '.join(failed)}, as shown above, so nothing "
            "was written. Mend the op, or leave that version out of TF_VERSIONS."
        )
    return summary


def _prepare_runners(tester: trials.Trials, build: Contents, wheels: dict[Platform, Path]) -> None:
    """The release workflow tests each wheel with these, on a real machine of its system."""
    tester.write_suite(build)
    jobs = [{"runner": each.runner, "wheel": wheel.name} for each, wheel in wheels.items()]
    (tester.suite / "runners.json").write_text(json.dumps(jobs))


def _bound_runners(project: Project, version: str, suite: Path) -> None:
    """Gives the runners this TensorFlow, with the packages that are known to work with it."""
    needed = versions.installing(version if versions.serves_native_ops(version) else NATIVE[0])
    own = [each for each in of_tests(project) if not versions.tensorflow_among([each])]
    held = versions_beside(project, _RUNNERS_PYTHON, needed, *own)
    (suite / "constraints.txt").write_text("\n".join([needed, *known_good.bounds(held), ""]))
    with (suite / "requirements.txt").open("a") as requirements:
        print("--constraint constraints.txt", file=requirements)


def _try_sdist(
    project: Project, tester: trials.Trials, sdist: Path, version: str, build: Contents
) -> None:
    print(f"Installing the sdist on TensorFlow {version}, and testing that")
    result = tester.run(sdist, version, build)
    if not result.passed:
        advice = "If it lacks a file, `git add` that."
        if reason := why_bazel_is_needed(project.root):
            advice += f" {reason} So pip builds it with Bazel, and without your user.bazelrc."
        raise UserError(
            f"{result.output}\nThe sdist fails, as shown above, so nothing was written. {advice}"
        )
    print(f"      The sdist works: {result.detail}")


def release(project: Project, folder: Path, python_version: str) -> None:
    chosen, wanted = _chosen_versions(project), platforms.chosen(project)
    versions.python_for(chosen[-1], python_version)  # This refuses a bad one before any work.
    check_folder(folder)
    if str(folder) in platforms.ALL:
        raise UserError(
            f"The argument is the output folder. For that system, set PLATFORMS={folder}."
        )
    print(f"Releasing for {', '.join(platform.name for platform in wanted)}")
    work = project.state / "release"
    with locked(project.state / "release.lock"), tempfile.TemporaryDirectory() as scratch:
        # These come first, because they find a mistake in pyproject.toml in seconds.
        tester = trials.Trials(project, python_version, work)
        cc_packages.provide(project)
        print("Packing the sdist")
        sdist = build_sdist(project, Path(scratch))
        _check_with_twine(project, sdist)

        os.environ["STRIP"] = str(compilers.manylinux(project)["strip"])
        others = [platform for platform in wanted if platform != platforms.LINUX]
        built = builds.build_each(project, chosen, python_version, work, others)
        wheels = {each: _pack(project, each, built[each], Path(scratch)) for each in wanted}
        summaries = [
            _try_wheel(project, tester, platform, wheel, _targets(chosen, built[platform]))
            for platform, wheel in wheels.items()
        ]
        print("", *summaries, sep="\n\n", end="\n\n")
        targets = _targets(chosen, built[platforms.LINUX])
        releases = [target for target in targets if not versions.is_nightly(target[0])]
        if releases and releases != targets:
            print(_NIGHTLY_NOTE)
        _try_sdist(project, tester, sdist, *(releases or targets)[-1])
        _prepare_runners(tester, targets[-1][1], wheels)
        if releases:
            _bound_runners(project, releases[-1][0], tester.suite)
        for archive in [sdist, *wheels.values()]:
            print(f"Wrote {publish(archive, folder)} ({archive.stat().st_size / 1e6:.2f} MB)")
    if len(list(folder.glob("*.whl"))) > 1:
        name, version, *_ = parse_wheel_filename(wheels[wanted[0]].name)
        print(
            "note: pip refuses a wheel for another system. To install the one for this machine, "
            f"run `pip install --find-links {shlex.quote(str(folder))} {name}=={version}`."
        )
