"""Hex digests of a text column."""

import hashlib
from binascii import hexlify
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import TEXT


def hex_digests(texts: pa.Array, algorithm: str, length: int, prefix: str = "") -> pa.Array:
    """`prefix` and the first `length` hex digits of each text's hash. `algorithm` is a hashlib name."""
    if not len(texts):
        return pa.array([], TEXT)
    size = (length + 1) // 2
    new: Any = getattr(hashlib, algorithm, partial(hashlib.new, algorithm))
    # The shake algorithms have no size of their own.
    finish = type(new()).digest if new().digest_size else lambda state: state.digest(size)
    digests = b"".join(map(finish, map(new, texts.view(pa.large_binary()).to_pylist())))
    kept = np.frombuffer(digests, np.uint8).reshape(len(texts), -1)[:, :size]
    head = np.frombuffer(prefix.encode(), np.uint8)
    cells = np.empty((len(texts), len(head) + length), np.uint8)
    cells[:, : len(head)] = head
    cells[:, len(head) :] = np.frombuffer(hexlify(kept.tobytes()), np.uint8).reshape(len(texts), -1)[:, :length]
    bounds = np.arange(len(texts) + 1, dtype=np.int64) * cells.shape[1]
    return pa.Array.from_buffers(TEXT, len(texts), [None, pa.py_buffer(bounds), pa.py_buffer(cells)])
