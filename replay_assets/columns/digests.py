"""Hex digests of a text column."""

import io
import subprocess
import sys
from binascii import hexlify
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns import hashing
from replay_assets.columns.arrays import TEXT, text_bytes

# Hashing holds the GIL, so this many texts are worth a process of their own.
OWN_PROCESS_FROM_TEXTS = 100_000
_PAST_THE_END = 1 << 40


def hex_digests(batches: Iterable[pa.Array], count: int, algorithm: str, length: int, prefix: str = "") -> pa.Array:
    """`prefix` and the first `length` hex digits of each text's hash. `algorithm` is a hashlib name."""
    if not count:
        return pa.array([], TEXT)
    size, ended = (length + 1) // 2, map(_ended, batches)
    if count < OWN_PROCESS_FROM_TEXTS:
        digests = b"".join(hashing.digests(io.BytesIO(b"".join(ended)).read, algorithm, size))
    else:
        digests = _in_a_process(ended, algorithm, size)
    head = np.frombuffer(prefix.encode(), np.uint8)
    cells = np.empty((count, len(head) + length), np.uint8)
    cells[:, : len(head)] = head
    cells[:, len(head) :] = np.frombuffer(hexlify(digests), np.uint8).reshape(count, -1)[:, :length]
    bounds = np.arange(count + 1, dtype=np.int64) * cells.shape[1]
    return pa.Array.from_buffers(TEXT, count, [None, pa.py_buffer(bounds), pa.py_buffer(cells)])


def _ended(texts: pa.Array) -> memoryview:
    ended = pc.binary_replace_slice(texts.view(pa.large_binary()), _PAST_THE_END, _PAST_THE_END, hashing.END)
    return text_bytes(ended)[0].data


def _in_a_process(texts: Iterable[memoryview], algorithm: str, size: int) -> bytes:
    """Not multiprocessing: it would run a caller's script again, and a Celery worker may not use it."""
    command = [sys.executable, "-I", "-S", hashing.__file__, algorithm, str(size)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        # `communicate` would write a few hundred bytes at a time.
        with suppress(BrokenPipeError), child.stdin:
            child.stdin.writelines(texts)
        digests = child.stdout.read()
    if child.returncode:
        raise ChildProcessError(f"the process that hashes IDs ended with status {child.returncode}")
    return digests
