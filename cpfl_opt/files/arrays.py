"""A complete table in a .npy file."""

import io
import tokenize
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.lib import format as npy

from cpfl_opt.errors import InputError
from cpfl_opt.games.table import MOST_COMPLETE


def read_values(stream: BinaryIO) -> Any:
    """The vector. Its header is judged before any data is read, and nothing is ever unpickled."""
    try:
        version = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (ValueError, TypeError, IndexError, SyntaxError, RecursionError, tokenize.TokenError):
        raise InputError("its .npy header is damaged") from None
    if dtype.kind not in "fiu":
        raise InputError(f"the array must hold real numbers, not {dtype.name}")
    length = max(shape, default=0)
    if sum(side != 1 for side in shape) != 1 or length < 2 or length & (length - 1):
        raise InputError(f"a complete table is a vector of 2^K values, but the array's shape is {shape}")
    if (agents := length.bit_length() - 1) > MOST_COMPLETE:
        raise InputError(f"too many agents: {agents}, where a complete table allows {MOST_COMPLETE}")
    start = stream.tell()
    if (held := (stream.seek(0, io.SEEK_END) - start) // dtype.itemsize) < length:
        raise InputError(f"it is cut short: it holds {held:,} of {length:,} values")
    if extra := stream.tell() - start - length * dtype.itemsize:
        raise InputError(f"it holds {extra:,} bytes more than the {length:,} values of its header")
    stream.seek(start)
    values = np.empty(length, dtype)
    cast(io.BufferedIOBase, stream).readinto(values.view(np.uint8).data)
    values[0] = 0  # the empty coalition
    values.flags.writeable = False  # so the table keeps this array instead of a copy
    return values
