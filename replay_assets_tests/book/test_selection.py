"""Selecting the touched orders, and taking them in batches, changes nothing."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from replay_assets.book import batches, keeping
from replay_assets.orchestration.workspace import Workspace
from replay_assets.simulation import write_incident
from replay_assets_tests.book.ledger import as_rows
from replay_assets_tests.simulation.trials import random_scenario


def book_of(folder):
    with tempfile.TemporaryDirectory() as out, Workspace(folder, Path(out)) as workspace:
        return as_rows(workspace.value("book"))


@pytest.mark.parametrize("seed", range(12))
def test_loading_every_order_in_small_batches_gives_the_same_book(seed, tmp_path, monkeypatch):
    write_incident(tmp_path / "data", replace(random_scenario(seed), fill_percent=40))
    selected = book_of(tmp_path)
    monkeypatch.setattr(batches, "_GROUPS_PER_BATCH", 25)
    monkeypatch.setattr(keeping, "_ROWS_PER_FRAME", 7)
    monkeypatch.setattr(keeping, "touched_families", lambda *tables: np.ones(10_000, bool))
    assert book_of(tmp_path) == selected
