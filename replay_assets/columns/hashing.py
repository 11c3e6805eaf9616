"""Hashes many short texts. It also runs as a script, so it imports the standard library alone."""

import hashlib
import os
import sys
from functools import partial
from typing import Any, BinaryIO

# No UTF-8 text has this byte.
END = b"\xff"
# Small enough that the objects made of it stay in the processor's cache.
_READ_BYTES = 1 << 16
_NICENESS = 10


def digests(texts: BinaryIO, algorithm: str, size: int) -> list[bytes]:
    """Those of the texts, each of which ends in `END`. `size` is for the shake algorithms, which have none."""
    new: Any = getattr(hashlib, algorithm, partial(hashlib.new, algorithm))
    finish = type(new()).digest if new().digest_size else lambda state: state.digest(size)
    found, unfinished = [], b""
    while chunk := texts.read(_READ_BYTES):
        whole = (unfinished + chunk).split(END)
        unfinished = whole.pop()
        found.append(b"".join(map(finish, map(new, whole))))
    return found


if __name__ == "__main__":
    if sys.platform != "win32":
        # Somebody waits for the plan, which needs none of this.
        os.nice(_NICENESS)
    sys.stdout.buffer.writelines(digests(sys.stdin.buffer, sys.argv[1], int(sys.argv[2])))
