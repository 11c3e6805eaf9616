"""The hashes of a text column, as bytes and in hex."""

import hashlib
from binascii import hexlify

import datafusion
import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, raw_values, text_bytes, to_mask

# DataFusion hashes a column without the GIL. hashlib has the remaining algorithms.
_IN_DATAFUSION = frozenset({"md5", "sha224", "sha256", "sha384", "sha512", "blake2b", "blake2s"})


def hex_digests(texts: pa.Array, algorithm: str, length: int) -> pa.Array:
    return as_hex(digests_of(texts, algorithm, length), length)


def digests_of(texts: pa.Array, algorithm: str, length: int) -> pa.Array:
    """The first `length` hex digits of each text's hash, as bytes. `algorithm` is a hashlib name."""
    size = (length + 1) // 2
    kept = np.empty((len(texts), size), np.uint8)
    if len(texts):
        whole = _by_datafusion(texts, algorithm) if algorithm in _IN_DATAFUSION else _by_hashlib(texts, algorithm, size)
        rows = text_bytes(whole.cast(pa.large_binary()))[0].reshape(len(texts), -1)
        kept.view(f"V{size}")[:] = rows[:, :size].view(f"V{size}")
    if length % 2:
        kept[:, -1] &= 0xF0
    return pa.Array.from_buffers(pa.binary(size), len(texts), [None, pa.py_buffer(kept)])


def as_hex(digests: pa.Array, length: int, prefix: str = "") -> pa.Array:
    """`prefix` and the first `length` hex digits of each."""
    head = prefix.encode()
    cells = np.empty(len(digests), [("head", f"S{len(head)}"), ("digits", f"S{length}")])
    cells["head"] = head
    cells["digits"] = np.frombuffer(hexlify(raw_values(digests).data), f"S{2 * digests.type.byte_width}")
    bounds = np.arange(len(digests) + 1, dtype=np.int64) * cells.itemsize
    buffers = np.packbits(to_mask(digests.is_valid()), bitorder="little"), bounds, cells.view(np.uint8)
    return pa.Array.from_buffers(TEXT, len(digests), [*map(pa.py_buffer, buffers)])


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
