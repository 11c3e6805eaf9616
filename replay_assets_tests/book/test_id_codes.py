"""Codes that are kept between runs are those that a first run would find."""

import random

import pyarrow as pa
import pytest

from replay_assets.book import id_codes
from replay_assets.columns import parallel
from replay_assets.columns.arrays import TEXT
from replay_assets_tests.book.ledger import Shelf


@pytest.fixture(autouse=True)
def stored_in_small_slices(monkeypatch):
    monkeypatch.setattr(id_codes, "STORED_FROM_MESSAGES", 0)
    monkeypatch.setattr(parallel, "SLICE_ROWS", 16)


@pytest.mark.parametrize("seed", range(30))
def test_a_code_is_the_first_row_with_the_id_however_the_logs_change(seed):
    rng, own_shelf, shelf = random.Random(seed), Shelf(), Shelf()

    def some_ids(count):
        return [None if rng.random() < 0.1 else f"A{rng.randrange(600)}" for _ in range(count)]

    def changed(ids):
        row = rng.randrange(len(ids) + 1)
        grown = ids + some_ids(rng.choice([1, 3, 40]))
        return rng.choice([ids, grown, grown, ids[: -rng.randrange(1, 20)], ids[:row] + some_ids(1) + ids[row + 1 :]])

    sent, asked = some_ids(rng.choice([32, 400])), some_ids(300)
    for _ in range(12):
        sent, asked = changed(sent), changed(asked)
        first_row = {clordid: row for row, clordid in reversed(list(enumerate(sent))) if clordid}
        column = pa.array(sent, TEXT)
        own = id_codes.IdCodes(column, own_shelf).of_column("sent", column)
        found = id_codes.IdCodes(column, shelf).of_column("asked", pa.array(asked, TEXT))
        assert own.tolist() == [first_row.get(clordid, -1) for clordid in sent]
        assert found.tolist() == [first_row.get(clordid, -1) for clordid in asked]


def test_after_an_append_only_new_and_unanswered_ids_are_looked_for(monkeypatch):
    shelf, sent, looked_for = Shelf(), [f"A{row}" for row in range(64)], []
    asked = ["early", *sent[1:]]
    id_codes.IdCodes(pa.array(sent, TEXT), shelf).of_column("asked", pa.array(asked, TEXT))
    codes = id_codes.IdCodes(pa.array([*sent, "early"], TEXT), shelf)
    find = codes.find
    monkeypatch.setattr(codes, "find", lambda ids: looked_for.extend(ids.to_pylist()) or find(ids))
    assert codes.of_column("asked", pa.array([*asked, "A0"], TEXT)).tolist() == [64, *range(1, 64), 0]
    assert looked_for == ["early", "A0"]
