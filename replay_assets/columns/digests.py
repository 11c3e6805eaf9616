"""Hex digests of a text column."""

import hashlib
from binascii import hexlify

import datafusion
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import TEXT, text_bytes

# DataFusion hashes a column without the GIL. hashlib has the remaining algorithms.
_IN_DATAFUSION = frozenset({"md5", "sha224", "sha256", "sha384", "sha512", "blake2b", "blake2s"})


def hex_digests(texts: pa.Array, algorithm: str, length: int, prefix: str = "") -> pa.Array:
    """`prefix` and the first `length` hex digits of each text's hash. `algorithm` is a hashlib name."""
    if not (count := len(texts)):
        return pa.array([], TEXT)
    size = (length + 1) // 2
    digests = _by_datafusion(texts, algorithm) if algorithm in _IN_DATAFUSION else _by_hashlib(texts, algorithm, size)
    digits = hexlify(text_bytes(pc.binary_slice(digests, 0, size).cast(pa.large_binary()))[0].data)
    head = np.frombuffer(prefix.encode(), np.uint8)
    cells = np.empty((count, len(head) + length), np.uint8)
    cells[:, : len(head)] = head
    cells[:, len(head) :] = np.frombuffer(digits, np.uint8).reshape(count, -1)[:, :length]
    bounds = np.arange(count + 1, dtype=np.int64) * cells.shape[1]
    return pa.Array.from_buffers(TEXT, count, [None, pa.py_buffer(bounds), pa.py_buffer(cells)])


def _by_datafusion(texts: pa.Array, algorithm: str) -> pa.Array:
    """One partition keeps the rows in order, and the work in this thread: a forked process has no other."""
    session = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(1))
    frame = session.create_dataframe([[pa.record_batch({"text": texts})]])
    batches = frame.select(datafusion.functions.digest(datafusion.col("text"), algorithm)).collect()
    return pa.concat_arrays([batch[0] for batch in batches])


def _by_hashlib(texts: pa.Array, algorithm: str, size: int) -> pa.Array:
    blank = hashlib.new(algorithm)

    def digest(text: bytes) -> bytes:
        state = blank.copy()
        state.update(text)
        # The shake algorithms have no size of their own.
        return state.digest() if state.digest_size else state.digest(size)

    return pa.array(map(digest, texts.view(pa.large_binary()).to_pylist()), pa.binary())
