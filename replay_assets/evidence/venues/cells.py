"""The values at a profile's paths, a column at a time, as text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from functools import cache, reduce
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw
from msgspec.structs import astuple

from replay_assets.columns.arrays import NO_TEXT, TEXT, Ints, literal, per_distinct
from replay_assets.evidence.text import values
from replay_assets.evidence.text.blocks import NOT_UTF8
from replay_assets.evidence.text.json_text import scalar_text
from replay_assets.evidence.venues.profile import OWN_KEY, Condition, Shape, Source

# Decoded records are turned into columns while they are still in the processor's cache.
_BATCH = 2048
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_ARROW_TYPES = {int: pa.int64(), bool: pa.bool_()}


class BadRecordError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause


class Cells:
    """`outer` gives the paths that lie outside the records."""

    def __init__(self, shape: Shape, records: Sequence[Raw], outer: Callable[[str], pa.Array]) -> None:
        self.count, self._shape = len(records), shape
        self._inner_lists: list[Any] = []
        inside = shape.nested and shape.nested.listing.inside_orders
        outside = [path for path in shape.paths if path.startswith("/") or path == OWN_KEY]
        pieces: dict[str, list[pa.Array]] = {path: [] for path in shape.paths if path not in (*outside, inside)}
        for start, members in _batches(shape, records):
            for path, column in pieces.items():
                column.append(_as_text(_at(path, members), path, start))
            self._inner_lists += _at(inside, members) if inside else ()
        written = {path: pa.chunked_array(column, TEXT).combine_chunks() for path, column in pieces.items()}
        written |= {path: outer(path) for path in outside}
        self._texts = {path: values.text(column) for path, column in written.items()}

    def inner_records(self) -> tuple[list[Raw], Ints]:
        """The fills that are listed inside these orders, and the row that each is in."""
        lists = [found if isinstance(found, list) else [] for found in self._inner_lists]
        records = [Raw(_ENCODER.encode(item)) for items in lists for item in items]
        return records, np.repeat(np.arange(self.count), list(map(len, lists)))

    def text(self, path: str) -> pa.Array:
        return self._texts[path]

    def field(self, name: str) -> pa.Array:
        found, *others = self._shape.fields[name]
        column = self._given_by(found)
        for source in others:
            if column.null_count:
                column = pc.coalesce(column, self._given_by(source))
        return column

    def _given_by(self, source: Source) -> pa.Array:
        if source.value is not None:
            found = literal(source.value)
        else:
            first, *others = map(self.text, source.joined_paths)
            found = pc.binary_join_element_wise(first, *others, literal(" ")) if others else first
        if source.pattern:
            found = per_distinct(found.dictionary_encode(), lambda distinct: _rewritten(distinct, source))
        if source.when:
            found = pc.if_else(self._meet(source.when), found, NO_TEXT)
        if source.unless:
            found = pc.if_else(self._meet(source.unless), NO_TEXT, found)
        return pa.repeat(found, self.count) if isinstance(found, pa.Scalar) else found

    def _meet(self, condition: Condition) -> pa.Array:
        def matches(path: str, pattern: str) -> pa.Array:
            coded = self.text(path).dictionary_encode()
            found = pc.match_substring_regex(coded.dictionary, pattern).take(coded.indices)
            return found.fill_null(pc.match_substring_regex(literal(""), pattern))

        return reduce(pc.and_, (matches(path, pattern) for path, pattern in condition.items()))


@cache
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """It skips every key but these."""
    renamed = {f"field{number}": key for number, key in enumerate(keys)}
    fields: list[Any] = [(name, Any, None) for name in renamed]
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, rename=renamed, gc=False), float_hook=Decimal)


def _batches(shape: Shape, records: Sequence[Raw]) -> Iterator[tuple[int, dict[str, Sequence[Any]]]]:
    """Each batch's first row, and its records' values by key."""
    keys = tuple(dict.fromkeys(path.partition(".")[0] for path in shape.paths if not path.startswith("/")))
    decode = _decoder(keys).decode
    for start in range(0, len(records), _BATCH):
        decoded: list[Any] = []
        try:
            decoded.extend(map(decode, records[start : start + _BATCH]))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = NOT_UTF8 if "utf-8" in str(error).lower() else f"not a record like the first: {error}"
            raise BadRecordError(start + len(decoded), cause) from None
        except InvalidOperation:
            raise BadRecordError(start + len(decoded), "a number's exponent is out of range") from None
        yield start, dict(zip(keys, zip(*map(astuple, decoded), strict=True), strict=True))


def _at(path: str, members: Mapping[str, Sequence[Any]]) -> Sequence[Any]:
    key, *steps = path.split(".")
    return reduce(_step, steps, members[key])


def _step(found: Sequence[Any], key: str) -> Sequence[Any]:
    match key:
        case "*":
            return [next(filter(None, value.values()), None) if type(value) is dict else None for value in found]
        case "#":
            return [len(value) if type(value) is list else None for value in found]
    return [value.get(key) if type(value) is dict else None for value in found]


def _as_text(found: Sequence[Any], path: str, start: int) -> pa.Array:
    try:
        if kind := _ARROW_TYPES.get(type(found[0])):
            # Arrow would cut a fraction off, or take true for 1.
            if len(set(map(type, found))) == 1:
                return pa.array(found, kind).cast(TEXT)
        else:
            return pa.array(found, TEXT)
    except (pa.ArrowException, OverflowError):
        pass
    texts: list[str | None] = []
    try:
        texts.extend(map(scalar_text, found))
    except ValueError as error:
        raise BadRecordError(start + len(texts), f"{path} {error}") from None
    return pa.array(texts, TEXT)


def _rewritten(texts: pa.Array, source: Source) -> pa.Array:
    rewritten = pc.replace_substring_regex(texts, source.pattern, source.template)
    return pc.if_else(pc.match_substring_regex(texts, source.pattern), rewritten, NO_TEXT)
