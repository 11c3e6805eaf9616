"""A JSON Lines file as blocks of records.

Arrow parses, and needs to be told each key's type. It is given those of the block's first lines and of earlier
blocks. If it meets anything else, a scan finds every key with the forms of its values, and Arrow is given those that
we read. Only a block that is not all valid JSON goes line by line.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from replay_assets.columns.amounts import DECIMAL
from replay_assets.columns.arrays import NO_TEXT, TEXT, to_mask
from replay_assets.evidence.layout import MAX_LINE_BYTES
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text import values
from replay_assets.evidence.text.blocks import Block, Place, read_blocks
from replay_assets.evidence.text.fields import Columns, Names, Records
from replay_assets.evidence.text.json_objects import is_torn, line_by_line
from replay_assets.model.id_rule import normal_name

# Keys as written between their quotes, each with the form of a value that it has. They are in the order in which
# they were met, since the parser finds a key sooner where it expects it.
Shape: TypeAlias = dict[tuple[bytes, str], None]

_CHARACTERS = rb'(?:[^"\\\n]|\\.)*'
_NUMBER = rb"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
_CONSTANT = rb"NaN|-?Infinity"
_END = rb"\s*[,}]"
_FORMS = {
    "text": b'"' + _CHARACTERS + b'"',
    "null": rb"null",
    "whole": rb"-?\d{1,15}" + _END,
    "long": rb"[1-8]\d{15,18}" + _END,
    "fraction": rb"-?\d{1,15}\.\d{1,18}" + _END,
    "flag": rb"true|false",
    "nested": rb"[\[{]",
    "constant": _CONSTANT,
    "other": rb"",
}
_PAIR = re.compile(
    rb'"(%b)"\s*(?::\s*(?:%b))?' % (_CHARACTERS, b"|".join(b"(?P<%b>%b)" % (n.encode(), f) for n, f in _FORMS.items()))
)
_SAMPLED_BYTES = 4 << 10
_MOST_KEYS = 100
# The parser's buffers grow with this, and larger ones are mapped and faulted in anew for each block.
_PARSED_BYTES = MAX_LINE_BYTES + 1
# Marks a value that we put in quotes.
_BARE = "\x01"
# Arrow's decimal parser wraps around on overflow, which all but always lands above this.
_TRUSTED_DECIMALS = Decimal(10**15)


class JsonLines:
    def __init__(self, file: EvidenceFile, names: Names) -> None:
        self._file, self._names = file, names
        self._learned: Shape = {}

    def blocks(self, place: Place) -> Iterator[tuple[Block, Place | None]]:
        return read_blocks(self._file, place)

    def parse(self, block: Block) -> Records:
        last = block.line_count - 1
        if block.is_unterminated and is_torn(block.line(last)):
            records = self.parse(block.part(0, last))
            return replace(records, torn_lines=[*records.torn_lines, block.first_line + last])
        sample = _shape_of(block.data[:_SAMPLED_BYTES].to_pybytes().split(b"\n")[:-1])
        expected = sample | self._learned if len(sample | self._learned) <= _MOST_KEYS else {}
        if all(form != "nested" for _, form in expected):
            with suppress(pa.ArrowException):
                return self._read(block, expected, is_guess=True)
        with suppress(pa.ArrowException):
            lines = block.lines()
            others = lines.filter(pc.invert(pc.match_substring_regex(lines, _having_only(expected))))
            shape = expected | _shape_of(others.to_pylist())
            self._learned = shape if len(shape) <= _MOST_KEYS else expected
            return self._read(block, shape, is_guess=False)
        return line_by_line(block, self._names)

    def _read(self, block: Block, shape: Shape, *, is_guess: bool) -> Records:
        """A guess is proved by the parser, which then knows every key and fails at any other."""
        forms: dict[str, set[str]] = {}
        for key, form in shape:
            forms.setdefault(_key_text(key), set()).update({form} - {"null"})
        paths = {path: name for path, name in self._paths(forms) if not self._is_the_firms(name, forms[path[-1]])}
        types = {path: _type(forms[path[-1]], self._names.fields[name].is_numeric) for path, name in paths.items()}
        unclear = {path[-1] for path, kind in types.items() if kind is None}
        data = _quoted(block, {key for key, form in shape if form == "constant" or _key_text(key) in unclear})
        unclear |= {key for key, found in forms.items() if "constant" in found}
        if is_guess:
            types = {(key,): _type(found, True) for key, found in forms.items()} | types
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=_PARSED_BYTES),
            pyarrow.json.ParseOptions(
                pa.schema(_members({path: TEXT if path[-1] in unclear else kind for path, kind in types.items()})),
                unexpected_field_behavior="error" if is_guess else "ignore",
            ),
        )
        lines = np.arange(block.line_count)
        if table.num_rows != block.line_count:
            lines = lines[to_mask(pc.match_substring(block.lines(), "{"))]
        if table.num_rows != len(lines):
            raise pa.ArrowInvalid("not one object on each line")
        cells: Columns = {}
        written = {key: key for key in [*map(".".join, paths), *list(forms)[:_MOST_KEYS]]}
        for path, name in paths.items():
            column = table[path[0]].combine_chunks()
            column = pc.struct_field(column, list(path[1:])) if path[1:] else column
            column = _unquoted(column) if path[-1] in unclear else _trusted(column)
            if column.null_count == len(column) and forms[path[-1]] and "constant" not in forms[path[-1]]:
                # The key has values, but in another object.
                written[".".join(path)] = f"*.{path[-1]}"
            else:
                cells[name] = _either(cells[name], column) if name in cells else column
        return Records(cells, pa.array(lines + block.first_line), list(written.values()))

    def _paths(self, keys: Iterable[str]) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each way in which a field may be written with these keys."""
        spellings: dict[str, list[str]] = {}
        for key in keys:
            spellings.setdefault(normal_name(key), []).append(key)
            if name := self._names.ours(key):
                yield (key,), name
        for steps in self._names.paths():
            paths: list[tuple[str, ...]] = [()]
            for step in steps:
                paths = [(*path, key) for path in paths for key in spellings.get(step, ())]
            yield from ((path, str(self._names.ours(".".join(steps)))) for path in paths)

    def _is_the_firms(self, name: str, forms: set[str]) -> bool:
        return forms == {"nested"} and self._names.fields[name].is_extra


def _shape_of(lines: Iterable[bytes]) -> Shape:
    pairs = (pair for line in lines for pair in _PAIR.finditer(line))
    return dict.fromkeys((pair[1], pair.lastgroup) for pair in pairs if pair.lastgroup)


def _key_text(key: bytes) -> str:
    try:
        return str(json.loads(b'"%b"' % key)).encode().decode()
    except ValueError:
        raise pa.ArrowInvalid("a key is not text") from None


def _having_only(shape: Shape) -> bytes:
    """A pattern for the lines in which each string is either no key, or a key with a value as in the shape."""
    pairs = [rb'"%b"\s*:\s*(?:%b)' % (re.escape(key), _FORMS[form]) for key, form in shape if form != "other"]
    return rb'^[^"]*(?:(?:%b)[^"]*)*$' % b"|".join([*pairs, _FORMS["text"] + rb"\s*[,\]]"])


def _type(forms: set[str], is_numeric: bool) -> pa.DataType | None:
    """None where no type keeps all values as written: as a decimal, the text "005930" would lose its zeros."""
    if forms <= {"text"} and (forms or not is_numeric):
        return TEXT
    if forms <= {"whole", "long"}:
        return pa.int64()
    if forms == {"flag"}:
        return pa.bool_()
    return DECIMAL if forms <= {"whole", "fraction"} and is_numeric else None


def _members(types: dict[tuple[str, ...], pa.DataType | None]) -> dict[str, pa.DataType]:
    members = {path[0]: kind or TEXT for path, kind in types.items() if len(path) == 1}
    for key in {path[0] for path in types if path[1:]}:
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == key and path[1:]}
        members[key] = pa.struct(_members(inner))
    return members


def _quoted(block: Block, keys: set[bytes]) -> pa.Buffer:
    """The block with these keys' bare values in quotes."""
    if not keys:
        return block.data
    pattern = rb'("(?:%b)"\s*:\s*)(%b|%b|true|false)' % (b"|".join(map(re.escape, keys)), _NUMBER, _CONSTANT)
    whole = pa.array([block.source[block.start : block.stop]], pa.large_binary())
    return pc.replace_substring_regex(whole, pattern, rb'\1"\\u0001\2"')[0].as_buffer()


def _unquoted(column: pa.Array) -> pa.Array:
    was_bare = pc.starts_with(column, _BARE)
    bare = values.plain_numbers(pc.utf8_ltrim(pc.if_else(was_bare, column, NO_TEXT), _BARE))
    return pc.if_else(was_bare, bare, column)


def _trusted(column: pa.Array) -> pa.Array:
    if column.type == DECIMAL and any(
        abs(end or 0) >= _TRUSTED_DECIMALS for end in pc.min_max(column).as_py().values()
    ):
        raise pa.ArrowInvalid("a decimal may have overflowed")
    return column


def _either(first: pa.Array, second: pa.Array) -> pa.Array:
    """One field under two spellings."""
    if pc.and_(first.is_valid(), second.is_valid()).true_count:
        raise pa.ArrowInvalid("a line has both")
    return pc.coalesce(values.text(first), values.text(second))
