"""Finding the lists of records in an export, and the shape that each has. The records stay undecoded."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.parsers import expat

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from replay_assets.columns.arrays import TEXT
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.layout import MAX_NESTING
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text.blocks import NOT_UTF8, read_bytes
from replay_assets.evidence.text.fields import shown
from replay_assets.evidence.venues.profile import Condition, Shape

MAX_RECORDS = 10_000_000
MAX_PAGES = 250_000

_VALUES = msgspec.json.Decoder(Raw)
_ITEMS = msgspec.json.Decoder(list[Raw])
_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_FIRST_MARK = re.compile(rb"\s*(.?)")
_ADD_A_PROFILE = "For another venue or layout, put a profile beside it as NAME.toml (see docs/venues.md)"


class _Node:
    """A JSON value that is decoded only as far as it is looked into."""

    def __init__(self, raw: Raw) -> None:
        self.raw, self.mark = raw, chr(memoryview(raw)[0])
        self._children: dict[str, _Node] = {}

    @cached_property
    def members(self) -> dict[str, Raw]:
        return _MEMBERS.decode(self.raw) if self.mark == "{" else {}

    @cached_property
    def items(self) -> list[Raw]:
        return _ITEMS.decode(self.raw) if self.mark == "[" else list(self.members.values())

    def at(self, path: str) -> "_Node | None":
        key, _, rest = path.partition(".")
        if key not in self.members:
            return None
        child = self._children.setdefault(key, _Node(self.members[key]))
        return child.at(rest) if rest else child

    def text(self, path: str) -> str:
        found = self.at(path)
        if found is None or found.mark in "[{n":
            return ""
        return (msgspec.json.decode(found.raw, type=str) if found.mark == '"' else bytes(found.raw).decode()).strip()

    def meets(self, condition: Condition) -> bool:
        texts = ((pa.scalar(self.text(path), TEXT), pattern) for path, pattern in condition.items())
        return all(pc.match_substring_regex(text, pattern).as_py() for text, pattern in texts)

    def fits(self, shape: Shape) -> bool:
        return bool(shape.listing.has) and all(key in self.members for key in shape.listing.has)


@dataclass(frozen=True)
class Page:
    """One list of records, as one answer of the venue gave it."""

    path: Path
    shape: Shape
    records: Sequence[Raw]
    # The records' keys, where they are the members of an object.
    keys: Sequence[str] = ()
    # The page's own values that the records' fields refer to.
    context: dict[str, str] | None = None
    says_more: bool | None = None
    total: int | None = None
    first_record: int = 1


def read_pages(file: EvidenceFile, shapes: Sequence[Shape]) -> Iterator[Page]:
    data, first_record = read_bytes(file).removeprefix(codecs.BOM_UTF8), 1
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise EvidenceError(file.path, 1, NOT_UTF8)
    match _FIRST_MARK.findall(data[:4096])[0]:
        case b"<":
            data = _xml_as_json(file.path, data, {path for shape in shapes for path in shape.listing.records})
        case b"[" | b"{":
            pass
        case b"":
            raise EvidenceError(file.path, None, "the file is empty; export it again, or remove it")
        case _:
            raise EvidenceError(file.path, 1, "not JSON or XML; save the venue's answer as its API gives it")
    try:
        for page in _pages_among(file.path, _values_of(data), shapes):
            yield replace(page, first_record=first_record)
            first_record += len(page.records)
    except msgspec.DecodeError as error:
        place = re.search(r" \(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(place[1]) if place else len(data.rstrip())) + 1
        raise EvidenceError(file.path, line, f"not valid JSON: {str(error).split(' (byte')[0]}") from None
    except UnicodeDecodeError:
        raise EvidenceError(file.path, None, NOT_UTF8) from None
    except RecursionError:
        raise EvidenceError(file.path, None, f"nested deeper than the limit of {MAX_NESTING} levels") from None


def _values_of(data: bytes) -> list[Raw]:
    """The items of a file that is one array, which spares a pass over it; or else the values one after another."""
    try:
        return _ITEMS.decode(data)
    except msgspec.DecodeError:
        return _VALUES.decode_lines(data)


def _pages_among(path: Path, values: list[Raw], shapes: Sequence[Shape], depth: int = 0) -> Iterator[Page]:
    """The values of a file or of an array are all records, or else each is a page or an array of either."""
    if depth > MAX_NESTING:
        raise RecursionError
    for number, raw in enumerate(values):
        node = _Node(raw)
        if node.mark == "[":
            yield from _pages_among(path, node.items, shapes, depth + 1)
        elif shape := next(filter(node.fits, shapes), None):
            yield Page(path, shape, values[number:])
            return
        elif pages := list(_pages_of(path, node, shapes)):
            yield from pages
        else:
            raise EvidenceError(path, None, f"fits no venue profile: found {_described(node)}. {_ADD_A_PROFILE}")


def _pages_of(path: Path, page: _Node, shapes: Sequence[Shape]) -> Iterator[Page]:
    taken: set[str] = set()
    for shape in shapes:
        for place in shape.listing.records:
            found = page.at(place)
            if found is None or found.mark not in "[{" or place in taken:
                continue
            records, keys = ([found.raw], []) if found.fits(shape) else (found.items, list(found.members))
            if records and not _Node(records[0]).fits(shape):
                continue
            if not page.meets(shape.profile.success):
                said = ", ".join(f"{key} is {shown(page.text(key))}" for key in shape.profile.success)
                raise EvidenceError(path, None, f"the venue answered with an error ({said}); export it again")
            # An empty list may be the last page of any shape that has its records there.
            taken |= {place} if records else set()
            listing = shape.listing
            totals = (int(total) for total in map(page.text, listing.total) if re.fullmatch("[0-9]{1,18}", total))
            context = {path: page.text(path[1:]) for path in shape.paths if path.startswith("/")}
            says_more = page.meets(listing.more) if listing.more else None
            yield Page(path, shape, records, keys, context, says_more, next(totals, None))


def _described(node: _Node, depth: int = 0) -> str:
    """Keys only, since a file that was put here by mistake may hold a secret."""
    if node.mark == "[":
        return f"a list of {_described(_Node(node.items[0]), depth + 1)}" if node.items and depth < 4 else "a list"
    if node.mark != "{":
        return "a single value"
    described = f"an object with the keys {', '.join(map(shown, list(node.members)[:40])) or 'none'}"
    largest = max(node.members, key=lambda key: len(node.members[key]), default="")
    if largest and depth < 4 and (inner := _Node(node.members[largest])).mark in "[{":
        return f"{described}, where {shown(largest)} is {_described(inner, depth + 1)}"
    return described


def _xml_as_json(path: Path, data: bytes, wanted: set[str]) -> bytes:
    """An object that lists, under each element's name, the attributes of the elements that may be records."""
    elements: dict[str, list[Raw]] = {}

    def keep(name: str, attributes: dict[str, str]) -> None:
        if name in wanted:
            elements.setdefault(name, []).append(Raw(msgspec.json.encode(attributes)))
        elif len(elements) < 40:
            elements.setdefault(name, [])

    def refuse_doctype(*_: Any) -> None:
        # Entities can only be declared in a DOCTYPE, so none is ever expanded or fetched.
        raise EvidenceError(path, parser.CurrentLineNumber, "XML with a DOCTYPE is not read; no venue exports one")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.StartDoctypeDeclHandler = keep, refuse_doctype
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise EvidenceError(path, error.lineno, f"not valid XML: {expat.ErrorString(error.code)}") from None
    except (LookupError, ValueError):
        raise EvidenceError(path, 1, NOT_UTF8) from None
    return msgspec.json.encode(elements)
