"""Hashes many short texts. It also runs as a script, so it imports the standard library alone."""

import hashlib
import sys
from collections.abc import Callable

# No UTF-8 text has this byte.
END = b"\xff"
# Small enough that the objects made of it stay in the processor's cache.
_READ_BYTES = 1 << 16


def digests(read: Callable[[int], bytes], algorithm: str, size: int) -> list[bytearray]:
    """The first `size` bytes of the digest of each text. A text ends in `END`."""
    # Copying a hash costs less than starting one.
    empty = hashlib.new(algorithm)
    finish = type(empty).digest if empty.digest_size else lambda state: state.digest(size)
    found, unfinished = [], b""
    while chunk := read(_READ_BYTES):
        *whole, unfinished = (unfinished + chunk).split(END)
        own = []
        for text in whole:
            state = empty.copy()
            state.update(text)
            own.append(finish(state))
        found.append(_starts(b"".join(own), len(own), size))
    return found


def _starts(joined: bytes, count: int, size: int) -> bytearray:
    starts = bytearray(count * size)
    for place in range(size) if count else ():
        starts[place::size] = joined[place :: len(joined) // count]
    return starts


if __name__ == "__main__":
    sys.stdout.buffer.writelines(digests(sys.stdin.buffer.read, sys.argv[1], int(sys.argv[2])))
