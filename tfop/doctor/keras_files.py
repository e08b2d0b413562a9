"""Reads the configuration out of a Keras file, and leaves its weights alone."""

from __future__ import annotations

import json
import zipfile
from contextlib import suppress
from pathlib import Path

from tfop.doctor.file_checks import ZIP_ERRORS, check_is_downloaded, starts_with
from tfop.doctor.report import Refusal
from tfop.doctor.target_python import NoAnswer, TargetPython

_HDF5 = b"\x89HDF\r\n\x1a\n"
_PARTS = {"config.json", "metadata.json"}
_MAX_CONFIG_BYTES = 128 << 20


def is_model(path: Path) -> bool:
    if not path.is_file():  # `save(zipped=False)` writes a folder.
        return all((path / name).is_file() for name in _PARTS)
    if path.suffix.lower() in (".keras", ".h5", ".hdf5") or starts_with(path, _HDF5):
        return True
    with suppress(*ZIP_ERRORS), zipfile.ZipFile(path) as archive:
        return _PARTS.issubset(archive.namelist())
    return False


def _damaged(reason: object) -> Refusal:
    message = f"It is truncated or damaged, or is no Keras model ({reason})."
    return Refusal("truncated", message, "Copy or save the model again.")


def _check_size(size: int) -> None:
    if size > _MAX_CONFIG_BYTES:
        message = f"Its configuration has {size >> 20} MiB, and doctor reads at most 128."
        raise Refusal("too_large", message, "Keep large constants in weights, and save it again.")


def _texts(path: Path, python: TargetPython) -> list[str] | list[bytes]:
    if path.is_dir():
        _check_size((path / "config.json").stat().st_size)
        return [(path / "config.json").read_bytes()]
    check_is_downloaded(path)
    if starts_with(path, _HDF5):
        try:
            configs = python.hdf5_configs(path)
        except NoAnswer as error:
            raise _damaged(error.reason) from None
        if not configs:
            message = "It has no model's configuration, as when only the weights are saved."
            raise Refusal("no_ops", message, "Name a file that `model.save` wrote.")
        return configs
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive.getinfo("config.json").file_size)
            return [archive.read("config.json")]
    except KeyError:
        raise _damaged("it has no config.json") from None
    except ZIP_ERRORS as error:
        raise _damaged(error) from None


def read_configs(path: Path, python: TargetPython) -> list[object]:
    """Returns the model's configuration. An HDF5 file may add that of its training."""
    try:
        configs = list(map(json.loads, _texts(path, python)))
    except (ValueError, RecursionError) as error:
        raise _damaged(f"its configuration is not JSON: {error}") from None
    if not (isinstance(configs[0], dict) and "class_name" in configs[0]):
        raise _damaged("its configuration names no model")
    return configs
