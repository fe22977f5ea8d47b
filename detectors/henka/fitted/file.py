"""The model file: a NumPy .npz archive of named float arrays, and a JSON header with a version. Never a pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from henka.errors import InputError
from henka.kernel import Floats

VERSION = 1
LARGEST_FILE = 32 * 2**20
"""A server takes an upload of this size."""
LARGEST_HEADER = 2**20
MOST_ARRAYS = 64

Sections = Mapping[str, Mapping[str, Floats]]


class ModelFileError(InputError):
    """A model file that is damaged, too large, inconsistent, or from a newer release."""


def pack(header: Mapping[str, Any], sections: Sections) -> bytes:
    """The same model always gives the same bytes."""
    text = json.dumps({"version": VERSION, **header}).encode()
    arrays: dict[str, Any] = {f"{part}.{name}": array for part in sections for name, array in sections[part].items()}
    np.savez(file := io.BytesIO(), header=np.frombuffer(text, np.uint8), **arrays)
    if file.tell() > LARGEST_FILE:
        raise ModelFileError(
            f"the model takes {file.tell():,} bytes, and the limit is {LARGEST_FILE:,}; use fewer columns"
        )
    return file.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], Sections]:
    _check_size(len(data))
    if data[:2] != b"PK":
        raise ValueError("it is not a henka model; `henka fit` writes one")
    arrays = _read_arrays(data)
    if "header" not in arrays or arrays["header"].nbytes > LARGEST_HEADER:
        raise ValueError("it is not a henka model: it has no header of the right kind")
    header = json.loads(arrays.pop("header").tobytes())
    if header["version"] != VERSION:
        raise ValueError(f"it has format version {header['version']!r} and this release reads {VERSION}; upgrade henka")
    sections: dict[str, dict[str, Floats]] = {}
    for key, array in arrays.items():
        if array.dtype != np.float64 or not np.isfinite(array).all():
            raise ValueError(f"{key} must hold finite 64-bit floats")
        part, _, name = key.partition(".")
        sections.setdefault(part, {})[name] = np.array(array, order="C")
    return header, sections


def check_shapes(arrays: Mapping[str, Floats], shapes: Mapping[str, str], **lengths: int) -> None:
    """Each letter of a shape is a length, the same wherever it appears. Kernels check no bounds, and rely on this."""
    if set(arrays) != set(shapes):
        raise ValueError(f"expected the arrays {sorted(shapes)}, got {sorted(arrays)}")
    for name, letters in shapes.items():
        shape = arrays[name].shape
        expected = tuple(lengths.setdefault(letter, size) for letter, size in zip(letters, shape, strict=False))
        if len(shape) != len(letters) or shape != expected or 0 in shape:
            raise ValueError(f"{name} has shape {shape}, which does not fit the rest of the model")


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise ValueError(f"it holds {size:,} bytes, and the limit is {LARGEST_FILE:,}")


def _read_arrays(data: bytes) -> dict[str, Any]:
    if data.count(b"PK\x01\x02") > 4 * MOST_ARRAYS:  # Before zipfile makes an object of each entry.
        raise ValueError(f"it holds more than {MOST_ARRAYS} arrays")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if any(member.compress_type != zipfile.ZIP_STORED for member in members):
                raise ValueError("its arrays are compressed")
            _check_size(sum(member.compress_size for member in members))
            return {
                member.filename.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(member)), allow_pickle=False
                )
                for member in members
            }
    except Exception as error:  # Between them, zipfile and numpy raise a dozen kinds.
        raise ValueError(f"it is damaged or cut short ({error})") from error
