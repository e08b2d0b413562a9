"""The test ops, which are built once in a run and shared by all of its processes."""

import os
import shutil
from pathlib import Path

from tests.support import wheels
from tests.support.checkout import DATA, Checkout
from tests.support.commands import RUN_FOLDER
from tfop.base.files import locked


def once(name, fill):
    """Returns a folder that `fill` has filled, in whichever process asked first. Only read it."""
    folder = Path(os.environ[RUN_FOLDER], name)
    complete = folder.with_name(f"{name}.complete")
    with locked(folder.with_name(f"{name}.lock")):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            complete.touch()
    return folder


def portable_wheel():
    """It has the packages that wheels.add_portable_packages adds."""
    (wheel,) = once("portable", wheels.portable_wheel).glob("*/artifacts/*.whl")
    return wheel


def portable_site():
    return once("site", lambda folder: wheels.install(portable_wheel(), folder))


def faulty_site():
    """It has the packages faulty and faulty_portable, whose faults check_op must find."""

    def build(folder):
        checkout = Checkout(folder / "checkout")
        checkout.add_op("faulty", "faulty_ops.cc")
        options = "abi = 'portable', jax = True, lite = True, torch = True"
        checkout.add_op("faulty_portable", "faulty_portable_ops.cc", options)
        shutil.copy(DATA / "faulty_package.py", checkout / "faulty_portable/__init__.py")
        shutil.copy(DATA / "faulty_jax.py", checkout / "faulty_portable/jax.py")
        checkout.ship_only("//faulty:faulty_py", "//faulty_portable:faulty_portable_py")
        checkout.succeed("make", "pip_pkg")
        (wheel,) = (checkout / "artifacts").iterdir()
        wheels.install(wheel, folder / "site")

    return once("faulty", build) / "site"
