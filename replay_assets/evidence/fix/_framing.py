"""Finds FIX messages inside any text, a block at a time, and cuts out their fields."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import group_starts, holds_at
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix._arrays import NONE, count

MAX_MESSAGE_BYTES = 1 << 20
BLOCK_BYTES = 4 << 20

_SNIFF_BYTES = 256 << 10
_SOH = b"\x01"
_BEGIN = b"8=FIX"
_VERSION = rb"8=FIXT?\.\d\.\d(?:SP\d)?"
_HEADER = re.compile(_VERSION + rb"[^\r\n=]{1,8}?9=(\d{1,12})")
# After a copy and paste the delimiter is whatever stands between the version and tag 9: "|", "^A", "<SOH>"...
_PASTED = re.compile(_VERSION + rb"([^\x01\r\n=]{1,8}?)9=\d+\1[^\x01\r\n]*")
# Text, EncodedText and XmlData: a venue may quote the message that it refuses.
_QUOTING_FIELDS = (b"58=", b"355=", b"213=")
_QUOTE_REACH = 1024
_PADDING = bytes(32)


class OversizedMessageError(Exception):
    def __init__(self, line: int) -> None:
        super().__init__(line)
        self.line = line


def looks_like_fix_log(path: Path) -> bool:
    """Whether a FIX message begins in the first 256 KiB of the file, which may be gzipped."""
    try:
        return _HEADER.search(next(_chunks(path, _SNIFF_BYTES), b"")) is not None
    except EvidenceError:
        return False


def blocks(path: Path) -> Iterator[tuple[bytes, int]]:
    """Pieces of the file that split no message, each with the number of its first line."""
    rest, line = b"", 1
    for chunk in _chunks(path, BLOCK_BYTES):
        text = rest + chunk
        cut = _last_start(text)
        rest = text[cut:]
        yield text[:cut], line
        line += count(np.frombuffer(text, np.uint8, cut) == ord("\n"))
    yield rest, line


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            while chunk := stream.read(size):
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise EvidenceError(path, None, "the gzip file is damaged or cut short") from error
    except OSError as error:
        raise EvidenceError(path, None, f"cannot be read: {error.strerror}") from error


def _last_start(text: bytes) -> int:
    earliest = max(len(text) - MAX_MESSAGE_BYTES - len(_PADDING), 0)
    start = len(text)
    while (start := text.rfind(_BEGIN, earliest, start)) >= 0:
        if _HEADER.match(text, start) and not _follows_a_quoting_field(text, start):
            return start
    return max(len(text) - len(_PADDING), 0) if earliest else 0


def _follows_a_quoting_field(text: bytes, position: int) -> bool:
    delimiter = text.rfind(_SOH, max(position - _QUOTE_REACH, 0), position)
    return delimiter >= 0 and text.startswith(_QUOTING_FIELDS, delimiter + 1)


class Frames:
    """The complete messages of one block.

    A message runs from `8=FIX` to tag 10. Its length and checksum are not enforced: masking a password or
    anonymising a log breaks both.
    """

    def __init__(self, block: bytes, first_line: int) -> None:
        self._locate(block.decode("utf-8", "backslashreplace").encode() + _PADDING)
        if not self._delimited.all():
            self._locate(_PASTED.sub(lambda match: match[0].replace(match[1], _SOH), self._text))
        if (unquoted := self._without_quotes()) is not None:
            self._locate(unquoted)

        newlines = np.flatnonzero(self._bytes == ord("\n"))
        lines = np.searchsorted(newlines, self._starts)
        oversized = self._ends - self._starts > MAX_MESSAGE_BYTES
        for message in np.flatnonzero(oversized):
            if self._declared_end(message) - self._starts[message] > MAX_MESSAGE_BYTES:
                raise OversizedMessageError(first_line + int(lines[message]))
        complete = self._closed & self._delimited & ~oversized
        # A value may hold a line break, but so does a torn message that runs into other text.
        for message in np.flatnonzero(complete & (np.searchsorted(newlines, self._ends) != lines)):
            complete[message] = self._declared_end(message) == self._ends[message]

        self.lines = first_line + lines[complete]
        self.incomplete = count(~complete)
        bounds = np.searchsorted(self._fields, np.column_stack([self._starts, self._ends])[complete].ravel(), "right")
        owners = np.full(len(bounds) + 1, NONE, dtype=np.int32)
        owners[1::2] = np.arange(len(self.lines))
        self._owner = np.repeat(owners, np.diff(bounds, prepend=0, append=len(self._fields)))

    def values(self, tag: int, among: Mask | None = None) -> pa.Array:
        """Each message's first value for the tag. It is null if absent or empty, or if the message is not `among`."""
        messages, starts, stops = self._find(tag, among)
        if not len(messages):
            return pa.nulls(len(self.lines), pa.string())
        # Values and the text around them alternate in an array that borrows the block's memory.
        edges = np.zeros(2 * len(messages) + 1, dtype=np.int32)
        edges[1::2], edges[2::2] = starts, stops
        pieces = pa.Array.from_buffers(pa.string(), len(edges) - 1, [None, *map(pa.py_buffer, (edges, self._text))])
        found = pieces.take(np.arange(1, len(pieces), 2))
        # Spreading them over all messages moves no text: a null is an empty stretch.
        lengths = np.zeros(len(self.lines) + 1, dtype=np.int32)
        lengths[messages + 1] = stops - starts
        present, offsets = np.packbits(lengths[1:] > 0, bitorder="little"), np.cumsum(lengths, dtype=np.int32)
        buffers = [pa.py_buffer(present), pa.py_buffer(offsets), found.buffers()[2]]
        return pa.Array.from_buffers(pa.string(), len(self.lines), buffers)

    def characters(self, tag: int, among: Mask | None = None) -> Ints:
        """For a field of one character, its code. A longer value gives 0."""
        messages, starts, stops = self._find(tag, among)
        codes = np.full(len(self.lines), NONE, dtype=np.int8)
        codes[messages] = np.where(stops - starts == 1, self._bytes[starts], 0)
        return codes

    def _find(self, tag: int, among: Mask | None) -> tuple[Ints, Ints, Ints]:
        prefix = b"%d=" % tag
        fields = self._fields_with(prefix)
        if not len(fields):
            return fields, fields, fields
        messages = self._owner[fields]
        wanted = (messages != NONE) & group_starts(messages)
        if among is not None:
            wanted &= holds_at(among, messages)
        if not wanted.all():
            fields, messages = fields[wanted], messages[wanted]
        return messages.astype(np.intp), self._fields[fields] + len(prefix), self._fields[fields + 1] - 1

    def _locate(self, text: bytes) -> None:
        self._text = text
        self._bytes = np.frombuffer(text, dtype=np.uint8)
        self._fields = np.flatnonzero(self._bytes == ord(_SOH)) + 1
        # The first bytes of each field as one number, so that finding a tag is one comparison.
        self._heads = np.ndarray((len(text) - 3,), dtype="<u4", buffer=text, strides=(1,))[self._fields]
        self._first_bytes = self._heads.astype(np.uint8)
        self._by_first_digit: dict[bytes, tuple[Ints, Ints]] = {}

        starts = np.flatnonzero(self._bytes[len(_BEGIN) - 1 :] == _BEGIN[-1])
        starts = starts[self._spells(starts, _BEGIN)]
        fields_or_end = np.append(self._fields, len(text) - len(_PADDING))
        second_fields = fields_or_end[np.searchsorted(self._fields, starts, side="right")]
        genuine = self._spells(second_fields, b"9=") & (second_fields - starts <= len(b"8=FIX.5.0SP2|"))
        delimited = genuine.copy()
        for message in np.flatnonzero(~delimited):
            genuine[message] = _HEADER.match(text, starts[message]) is not None
        self._starts, self._delimited = starts[genuine], delimited[genuine]

        trailers = np.append(self._fields[self._fields_with(b"10=")] - 1, len(text))
        trailer = trailers[np.searchsorted(trailers, self._starts)]
        following = np.append(self._starts, len(text))[1:]
        self._closed = trailer < following
        self._ends = np.minimum(trailer, following)

    def _without_quotes(self) -> bytes | None:
        """The block with the messages that other messages quote blanked out, if it has any."""
        text = None
        for message in np.flatnonzero(~self._closed[:-1]):
            quote, end = int(self._starts[message + 1]), self._declared_end(message)
            if _follows_a_quoting_field(self._text, quote) and quote < end and self._text.startswith(b"\x0110=", end):
                stop = min(self._text.find(_SOH, self._ends[message + 1] + 1) % len(self._text), end)
                text = text or bytearray(self._text)
                text[quote:stop] = b" " * (stop - quote)
        return None if text is None else bytes(text)

    def _declared_end(self, message: np.intp) -> int:
        """Where BodyLength puts the delimiter before tag 10."""
        header = _HEADER.match(self._text, self._starts[message])
        return header.end() + int(header[1]) if header else NONE

    def _fields_with(self, prefix: bytes) -> Ints:
        head, rest = prefix[:4], prefix[4:]
        if head[:1] not in self._by_first_digit:
            alike = np.flatnonzero(self._first_bytes == head[0])
            self._by_first_digit[head[:1]] = alike, self._heads[alike]
        fields, heads = self._by_first_digit[head[:1]]
        fields = fields[np.flatnonzero(heads & (256 ** len(head) - 1) == int.from_bytes(head, "little"))]
        return fields[self._spells(self._fields[fields] + len(head), rest)] if rest else fields

    def _spells(self, positions: Ints, word: bytes) -> Mask:
        matches = np.ones(len(positions), dtype=bool)
        for step, byte in enumerate(word):
            matches &= self._bytes[positions + step] == byte
        return matches
