"""TensorFlow's minor versions and nightlies, and the requirement that admits exactly them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfop.base.errors import UserError
from tfop.project.ops import shipped_abi
from tfop.project.project import Project
from tfop.project.supported import NATIVE, PORTABLE
from tfop.project.toolkits import Identity

OLDEST_PORTABLE = PORTABLE[0]
NIGHTLY = "nightly"  # The newest one.
_MINOR = r"2\.[1-9][0-9]?"
_ONE_NIGHTLY = rf"{_MINOR}\.\d+[.-]dev\d+"
DISTRIBUTIONS = ("tensorflow", "tensorflow-cpu", "tf-nightly", "tf-nightly-cpu")


def requirements(texts: list[str], setting: str) -> list[str]:
    try:
        return [str(Requirement(text)) for text in texts]
    except InvalidRequirement as error:
        raise UserError(f"In pyproject.toml, mend this entry of {setting}: {error}") from None


def tensorflow_among(texts: list[str]) -> str | None:
    """The distribution of TensorFlow that these require, extras apart."""
    wanted = (
        r for r in map(Requirement, texts) if not r.marker or r.marker.evaluate({"extra": ""})
    )
    return next((r.name for r in wanted if canonicalize_name(r.name) in DISTRIBUTIONS), None)


def is_nightly(version: str) -> bool:
    return version == NIGHTLY or "dev" in version


def _in_order(version: str) -> Version:
    return Version("999" if version == NIGHTLY else version.removesuffix(".*"))


def serves_native_ops(version: str) -> bool:
    return _in_order(version) >= Version(NATIVE[0])


def installing(version: str) -> str:
    """The requirement for 2.22, 2.22.1, the newest nightly or a certain one."""
    if is_nightly(version):
        return "tf-nightly" if version == NIGHTLY else f"tf-nightly=={Version(version)}"
    return f"tensorflow=={version}.*" if version.count(".") == 1 else f"tensorflow=={version}"


def python_for(version: str, wanted: str) -> str:
    if not re.fullmatch(r"3\.[1-9]\d", wanted):
        raise UserError(f"--python is {wanted!r}. Name 3.10 or later, such as 3.12.")
    # TensorFlow has no wheel for Python 3.12 before 2.16.
    return wanted if serves_native_ops(version) else min(wanted, "3.11")


def abi_version(version: str) -> str:
    """The patch releases of a minor version share an ABI. No two nightlies do."""
    return version if is_nightly(version) else ".".join(version.split(".")[:2])


def too_old(version: str, source: str) -> UserError:
    return UserError(
        f"{source} holds {version}, but {NATIVE[0]} or later is needed, or {OLDEST_PORTABLE} "
        "if the wheel has only portable ops. Name a later version in its place."
    )


def checked(
    project: Project, versions: Iterable[str], source: str, *, patches: bool = False
) -> list[str]:
    """Returns the versions in order, each once. `patches` admits such as 2.22.1."""
    found = set(versions)
    if not found:
        raise UserError(f"{source} names no version. List some, such as {NATIVE[-1]}.")
    forms = [_MINOR + r"(\.\d+)?" if patches else _MINOR, _ONE_NIGHTLY, NIGHTLY]
    for version in sorted(found):
        if not re.fullmatch("|".join(forms), version):
            rest = ", or one of its patches" if patches else ": one build serves all its patches"
            raise UserError(
                f"{source} holds {version!r}. Name a minor version, such as {NATIVE[-1]}{rest}. "
                f"Or name {NIGHTLY}."
            )
        if _in_order(version) < Version(OLDEST_PORTABLE) or (
            not serves_native_ops(version) and shipped_abi(project.root) == "native"
        ):
            raise too_old(version, source)
    return sorted(found, key=_in_order)


def listed(project: Project) -> list[str]:
    source = "tensorflow-versions in pyproject.toml"
    return checked(project, project.config.tensorflow_versions, source)


def admitting(distribution: str, versions: list[str]) -> str:
    """Nightlies are another distribution, and no requirement can name either of two."""
    releases = [Version(version) for version in versions if not is_nightly(version)]
    if not releases:
        return installing(versions[-1])
    minors = sorted({version.minor for version in releases})
    if len(minors) == 1:
        return f"{distribution}=={releases[0].major}.{minors[0]}.*"
    gaps = [f",!=2.{minor}.*" for minor in range(minors[0], minors[-1]) if minor not in minors]
    return f"{distribution}>=2.{minors[0]},<2.{minors[-1] + 1}{''.join(gaps)}"


def requirement(tensorflows: list[Identity], abi: str = "native") -> str:
    """Admits the versions that the loader will accept, and no others. Releases come first."""
    distribution, version = tensorflows[0].distribution, Version(tensorflows[0].version)
    if abi == "portable":
        return f"{distribution}>={OLDEST_PORTABLE}"
    if version.is_devrelease and len(tensorflows) == 1:
        return f"{distribution}=={version}"
    return admitting(distribution, [abi_version(each.version) for each in tensorflows])


def any_listed(project: Project) -> str:
    return admitting("tensorflow", listed(project))


def of_sdist(project: Project) -> str:
    is_portable = shipped_abi(project.root) == "portable"
    return f"tensorflow>={OLDEST_PORTABLE}" if is_portable else any_listed(project)
