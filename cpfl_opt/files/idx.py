"""The IDX files in which MNIST and its relatives come, plain or gzipped."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.files.sources import located

MOST_BYTES = 1 << 30

_UNSIGNED_BYTES = b"\x00\x00\x08"
_IMAGES = re.compile(r"(.*)images([-.])idx3(-ubyte(?:\.gz)?)")

Bytes = np.ndarray[Any, np.dtype[np.uint8]]


def is_idx(path: Path) -> bool:
    return path.is_dir() or _IMAGES.fullmatch(path.name) is not None


def read_images(path: Path) -> list[tuple[Bytes, Bytes]]:
    """Flat images and their labels: one images file, or a folder's training set and then any test set."""
    if not path.is_dir():
        return [_labelled(path)]
    with located(path):
        # Of a file and its archive, the plain one sorts last and is kept.
        files = sorted((file for file in path.iterdir() if file.is_file()), reverse=True)
        sets = {match[1]: file for file in files if (match := _IMAGES.fullmatch(file.name))}
        training = [file for stem, file in sets.items() if "train" in stem]
        tests = [file for stem, file in sets.items() if "train" not in stem]
        if len(training) != 1 or len(tests) > 1:
            raise InputError("expected one train-images-idx3-ubyte, and at most one other file of images")
    parts = [_labelled(file) for file in training + tests]
    if len({images.shape[1] for images, _ in parts}) > 1:
        raise InputError(f"{path}: the training and test images differ in size")
    return parts


def encoded(array: Bytes) -> bytes:
    return _UNSIGNED_BYTES + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape) + array.tobytes()


def _labelled(path: Path) -> tuple[Bytes, Bytes]:
    plain = path.with_name(_IMAGES.sub(r"\1labels\2idx1-ubyte", path.name))
    packed = plain.with_name(f"{plain.name}.gz")
    images, labels = _read(path, 3), _read(packed if packed.exists() and not plain.exists() else plain, 1)
    if len(images) != len(labels):
        raise InputError(f"{path}: there are {len(images):,} images, but {len(labels):,} labels")
    return images.reshape(len(images), -1), labels


def _read(path: Path, dimensions: int) -> Bytes:
    with located(path), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        try:
            if stream.read(4) != _UNSIGNED_BYTES + bytes([dimensions]):
                raise InputError(f"it is not an IDX file of {'images' if dimensions > 1 else 'labels'}")
            shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
            if not 0 < (size := math.prod(shape)) <= MOST_BYTES:
                raise InputError(f"it declares {size:,} bytes, where 1 to {MOST_BYTES:,} are allowed")
            content = stream.read(size + 1)
        except (EOFError, struct.error, zlib.error):
            raise InputError("it is damaged or cut short") from None
        if len(content) != size:
            raise InputError(f"it holds {'more' if len(content) > size else 'fewer'} bytes than it declares")
        return np.frombuffer(content, dtype=np.uint8).reshape(shape)
