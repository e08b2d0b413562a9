"""`make docker-release`."""

import resource
import shutil
import ssl

import pytest

from tests.support import debian, versions, wheels
from tests.support.checkout import RELEASE, Checkout
from tests.support.commands import path_without, script, succeed
from tests.support.repository import DOWNLOADS

ENGINES = ("docker", "podman", "buildah")


@pytest.fixture
def path(tmp_path):
    return path_without(tmp_path / "bin", *ENGINES)


def test_no_engine_points_to_the_plain_release(checkout, path):
    assert "`make release` builds the same" in checkout.fail("make", "docker-release", PATH=path)


def test_first_working_engine_gets_the_settings_as_text(checkout, path):
    script(path / "docker", "exit 1")
    script(path / "podman", '[ "$1" = info ] || { printf "[%s]" "$@"; exit 1; }')
    output = checkout.fail("make", "docker-release", "TF_VERSIONS=2.16 2.22", PATH=path)
    assert "[--build-arg=TF_VERSIONS=2.16 2.22]" in output
    assert "podman failed" in output
    assert not (checkout / "artifacts").exists()


def test_container_gets_the_same_files_as_a_plain_release(tool, path, tmp_path):
    project = tool.create(tmp_path / "acme")
    project.commit()
    project.write("passwords.txt", "private")
    script(path / "docker", f'[ "$1" = info ] || cp -r . "{tmp_path}/context"')
    assert "leaves out passwords.txt" in project.succeed("make", "docker-release", PATH=path)
    assert not (tmp_path / "context/project/passwords.txt").exists()
    assert (tmp_path / "context/system" / tool.wheel.relative_to("/")).is_file()
    copy = tool.folder(tmp_path / "context/project")
    code = "import sys, tfop.backend; print(tfop.backend.build_sdist(sys.argv[1]))"
    for each in (project, copy):
        each.succeed("python", "-c", code, "dist", PYTHONPATH=project / ".tfop/sdk")
    ours, theirs = (next((each / "dist").iterdir()).read_bytes() for each in (project, copy))
    assert ours == theirs


@pytest.fixture
def buildah(conda_forge, tmp_path):
    """The variables that run conda-forge's buildah, with no engine and with storage of its own."""
    prefix = conda_forge("buildah", "buildah=1", "netavark")
    (tmp_path / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/images"\nrunroot = "{tmp_path}/run"\n'
    )
    # buildah looks for it only in the system's folders, even if the build needs no network.
    (netavark,) = {path.resolve() for path in prefix.rglob("netavark") if path.is_file()}
    (tmp_path / "containers.conf").write_text(
        f'[engine]\nhelper_binaries_dir = ["{netavark.parent}"]\n'
    )
    (tmp_path / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    # By default buildah raises these limits, which a sandbox may not allow.
    limits = " ".join(
        "--ulimit={}={}:{}".format(name, *resource.getrlimit(limit))
        for name, limit in [("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)]
    )
    engine = script(
        tmp_path / "buildah",
        f'command=$1; shift; exec {prefix}/bin/buildah "$command" '
        f'--signature-policy={tmp_path}/policy.json {limits} "$@"',
    )
    yield {
        "CONTAINER_ENGINE": engine,
        "BUILDAH_ISOLATION": "chroot",
        "CONTAINERS_CONF": tmp_path / "containers.conf",
        "CONTAINERS_STORAGE_CONF": tmp_path / "storage.conf",
    }
    shutil.rmtree(tmp_path / "images", ignore_errors=True)


@pytest.mark.long("container")
def test_container_builds_the_same_wheel_as_the_host(buildah, tmp_path):
    base = tmp_path / "base"
    debian.bootstrap(base / "root", "bookworm", "ca-certificates,make,python3,python3-venv")
    # The base trusts the certificates that this machine trusts, as a proxy may need.
    certificates = "/etc/ssl/certs/ca-certificates.crt"
    shutil.copy(ssl.get_default_verify_paths().cafile or certificates, f"{base}/root{certificates}")
    (base / "Dockerfile").write_text(
        f"FROM scratch\nCOPY root/ /\nENV SSL_CERT_FILE={certificates} PIP_CERT={certificates}\n"
    )
    succeed(buildah["CONTAINER_ENGINE"], "build", "--tag=base", base, **buildah)
    shutil.rmtree(base)

    checkout = Checkout(tmp_path / "checkout")
    chosen = f"TF_VERSIONS={versions.MINOR}"
    checkout.succeed("make", "docker-release", chosen, "BASE_IMAGE=localhost/base", **buildah)
    (wheel,) = (checkout / "artifacts").glob("*.whl")
    wheels.run_op_tests(checkout / ".venv/bin/python", wheels.install(wheel, tmp_path / "site"))

    from_container = wheels.contents(wheel)
    assert str(DOWNLOADS).encode() not in b"".join(from_container.values())
    checkout.succeed(*RELEASE, chosen)
    assert wheels.contents(wheel) == from_container
    checkout.remove()
