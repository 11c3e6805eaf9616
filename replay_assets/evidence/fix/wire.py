"""Finds FIX messages inside any text, a block at a time, and cuts out their fields."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import TEXT, Ints, Mask, where_valid
from replay_assets.columns.rows import group_starts
from replay_assets.evidence.errors import EvidenceError

MAX_MESSAGE_BYTES = 1 << 20

_SOH = b"\x01"
_BEGIN = b"8=FIX"
_TRAILER = b"\x0110="
_VERSION = rb"8=FIXT?\.\d\.\d(?:SP\d)?"
HEADER = re.compile(_VERSION + rb"[^\r\n=]{1,8}?9=(\d{1,12})")
_CHECKSUM = re.compile(rb"[^\d=]10=\d")
# After a copy and paste the delimiter is whatever stands between the version and tag 9: "|", "^A", "<SOH>"...
_PASTED = re.compile(_VERSION + rb"([^\x01\r\n=]{1,8}?)9=\d+\1[^\x01\r\n]*")
# Text, EncodedText and XmlData: a venue may quote the message that it refuses.
_QUOTING_FIELDS = (b"58=", b"355=", b"213=")
_QUOTE_REACH = 1024
# Each gives the length of the data field after it, which may hold any byte.
_LENGTH_TAGS = (90, 93, 95, 212, 348, 350, 352, 354, 356, 358, 360, 362, 364, 445, 618, 621, 1184, 1401, 1403)
_DATA_FIELD = re.compile(rb"\d+=(\d{1,7})\x01\d+=")
_PADDING = bytes(32)
_WORD_BYTES = 8


def whole_messages(chunks: Iterable[bytes]) -> Iterator[tuple[memoryview, int]]:
    """The text in pieces that split no message, each with the number of its first line. A log may be one line."""
    rest, line = b"", 1
    for chunk in chunks:
        text = rest + chunk
        cut = _last_start(text)
        rest = text[cut:]
        yield memoryview(text)[:cut], line
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8, cut) == ord("\n")))
    yield memoryview(rest), line


def _last_start(text: bytes) -> int:
    """A message that begins before the one before it has ended may be quoted in that one."""
    earliest = max(len(text) - MAX_MESSAGE_BYTES - len(_PADDING), 0)
    if (last := _start_before(text, earliest, len(text))) < 0:
        return max(len(text) - len(_PADDING), 0) if earliest else 0
    before = _start_before(text, earliest, last)
    return before if before >= 0 and not _CHECKSUM.search(text, before, last) else last


def _start_before(text: bytes, earliest: int, start: int) -> int:
    while (start := text.rfind(_BEGIN, earliest, start)) >= 0 and not HEADER.match(text, start):
        pass
    return start


def _follows_a_quoting_field(text: bytes, position: int) -> bool:
    delimiter = text.rfind(_SOH, max(position - _QUOTE_REACH, 0), position)
    return delimiter >= 0 and text.startswith(_QUOTING_FIELDS, delimiter + 1)


class Frames:
    """The complete messages of one block.

    A message runs from `8=FIX` to tag 10. Its length and checksum are not enforced: masking a password or
    anonymising a log breaks both.
    """

    def __init__(self, path: Path, block: memoryview, first_line: int) -> None:
        self._locate(b"".join([block, _PADDING]))
        if not self._delimited.all():
            self._locate(_PASTED.sub(lambda match: match[0].replace(match[1], _SOH), self._text))
        newlines = np.flatnonzero(self._bytes == ord("\n"))
        self._blank([*self._data_with_delimiters(), *self._quoted_messages()])

        lines = np.searchsorted(newlines, self._starts)
        oversized = self._ends - self._starts > MAX_MESSAGE_BYTES
        for message in np.flatnonzero(oversized):
            if self._declared_end(message) - self._starts[message] > MAX_MESSAGE_BYTES:
                cause = f"a message is longer than {MAX_MESSAGE_BYTES:,} bytes"
                raise EvidenceError(path, first_line + int(lines[message]), cause)
        complete = self._closed & self._delimited & ~oversized
        # A value may hold a line break, but so does a torn message that runs into other text.
        for message in np.flatnonzero(complete & (np.searchsorted(newlines, self._ends) != lines)):
            complete[message] = self._declared_end(message) == self._ends[message]

        self.lines: Ints = first_line + lines[complete]
        self._no_values = pa.nulls(len(self.lines), TEXT)
        self.torn_lines: Ints = first_line + lines[~complete]
        bounds = self._field_ranges[complete].ravel()
        owners = np.full(len(bounds) + 1, -1, np.int32)
        owners[1::2] = np.arange(len(self.lines))
        self._owner = np.repeat(owners, np.diff(bounds, prepend=0, append=len(self._fields)))

    def first(self, tag: int, among: Mask) -> pa.Array:
        """Each message's first value for the tag. It is null if absent or empty, or if the message is not `among`."""
        messages, fields = self._first_fields(tag, among)
        if not len(fields):
            return self._no_values
        places = self._spread(np.arange(1, 2 * len(fields), 2), messages)
        return _as_text(pc.take(self._values(tag, fields), places, boundscheck=False))

    def coded(self, tag: int, among: Mask) -> pa.Array:
        """The same as a dictionary column, for a tag with few distinct values."""
        messages, fields = self._first_fields(tag, among)
        if not len(fields):
            return self._no_values
        codes = self._keys(tag, fields).dictionary_encode().indices.to_numpy()
        examples = fields[group_starts(np.maximum.accumulate(codes))]
        distinct = _as_text(self._values(tag, examples).drop_null())
        return pa.DictionaryArray.from_arrays(self._spread(codes, messages), distinct, safe=False)

    def group(self, tags: Iterable[int], among: Mask) -> pa.Table:
        """A repeating group: a row per entry, with its `message`. An entry ends where a tag is no later in `tags`."""
        found = {tag: self._fields_of(tag, among) for tag in tags}
        fields = np.concatenate(list(found.values()))
        order = np.argsort(fields)
        ranks = np.repeat(np.arange(len(found)), [len(each) for each in found.values()])[order]
        opens = group_starts(self._owner[fields[order]]) | (np.diff(ranks, prepend=0) <= 0)
        columns = {"message": pa.array(self._owner[fields[order][opens]])}
        for rank, (tag, own) in enumerate(found.items()):
            rows = np.full(np.count_nonzero(opens), -1)
            rows[np.cumsum(opens)[ranks == rank] - 1] = np.arange(len(own))
            columns[str(tag)] = _as_text(self._values(tag, own).drop_null()).take(pa.array(rows, mask=rows < 0))
        return pa.table(columns)

    def _first_fields(self, tag: int, among: Mask) -> tuple[Ints, Ints]:
        """The messages that have the tag, and its first field in each."""
        fields = self._fields_with(b"%d=" % tag)
        if not len(fields):
            return fields, fields
        messages = self._owner.take(fields)
        is_wanted = np.append(among, False).take(messages) & group_starts(messages)
        return (messages, fields) if is_wanted.all() else (messages[is_wanted], fields[is_wanted])

    def _spread(self, numbers: Ints, messages: Ints) -> pa.Array:
        """Over all messages, with a null for the others."""
        spread = np.full(len(self.lines), -1, np.int32)
        spread[messages] = numbers
        return where_valid(spread, spread >= 0)

    def _keys(self, tag: int, fields: Ints) -> pa.Array:
        """Equal for equal values. Short ones, with their delimiter, are read as numbers, which hash faster."""
        starts, stops = self._spans(tag, fields)
        spare = _WORD_BYTES - 1 - (stops - starts)
        if spare.min() < 0:
            return self._values(tag, fields).take(np.arange(1, 2 * len(fields), 2))
        # Two aligned words are fetched in half the time of one that is not.
        words, skipped = np.frombuffer(self._text, "<u8", len(self._text) >> 3), ((starts & 7) << 3).view(np.uint64)
        keys = words.take(starts >> 3) >> skipped | words[1:].take(starts >> 3) << np.uint64(64) - skipped
        return pa.array(keys << (spare << 3).view(np.uint64))

    def _spans(self, tag: int, fields: Ints) -> tuple[Ints, Ints]:
        """Where each value starts, and where its delimiter is."""
        return self._fields.take(fields) + len(b"%d=" % tag), self._fields[1:].take(fields) - 1

    def _fields_of(self, tag: int, among: Mask) -> Ints:
        fields = self._fields_with(b"%d=" % tag)
        wanted: Ints = fields[np.append(among, False)[self._owner[fields]]] if len(fields) else fields
        return wanted

    def _values(self, tag: int, fields: Ints) -> pa.Array:
        """The values, in the block's own memory, each after a null that stands for the text before it."""
        edges = np.zeros(2 * len(fields) + 1, np.int64)
        edges[1::2], edges[2::2] = self._spans(tag, fields)
        buffers = np.full(len(fields) // 4 + 1, 0b10101010, np.uint8), edges, self._text
        return pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, [*map(pa.py_buffer, buffers)])

    def _locate(self, text: bytes) -> None:
        self._text = text
        self._bytes = np.frombuffer(text, np.uint8)
        self._fields = np.flatnonzero(self._bytes == ord(_SOH))
        self._fields += 1
        # The first bytes of each field as one number, so that finding a tag is one comparison.
        self._heads = np.ndarray((len(text) - 3,), "<u4", text, strides=(1,))[self._fields]
        self._first_bytes = self._heads.astype(np.uint8)
        self._by_first_digit: dict[bytes, tuple[Ints, Ints]] = {}

        starts = np.flatnonzero(self._bytes[len(_BEGIN) - 1 :] == _BEGIN[-1])
        starts = starts[self._spells(starts, _BEGIN)]
        seconds = np.searchsorted(self._fields, starts, side="right")
        second_fields = np.append(self._fields, len(text) - len(_PADDING))[seconds]
        genuine = self._spells(second_fields, b"9=") & (second_fields - starts <= len(b"8=FIX.5.0SP2|"))
        delimited = genuine.copy()
        for message in np.flatnonzero(~delimited):
            genuine[message] = HEADER.match(text, starts[message]) is not None
        self._starts, self._delimited = starts[genuine], delimited[genuine]

        checksums = self._fields_with(_TRAILER[1:])
        trailers = np.append(self._fields[checksums] - 1, len(text))
        trailer = trailers[nearest := np.searchsorted(trailers, self._starts)]
        # The numbers of each message's second field and of its tag 10.
        self._field_ranges = np.column_stack([seconds[genuine], np.append(checksums, 0)[nearest]])
        following = np.append(self._starts, len(text))[1:]
        self._closed = trailer < following
        self._ends = np.minimum(trailer, following)

    def _data_with_delimiters(self) -> Iterator[slice]:
        if not len(self._starts):
            return
        fields = np.concatenate([self._fields_with(b"%d=" % tag) for tag in _LENGTH_TAGS])
        places = self._fields[fields]
        for place, message in zip(places.tolist(), np.searchsorted(self._starts, places) - 1, strict=True):
            if field := _DATA_FIELD.match(self._text, place):
                start, stop = field.end(), field.end() + int(field[1])
                if self._text.startswith(_SOH, stop) and self._text.find(_SOH, start) < stop:
                    end = self._declared_end(message)
                    # Data that was masked is shorter than its length says, and must not swallow the next message.
                    if stop <= (end if self._text.startswith(_TRAILER, end) else self._ends[message]):
                        yield slice(start, stop)

    def _quoted_messages(self) -> Iterator[slice]:
        for message in np.flatnonzero(~self._closed[:-1]):
            quote, end = int(self._starts[message + 1]), self._declared_end(message)
            if _follows_a_quoting_field(self._text, quote) and quote < end and self._text.startswith(_TRAILER, end):
                yield slice(quote, min(self._text.find(_SOH, self._ends[message + 1] + 1) % len(self._text), end))

    def _blank(self, stretches: list[slice]) -> None:
        if stretches:
            data, done = self._bytes.copy(), 0
            for stretch in sorted(stretches, key=lambda stretch: stretch.start):
                data[max(stretch.start, done) : stretch.stop] = ord(" ")
                done = max(done, stretch.stop)
            self._locate(data.tobytes())

    def _declared_end(self, message: np.intp) -> int:
        """Where BodyLength puts the delimiter before tag 10."""
        header = HEADER.match(self._text, self._starts[message])
        return header.end() + int(header[1]) if header else -1

    def _fields_with(self, prefix: bytes) -> Ints:
        head, rest = prefix[:4], prefix[4:]
        if head[:1] not in self._by_first_digit:
            alike = np.flatnonzero(self._first_bytes == head[0])
            self._by_first_digit[head[:1]] = alike, self._heads[alike]
        fields, heads = self._by_first_digit[head[:1]]
        fields = fields[np.flatnonzero(heads & (256 ** len(head) - 1) == int.from_bytes(head, "little"))]
        return fields[self._spells(self._fields[fields] + len(head), rest)] if rest else fields

    def _spells(self, positions: Ints, word: bytes) -> Mask:
        matches = np.ones(len(positions), bool)
        for step, byte in enumerate(word):
            matches &= self._bytes[positions + step] == byte
        return matches


def _as_text(values: pa.Array) -> pa.Array:
    """FIX names no encoding, so bytes that are not UTF-8 are spelled out."""
    try:
        return values.cast(TEXT)
    except pa.ArrowInvalid:
        return pa.array([value and value.decode("utf-8", "backslashreplace") for value in values.to_pylist()], TEXT)
