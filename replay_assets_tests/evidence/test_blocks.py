"""Parsed blocks are stored, and JSON has one reader whatever its values' types."""

import gzip
import json
import random

import pytest

from replay_assets.evidence import pinning
from replay_assets.evidence.text import json_lines, parsing
from replay_assets.store.block_store import BlockStore
from replay_assets.store.storage import StateFolder
from replay_assets_tests.evidence.reading import READERS, read, rows, table
from replay_assets_tests.support import CASES

DATA = CASES / "fills/data"


@pytest.fixture
def reread(tmp_path, monkeypatch):
    """Reads a log with the store, checks the result against a read without it, and counts the parsed blocks."""
    monkeypatch.setattr(pinning, "PIECE_BYTES", 2000)
    monkeypatch.setattr(pinning, "STORED_FROM_BYTES", 0)
    parsed, convert = [], parsing.convert
    monkeypatch.setattr(parsing, "convert", lambda *arguments: parsed.append(1) or convert(*arguments))
    (state := StateFolder(tmp_path)).clear_scratch()

    def reread(name):
        fresh = read(tmp_path, name)
        parsed.clear()
        stored = read(tmp_path, name, (store := BlockStore(state)).shelf(name))
        store.close()
        frames = [getattr(reading, READERS[name][1]) for reading in (fresh, stored)]
        assert rows(frames[0], *frames[0]) == rows(frames[1], *frames[1])
        assert frames[0].dtypes.equals(frames[1].dtypes)
        assert fresh.notes == stored.notes
        return len(parsed)

    return reread


@pytest.mark.parametrize("name", ["sent.csv", "acks.jsonl"])
def test_an_append_parses_only_the_last_blocks(name, reread, tmp_path):
    whole, rng, size = (DATA / name).read_bytes(), random.Random(0), 10_000
    (tmp_path / name).write_bytes(whole[:size])
    assert [reread(name), reread(name)] == [5, 0]
    for _ in range(12):
        before, size = size, size + rng.randrange(1, 500)
        (tmp_path / name).write_bytes(whole[:size])
        assert reread(name) == 1 + (size - 1) // 2000 - (before - 1) // 2000
    assert len(list(tmp_path.rglob("*.arrow"))) == 2 + (size - 1) // 2000 - 4


def test_an_edit_or_another_policy_is_noticed(reread, tmp_path):
    whole = (DATA / "sent.csv").read_bytes()
    (path := tmp_path / "sent.csv").write_bytes(whole)
    blocks = reread("sent.csv")
    path.write_bytes(whole[:5000] + whole[5000:].replace(b"sell", b"SELL", 1))
    assert reread("sent.csv") == blocks
    (tmp_path / "policy.json").write_text(json.dumps({"values": {"sent.csv": {"side": {"sell": "S"}}}}))
    assert reread("sent.csv") == blocks


def test_a_zipped_file_is_stored_and_a_lost_block_costs_only_time(reread, tmp_path):
    (tmp_path / "acks.jsonl.1.gz").write_bytes(gzip.compress((DATA / "acks.jsonl").read_bytes()))
    blocks = reread("acks.jsonl")
    assert reread("acks.jsonl") == 0
    max(tmp_path.rglob("*.arrow")).write_bytes(b"ARROW1")
    assert reread("acks.jsonl") == blocks


def test_values_of_any_type_under_any_spelling_go_through_one_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(pinning, "PIECE_BYTES", 20_000)
    monkeypatch.delattr(json_lines, "line_by_line")
    prices = {"50": "50", "50.250": "50.25", '"7.10"': "7.1", "1e3": "1000", '""': None, "NaN": None, "null": None}
    prices |= {long: long for long in ("123456789012345678.123456789012345678", "0.10000000000000001")}
    symbols = {'"005930"': "005930", "5930": "5930", "1.50": "1.5", '"1.50"': "1.50", r'"\"a\": 1,"': '"a": 1,'}
    others = ["", ', "x": NaN', ', "x": {"limit_px": "?", "y": [1, "z"]}', r', "\ud55c": true', ', "x": ": 5"']
    for seed in range(20):
        rng = random.Random(seed)

        def mostly(choices, rng=rng):
            usual = rng.choice(list(choices))
            return [rng.choice(list(choices)) if rng.random() < 0.005 else usual for _ in range(400)]

        drawn = list(zip(*map(mostly, (prices, symbols, ["limit_px", " Limit_Px"], others)), strict=True))
        lines = (f'{{"offset": 1, "intent": "hold", "symbol": {s}, "{key}": {p}{x}}}\n' for p, s, key, x in drawn)
        (tmp_path / "signals.jsonl").write_text("".join(lines))
        expected = [(prices[price], symbols[symbol]) for price, symbol, *_ in drawn]
        assert rows(table(tmp_path, "signals.jsonl"), "limit_px", "symbol") == expected, seed
