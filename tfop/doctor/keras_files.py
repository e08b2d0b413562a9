"""Reads the configuration out of a Keras file, and leaves its weights alone."""

from __future__ import annotations

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from tfop.doctor.asking import Host
from tfop.doctor.files import check_is_downloaded
from tfop.doctor.report import Refusal

_HDF5 = b"\x89HDF\r\n\x1a\n"
_PARTS = {"config.json", "metadata.json"}
_MAX_CONFIG_BYTES = 128 << 20
_UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HDF5)) == _HDF5


def is_model(path: Path) -> bool:
    if not path.is_file():  # As `save(zipped=False)` writes.
        return all((path / name).is_file() for name in _PARTS)
    if path.suffix.lower() in (".keras", ".h5", ".hdf5") or _is_hdf5(path):
        return True
    with suppress(*_UNREADABLE_ZIP), zipfile.ZipFile(path) as archive:
        return _PARTS.issubset(archive.namelist())
    return False


def _damaged(reason: object) -> Refusal:
    message = f"It is truncated or damaged, or is no Keras model ({reason})."
    return Refusal("truncated", message, "Copy or save the model again.")


def _check_size(size: int) -> None:
    if size > _MAX_CONFIG_BYTES:
        message = f"Its configuration has {size >> 20} MiB, and doctor reads at most 128."
        raise Refusal("too_large", message, "Keep large constants in weights, and save it again.")


def _texts(path: Path, host: Host) -> list[str] | list[bytes]:
    if path.is_dir():
        _check_size((path / "config.json").stat().st_size)
        return [(path / "config.json").read_bytes()]
    check_is_downloaded(path)
    if _is_hdf5(path):
        answer = host.ask("hdf5", file=path)
        if error := answer.get("error"):
            raise _damaged(error)
        if not answer["configs"]:
            message = "It has no model's configuration, as when only the weights are saved."
            raise Refusal("no_ops", message, "Name a file that `model.save` wrote.")
        return list(map(str, answer["configs"]))
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive.getinfo("config.json").file_size)
            return [archive.read("config.json")]
    except KeyError:
        raise _damaged("it has no config.json") from None
    except _UNREADABLE_ZIP as error:
        raise _damaged(error) from None


def read_configs(path: Path, host: Host) -> list[object]:
    """The model's, and in an HDF5 file also that of its training."""
    try:
        configs = list(map(json.loads, _texts(path, host)))
    except (ValueError, RecursionError) as error:
        raise _damaged(f"its configuration is not JSON: {error}") from None
    if not (isinstance(configs[0], dict) and "class_name" in configs[0]):
        raise _damaged("its configuration names no model")
    return configs
