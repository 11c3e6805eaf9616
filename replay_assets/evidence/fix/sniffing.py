"""What the first 256 KiB of a file, which may be gzipped, show it to be."""

import gzip
import re
import zlib
from pathlib import Path

from replay_assets.evidence.fix.tags import ORDERS
from replay_assets.evidence.fix.wire import HEADER

_SNIFF_BYTES = 256 << 10
_TYPE = re.compile(rb"(?<!\d)35=([A-Z\d]+)")


def looks_like_fix_log(path: Path) -> bool:
    return HEADER.search(_head(path)) is not None


def looks_like_drop_copy(path: Path) -> bool:
    """It has execution reports and no orders."""
    types = {found.decode() for found in _TYPE.findall(_head(path))}
    return "8" in types and types.isdisjoint(ORDERS)


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            return stream.read(_SNIFF_BYTES)
    except (OSError, EOFError, zlib.error):
        return b""
