"""Pinning an evidence file to its content."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import xxhash

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.layout import MAX_FILE_BYTES
from replay_assets.model.shelf import Shelf

# A file is hashed, parsed and stored in pieces of this size.
PIECE_BYTES = 8 << 20
# A smaller file is parsed sooner than stored.
STORED_FROM_BYTES = 1 << 20
_READ_BYTES = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class EvidenceFile:
    """A file as it was at one moment. Readers stop at `size`, so a log may grow while it is analysed."""

    path: Path
    size: int
    changed_ns: int
    digest: str
    # The XXH128 of the file up to the end of each piece, which an append leaves as it is.
    pieces: tuple[bytes, ...] = field(default=(), repr=False)
    # Where its parsed blocks are kept between runs.
    shelf: Shelf | None = field(default=None, compare=False, repr=False)

    @classmethod
    def pin(cls, path: Path) -> "EvidenceFile":
        status = path.stat()
        if status.st_size > MAX_FILE_BYTES:
            raise EvidenceError(path, None, f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        pieces = _piece_digests(path, status.st_size)
        return cls(path, status.st_size, status.st_ctime_ns, _joined(pieces), pieces)

    def stored_on(self, shelf: Shelf | None) -> "EvidenceFile":
        return replace(self, shelf=shelf) if self.size >= STORED_FROM_BYTES else self

    @cached_property
    def is_zipped(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC

    def confirm_unchanged(self) -> None:
        """Results are stored under the digest, so what was read must be what was hashed."""
        if self.path.stat().st_ctime_ns != self.changed_ns and content_digest(self.path, self.size) != self.digest:
            raise EvidenceError(self.path, None, "the file was rewritten while it was being read; run again")


def content_digest(path: Path, size: int) -> str:
    """A hash of the first `size` bytes."""
    return _joined(_piece_digests(path, size))


def _joined(pieces: Sequence[bytes]) -> str:
    return xxhash.xxh3_128_hexdigest(b"".join(pieces))


def _piece_digests(path: Path, size: int) -> tuple[bytes, ...]:
    digest, buffer, found = xxhash.xxh3_128(), memoryview(bytearray(_READ_BYTES)), []
    with path.open("rb", buffering=0) as stream:
        for start in range(0, size, PIECE_BYTES):
            length = min(PIECE_BYTES, size - start)
            while length and (count := stream.readinto(buffer[:length])):
                length -= count
                digest.update(buffer[:count])
            found.append(digest.digest())
    return tuple(found)
