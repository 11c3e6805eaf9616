"""Pages of one shape as rows of `ORDERS` or `FILLS`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.amounts import DECIMAL, MAX_DIGITS, plain_decimals
from replay_assets.columns.arrays import NO_TEXT, TEXT, Ints, Mask, is_in, join_text, per_distinct, to_mask, where_valid
from replay_assets.columns.dictionaries import concatenate
from replay_assets.columns.parallel import map_slices
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.text import values
from replay_assets.evidence.text.fields import shown
from replay_assets.evidence.text.times import instants
from replay_assets.evidence.venues.cells import BadRecordError, Cells
from replay_assets.evidence.venues.pages import Page
from replay_assets.evidence.venues.profile import OWN_KEY, Shape
from replay_assets.evidence.venues.records import ENDED, MEANINGS, OPEN, REQUIRED, TABLES, Entry, Standing
from replay_assets.model.table import Kind

Columns = dict[str, pa.Array]

_WIDE = pa.decimal256(2 * MAX_DIGITS, MAX_DIGITS)
_QUANTITIES = ("qty", "cum_qty", "leaves_qty", "multiplier")


@dataclass(frozen=True, eq=False)
class Converted:
    shape: Shape
    # Beside the table's columns, `zoned` and `unzoned` say which kinds of time each record has.
    rows: pd.DataFrame


def convert_pages(pages: Mapping[int, Page], shape: Shape, timezone: str | None) -> Iterator[Converted]:
    """`pages` are by number. Small pages are read together, and a large one in slices."""
    listed, timezone = list(pages.values()), shape.profile.timezone or timezone
    records = list(chain.from_iterable(page.records for page in listed))
    sizes = np.array([len(page.records) for page in listed])
    on_page = np.repeat(np.arange(len(listed)), sizes)
    lines = (
        np.arange(len(records)) + (np.array([page.first_record for page in listed]) - sizes.cumsum() + sizes)[on_page]
    )
    files, numbers = pa.array([page.path.name for page in listed], TEXT).dictionary_encode(), np.array(list(pages))
    outside = {
        path: pa.array([(page.context or {}).get(path) for page in listed], TEXT).dictionary_encode().take(on_page)
        for path in shape.paths
        if path.startswith("/")
    }
    if OWN_KEY in shape.paths:
        keys = chain.from_iterable(page.keys or repeat(None, len(page.records)) for page in listed)
        outside[OWN_KEY] = pa.array(list(keys), TEXT)

    @contextmanager
    def placing(shape: Shape, rows: Ints) -> Iterator[Columns]:
        """Gives the columns that say where the rows are from, and says so of a bad one."""
        try:
            own = on_page[rows]
            yield {"file": files.take(own), "line": pa.array(lines[rows]), "page": pa.array(numbers[own])}
        except BadRecordError as error:
            row = rows[error.row]
            cause = f"record {lines[row]}, read as {shape.title}: {error.cause}"
            raise EvidenceError(listed[on_page[row]].path, None, cause) from None

    def convert_slice(part: slice) -> dict[Shape, Columns]:
        rows = np.arange(part.start, part.stop)
        with placing(shape, rows) as place:
            cells = Cells(shape, records[part], lambda path: outside[path][part])
            tables = {shape: place | _columns(cells, shape, timezone)}
        if nested := shape.nested:
            inner, within = cells.inner_records()
            with placing(nested, rows[within]) as place:
                fills = Cells(nested, inner, lambda path: cells.text(path[1:]).take(within))
                tables[nested] = place | _columns(fills, nested, timezone)
        return tables

    slices = list(map_slices(convert_slice, len(records)))
    for each, first in slices[0].items():
        joined = {name: concatenate([tables[each].pop(name) for tables in slices]) for name in list(first)}
        yield Converted(each, TABLES[each.kind].conform(joined))


def _columns(cells: Cells, shape: Shape, timezone: str | None) -> Columns:
    columns: Columns = {}
    zoned, unzoned, is_used = np.zeros(cells.count, bool), np.zeros(cells.count, bool), np.ones(cells.count, bool)
    # The kind goes first: a row that is no trade need not have a trade's fields.
    for name in sorted(shape.fields, key=lambda name: name != "kind"):
        written = cells.field(name)
        written = written if is_used.all() else pc.if_else(is_used, written, NO_TEXT)
        column = _converted(written, shape, name, timezone)
        if name == "kind":
            is_used = ~is_in(column, [Entry.IGNORED])
        if pa.types.is_struct(column.type):
            column, has_zone = column.field("time"), column.field("zoned")
            zoned |= to_mask(pc.equal(has_zone, 1))
            unzoned |= to_mask(pc.equal(has_zone, 0))
        columns[name] = column
    needs_all = is_used & ~is_in(columns["kind"], [Entry.BUST]) if "kind" in columns else is_used
    for name in REQUIRED[shape.kind]:
        if (lacking := to_mask(columns[name].is_null()) & needs_all).any():
            raise BadRecordError(int(lacking.argmax()), f"{shape.written_name(name)} has no value")
    columns |= {"zoned": pa.array(zoned), "unzoned": pa.array(unzoned)}
    return _completed(columns, shape, cells.count)


def _converted(written: pa.Array, shape: Shape, name: str, timezone: str | None) -> pa.Array:
    convert: values.Converter
    match TABLES[shape.kind].columns[name].kind:
        case Kind.TIME:
            convert = instants(timezone)
        case Kind.AMOUNT:
            convert = values.coded(values.quantity if name in _QUANTITIES else values.amount)
        case Kind.LABEL if name in MEANINGS:
            words = {word: meant for meant, listed in shape.listing.words.get(name, {}).items() for word in listed}
            convert = values.coded(values.choice(*MEANINGS[name], aliases=words))
        case Kind.LABEL:
            return written.dictionary_encode()
        case _:
            return written
    try:
        return convert(written)
    except values.BadValueError:
        row, cause = values.first_bad_row(written, convert)
        if name in MEANINGS:
            cause = f"is no word that the profile knows; add it under [{shape.kind}.words.{name}] (see docs/venues.md)"
        raise BadRecordError(row, f"{shape.written_name(name)} {shown(written[row].as_py())} {cause}") from None


def _completed(columns: Columns, shape: Shape, count: int) -> Columns:
    """What follows from a record's own fields."""
    absent = pa.nulls(count, TEXT).dictionary_encode()

    def get(name: str) -> pa.Array:
        return columns.get(name, absent)

    def key_of(order_ids: pa.Array) -> pa.Array:
        scope = (columns[name] for name in ("account", "symbol", "day") if name in columns)
        return pc.if_else(
            order_ids.is_valid(), join_text(shape.profile.name, *scope, order_ids, separator="\n"), NO_TEXT
        )

    columns["key"] = key_of(columns["order_id"])
    if "fee" in columns and "fee_currency" in columns:
        is_same = _are_equal(get("fee_currency"), get("currency"))
        columns["fee"] = _only(columns["fee"], is_same | to_mask(get("fee_currency").is_null()))
    if shape.kind == "fills":
        return columns | {"kind": _where(to_mask(get("kind").is_null()), Entry.FILL, get("kind"))}

    # A venue writes 0 for the limit of a market order, and for the quantity of one that is sized in money.
    qty, price, average, value = (
        _only(get(name), ~is_in(get(name), ["0"])) for name in ("qty", "price", "avg_price", "value")
    )
    cum_qty, state = columns["cum_qty"], columns["state"]
    has_filled, is_open = ~is_in(cum_qty, ["0"]), is_in(state, OPEN)
    quotient = _per_pair(_only(value, has_filled & to_mask(average.is_null())), cum_qty, pc.divide)
    leaves = _first(get("leaves_qty"), _per_pair(_only(qty, is_open), cum_qty, pc.subtract))
    if (overfilled := to_mask(per_distinct(leaves, lambda texts: pc.starts_with(texts, "-")))).any():
        cause = f"{shape.written_name('cum_qty')} is more than {shape.written_name('qty')}"
        raise BadRecordError(int(overfilled.argmax()), cause)
    is_complete = _are_equal(qty, cum_qty) & is_in(state, [Standing.CANCELLED, Standing.EXPIRED])
    if "replaces" in columns:
        columns["parent"] = key_of(columns["replaces"])
    return columns | {
        "qty": qty,
        "price": price,
        "avg_price": _first(_only(average, has_filled), quotient),
        "leaves_qty": _where(is_in(state, ENDED), "0", leaves),
        "state": _where(is_complete, Standing.FILLED, state),
        "starts_unfilled": pa.repeat(shape.listing.replacements_start_unfilled, count),
    }


def _only(coded: pa.Array, kept: Mask) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pc.if_else(kept, coded.indices, None), coded.dictionary, safe=False)


def _first(coded: pa.Array, other: pa.Array) -> pa.Array:
    """The dictionary may hold a text twice, until the slices are joined."""
    codes = pc.coalesce(coded.indices.cast(pa.int32()), pc.add(other.indices.cast(pa.int32()), len(coded.dictionary)))
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays([coded.dictionary, other.dictionary]), safe=False)


def _where(chosen: Mask, text: str, coded: pa.Array) -> pa.Array:
    texts = pa.DictionaryArray.from_arrays(where_valid(np.zeros(len(coded), np.int8), chosen), pa.array([text], TEXT))
    return _first(texts, coded)


def _are_equal(coded: pa.Array, other: pa.Array) -> Mask:
    return to_mask(pc.equal(pc.index_in(coded.dictionary, other.dictionary).take(coded.indices), other.indices))


def _per_pair(left: pa.Array, right: pa.Array, operation: Callable[[pa.Array, pa.Array], pa.Array]) -> pa.Array:
    """Arithmetic on two columns of amounts, once for each distinct pair. A quotient is rounded to 18 places."""
    width = max(len(right.dictionary), 1)
    pairs = pc.add(pc.multiply(left.indices.cast(pa.int64()), width), right.indices).dictionary_encode()
    lefts, rights = np.divmod(pairs.dictionary.to_numpy(), width)
    result = operation(left.dictionary.take(lefts).cast(_WIDE), right.dictionary.take(rights).cast(_WIDE))
    rounded = pc.round(result, MAX_DIGITS).cast(DECIMAL, safe=False)
    return pa.DictionaryArray.from_arrays(pairs.indices, plain_decimals(rounded))
