"""IDs that are kept between runs are those that the rule gives."""

import random
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from replay_assets.analysis.ids import derive_ids
from replay_assets.columns import parallel
from replay_assets.model.evidence import SIGNALS, Signal
from replay_assets.model.id_rule import IdRule
from replay_assets.model.settings import Policy
from replay_assets.model.signal_ids import SignalIds
from replay_assets_tests.book.ledger import Shelf


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(parallel, "SLICE_ROWS", 2)


def some_signal(rng, offset):
    price = rng.choice([None, Decimal(rng.randrange(1, 50))])
    intent, symbol = rng.choice(["new", "new", "hold"]), rng.choice("XYZ")
    return Signal(offset=offset, intent=intent, symbol=symbol, side="buy", qty=Decimal(100), limit_px=price)


def id_by_the_rule(signal, rule):
    cells = (getattr(signal, name) for name in rule.fields)
    return None if signal.intent == "hold" else rule.id_of("" if cell is None else str(cell) for cell in cells)


@pytest.mark.parametrize("seed", range(10))
def test_ids_follow_the_rule_however_the_signals_and_the_rule_change(seed):
    rng, shelf = random.Random(seed), Shelf()
    signals = [some_signal(rng, offset) for offset in range(60)]
    for run in range(8):
        row, rule = rng.randrange(len(signals)), rng.choice([IdRule()] * 5 + [IdRule(hash="sha1", hex_len=9)])
        grown = signals + [some_signal(rng, len(signals) + more) for more in range(rng.choice([1, 20]))]
        signals = rng.choice([grown, signals[:-3], [*signals[:row], some_signal(rng, row), *signals[row + 1 :]]])
        ids = derive_ids(SIGNALS.frame(signals), replace(Policy(), id_rule=rule), shelf, key=str(run))
        assert ids.at(np.arange(len(signals))).to_pylist() == [id_by_the_rule(signal, rule) for signal in signals]
        assert ids.surplus == 0


def test_an_append_hashes_only_the_last_slice(monkeypatch):
    rng, shelf, hashed, at = random.Random(0), Shelf(), [], SignalIds.digests_at
    signals = [replace(some_signal(rng, offset), intent="new") for offset in range(50)]
    derive_ids(SIGNALS.frame(signals[:49]), Policy(), shelf, key="before")
    monkeypatch.setattr(SignalIds, "digests_at", lambda rule, rows: hashed.extend(rows.tolist()) or at(rule, rows))
    derive_ids(SIGNALS.frame(signals), Policy(), shelf, key="after")
    assert hashed == [48, 49]
