"""The vectorised building blocks against plain Python, on seeded input."""

import hashlib
import multiprocessing
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from replay_assets.analysis.worth import with_notional
from replay_assets.columns import digests, parallel, text_index
from replay_assets.columns.amounts import plain
from replay_assets.columns.arrays import TEXT, compacted, join_text, spread, to_series
from replay_assets.columns.content import slice_digests
from replay_assets.columns.dictionaries import joined, same_labels
from replay_assets.columns.growing import GrowingColumn
from replay_assets.columns.rows import roots, rows_of
from replay_assets.columns.text_index import TextIndex, possibly_alike, possibly_among, possibly_repeated
from replay_assets.evidence.pairing.keys import numbered
from replay_assets.model.money import Valuation, total
from replay_assets.model.table import texts


@pytest.mark.parametrize("seed", range(20))
def test_text_index_codes_each_text_by_its_first_row(seed, monkeypatch):
    monkeypatch.setattr(parallel, "SLICE_ROWS", 37)
    monkeypatch.setattr(text_index, "SLICE_ROWS", 2)
    rng = random.Random(seed)
    # A long shared ending gives many texts the same hash.
    ending = rng.choice(["", "é", "x" * 40])

    def texts():
        words = (
            "".join(rng.choices("ab\0한", k=rng.choice([0, 1, 3, 7, 8, 9, 33]))) for _ in range(rng.randrange(400))
        )
        return [None if rng.random() < 0.1 else word + ending for word in words]

    held, needles = texts(), texts()
    index = TextIndex(pa.array(held, TEXT))
    code_of = {text: held.index(text) for text in held if text is not None}
    assert index.codes.tolist() == [code_of.get(text, -1) for text in held]
    assert index.find(pa.array(needles + held, TEXT)).tolist() == [code_of.get(text, -1) for text in needles + held]
    among = possibly_among(pa.array(held, TEXT), pa.array(needles, TEXT)).tolist()
    assert set(among) >= {row for row, text in enumerate(held) if text is not None and text in needles}
    repeated = possibly_repeated(pa.array(held, TEXT)).tolist()
    assert set(repeated) >= {row for row, text in enumerate(held) if text is not None and held.count(text) > 1}
    assert None not in [held[row] for row in repeated]


@pytest.mark.parametrize("digits", [2, 6, 9, 18, 36])
def test_money_is_exact_at_any_size(digits):
    rng = random.Random(digits)

    def amounts():
        written = (f"{rng.randrange(-(10**digits), 10**digits)}e-{rng.randrange(digits // 2 + 1)}" for _ in range(200))
        return [plain(Decimal(number)) for number in written]

    qty, price = amounts(), amounts()
    products = [Fraction(a) * Fraction(b) for a, b in zip(qty, price, strict=True)]
    orders = pd.DataFrame({"symbol": "A", "qty": qty, "price": price}, dtype="category")
    values = with_notional(orders, "price", Valuation())["notional"]
    assert list(map(Fraction, values)) == products
    assert Fraction(total(values)) == sum(products)


@pytest.mark.parametrize(
    ("number", "text"), [("1E+3", "1000"), ("1.500", "1.5"), ("-0.0", "0"), ("1E-9", "0.000000001"), ("-20", "-20")]
)
def test_plain_numbers(number, text):
    assert plain(Decimal(number)) == text


@pytest.mark.parametrize("algorithm", sorted(hashlib.algorithms_guaranteed))
def test_digests_match_hashlib(algorithm):
    texts = ["", "a|1\n\0ÿ", "한글" * 30_000, *map(str, range(20_000))]
    states = [hashlib.new(algorithm, text.encode()) for text in texts]
    expected = ["é" + (state.hexdigest() if state.digest_size else state.hexdigest(8))[:15] for state in states]
    column = pa.array(["left out", *texts], TEXT)[1:]
    assert digests.as_hex(digests.digests_of(column, algorithm, 15), 15, "é").to_pylist() == expected
    assert digests.hex_digests(column[:0], algorithm, 15).to_pylist() == []


def test_a_forked_process_can_hash_after_its_parent_has():
    arguments = (pa.array(map(str, range(100_000)), TEXT), "sha256", 16)
    expected = digests.hex_digests(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(digests.hex_digests, arguments).get(timeout=60) == expected


@pytest.mark.parametrize("seed", range(10))
def test_labels_keep_their_values_when_joined_and_cut(seed):
    rng = random.Random(seed)
    parts = [[rng.choice([None, str(rng.randrange(400))]) for _ in range(rng.randrange(300))] for _ in range(4)]
    whole = joined([pa.array(part, TEXT).dictionary_encode() for part in parts])
    cells, start = [cell for part in parts for cell in part], rng.randrange(len(whole))
    cut = compacted(whole[start:])
    assert texts(to_series(cut)) == cells[start:]
    assert sorted(cut.dictionary.to_pylist()) == sorted(set(cells[start:]) - {None})


def some_labels(rng, count):
    cells = rng.choices([None, "", "a", "b", "한"], k=count)
    return cells, pa.array(cells, TEXT).dictionary_encode()


@pytest.mark.parametrize("count", [0, 5, 2000])
def test_labels_are_joined_and_compared_as_their_texts(count):
    rng = random.Random(count)
    cells, columns = zip(*(some_labels(rng, count) for _ in range(3)), strict=True)
    expected = ["|".join(cell or "" for cell in row) for row in zip(*cells, strict=True)]
    assert join_text(*columns, separator="|").to_pylist() == expected
    framed = join_text("<", "<", columns[0], "-", columns[1].cast(TEXT), ">", ">")
    assert framed.to_pylist() == [f"<<{one or ''}-{other or ''}>>" for one, other, _ in zip(*cells, strict=True)]
    rows = [rng.randrange(-1, count) for _ in range(count)]
    same = same_labels(to_series(columns[0]), to_series(columns[1]), np.array(rows, np.int32))
    assert same.tolist() == [cell == [*cells[1], None][row] for cell, row in zip(cells[0], rows, strict=True)]


@pytest.mark.parametrize("seed", range(20))
def test_labels_that_mostly_agree_are_compared_as_their_texts(seed, monkeypatch):
    monkeypatch.setattr(parallel, "SLICE_ROWS", 37)
    rng = random.Random(seed)
    names = [None, *map(str, range(rng.choice([0, 3, 125, 5000])))]
    ours = rng.choices(names, k=900)
    theirs = [rng.choice([*names, "other"]) if rng.random() < 0.1 else cell for cell in ours]
    same = same_labels(*(to_series(pa.array(cells, TEXT).dictionary_encode()) for cells in (ours, theirs)))
    assert same.tolist() == [one == other for one, other in zip(ours, theirs, strict=True)]


def test_repeats_are_found_in_a_slice_of_digests():
    digests = pa.array([b"aaa", b"bbb", None, b"aaa", b"ccc", None, b"bbb"], pa.binary(3))[1:]
    assert possibly_repeated(digests).tolist() == [0, 5]


def test_texts_are_spread_over_the_flagged_rows():
    column = pa.array(["left out", "a", "", "한"], TEXT)[1:]
    assert spread(column, np.array([0, 1, 1, 0, 1], bool)).to_pylist() == [None, "a", "", None, "한"]


@pytest.mark.parametrize(
    "columns",
    [
        [pa.array(cells, TEXT) for cells in (["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", None], [None, None])],
        [pa.array(cells, pa.dictionary(pa.int8(), TEXT)) for cells in (["a", "b"], ["b", "a"], ["a", None])],
        [pa.array(cells, pa.int64()) for cells in ([0, 1], [None, 1], [1, 0], [None, None])],
        [pa.array(cells, pa.bool_()) for cells in ([True, False], [True, None], [False, True])],
    ],
    ids=["texts", "labels", "integers", "flags"],
)
def test_a_slice_digest_changes_with_its_rows_alone(columns):
    alone = [slice_digests([column], [slice(0, 2)])[0] for column in columns]
    assert len(set(alone)) == len(columns)
    assert [slice_digests([joined([column, *columns])], [slice(0, 2)])[0] for column in columns] == alone


@pytest.mark.parametrize("seed", range(20))
def test_roots_follow_parents_and_mark_cycles(seed):
    rng = random.Random(seed)
    count = rng.randrange(1, 70)
    parents = [rng.choice([-1, row - 1, row - 1, row - 1, rng.randrange(count)]) for row in range(count)]

    def top(row):
        for _ in range(count):
            if parents[row] < 0:
                return row
            row = parents[row]
        return -1

    assert roots(np.array(parents)).tolist() == [top(row) for row in range(count)]


def test_rows_of_with_gaps_and_extremes():
    ascending = np.array([-(10**18) + 1, 5, 6, 9, 10**18 - 1])
    assert rows_of(np.array([5, 7, 10**18 - 1, -(10**18) + 1, 0]), ascending).tolist() == [1, -1, 4, 0, -1]


@pytest.mark.parametrize("seed", range(10))
def test_rows_are_numbered_and_found_alike_whatever_their_range(seed):
    rng = random.Random(seed)
    choices = [[rng.randrange(-size, size) for _ in range(3)] for size in rng.choices([1, 100, 2**62], k=60)]
    rows = rng.choices([tuple(map(rng.choice, choices)) for _ in range(300)], k=300)
    columns, firsts = np.array(rows).T, list(dict.fromkeys(rows))
    assert numbered(*columns).tolist() == list(map(firsts.index, rows))
    frame = pd.DataFrame({"a": columns[0], "b": pd.Categorical(columns[1]), "c": pd.array(list(map(str, rows)), "str")})
    assert set(possibly_alike(frame).tolist()) >= {at for at, row in enumerate(rows) if rows.count(row) > 1}


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", [TEXT, pa.int32(), pa.timestamp("ns"), pa.bool_(), pa.dictionary(pa.int8(), TEXT)])
def test_a_growing_column_has_its_pieces_in_their_places_and_nulls_between(kind, seed):
    rng = random.Random(seed)
    column, expected = GrowingColumn(kind, expected_pieces=rng.choice([1, 50])), []
    for _ in range(rng.choice([0, 1, 2, 12])):
        numbers = pa.array([rng.choice([None, rng.randrange(99)]) for _ in range(rng.randrange(3, 40))], pa.int64())
        whole = numbers.cast(TEXT).dictionary_encode() if pa.types.is_dictionary(kind) else numbers
        piece = whole.cast(kind)[rng.randrange(4) :]
        expected += [None] * rng.choice([0, 0, 5])
        column.put(piece, at=len(expected))
        expected += piece.to_pylist()
    expected += [None] * rng.choice([1, 9])
    made = column.whole(len(expected))
    made.validate(full=True)
    assert made.to_pylist() == expected


def test_a_column_of_one_piece_is_not_copied():
    column, piece = GrowingColumn(TEXT), pa.array(["a", None], TEXT)
    column.put(piece, at=0)
    assert column.whole(2) is piece
