"""A re-run plays only the orders of which something new is known, and gives the book that a first run would."""

import random
import shutil
from dataclasses import replace

import pytest

from replay_assets.book import keeping
from replay_assets.orchestration.workspace import Workspace
from replay_assets.simulation import write_incident
from replay_assets_tests.book.ledger import as_rows
from replay_assets_tests.simulation.trials import random_scenario

HOUR = 3600

pytestmark = pytest.mark.usefixtures("reuse_even_in_a_small_book")


@pytest.fixture
def played(monkeypatch):
    """The offsets of the orders that were played."""
    offsets, review = [], keeping.Review.of

    def noted(order, setting):
        offsets.append(order.wishes[0].offset if order.wishes else None)
        return review(order, setting)

    monkeypatch.setattr(keeping.Review, "of", noted)
    return offsets


@pytest.fixture
def three_doubled(ledger):
    for run in "AB":
        for offset in range(3):
            ledger.send(offset, f"{run}{offset}", tif="day")
        ledger.crash()
    ledger.book()
    return ledger


def test_a_fill_redoes_its_order_alone(three_doubled, played):
    three_doubled.fill("A1", 30)
    three_doubled.book(reuses=True)
    assert played == [1]
    assert three_doubled.plan() == ["cancel A0 100", "cancel A1 70", "cancel A2 100", "replace B1 70"]


def test_a_recorded_step_redoes_its_order_alone(three_doubled, played):
    three_doubled.done("cancel")
    played.clear()
    three_doubled.book(reuses=True)
    assert played == [0]
    assert three_doubled.plan() == ["cancel A1 100", "cancel A2 100"]


def test_a_step_comes_back_once_its_entry_is_removed(three_doubled):
    three_doubled.done("cancel")
    three_doubled.book()
    three_doubled.journal.clear()
    assert three_doubled.plan() == ["cancel A0 100", "cancel A1 100", "cancel A2 100"]


def test_a_step_of_an_older_plan_counts_once_it_is_recorded(three_doubled):
    three_doubled.done("cancel")
    entry = three_doubled.journal.pop()
    three_doubled.wait(13 * HOUR)
    assert [step.clordid for step in three_doubled.steps() if step.offset == 0] == ["A0", "B0"]
    three_doubled.journal.append(entry)
    assert [step.clordid for step in three_doubled.steps() if step.offset == 0] == ["B0"]


def test_a_day_order_is_redone_once_it_may_have_ended(three_doubled, played):
    three_doubled.wait(7 * HOUR)
    three_doubled.book(reuses=True)
    assert played == []
    three_doubled.wait(6 * HOUR)
    assert {step.reason for step in three_doubled.steps()} == {"may_have_ended"}
    three_doubled.wait(-6 * HOUR)
    assert {step.reason for step in three_doubled.steps()} == {"duplicate_copy"}


def test_what_is_said_of_all_orders_redoes_them_all(three_doubled):
    three_doubled.say("mass_cancelled")
    assert three_doubled.plan() == []


@pytest.mark.parametrize("seed", range(8))
def test_logs_that_grow_shrink_and_lose_lines_give_the_book_of_a_first_run(seed, tmp_path, played):
    def book_in(out):
        played.clear()
        with Workspace(tmp_path, tmp_path / out) as workspace:
            return as_rows(workspace.value("book")), len(played)

    write_incident(tmp_path / "data", replace(random_scenario(seed), fill_percent=30))
    rng, saved = random.Random(seed), 0
    logs = {path: path.read_text().splitlines(keepends=True) for path in sorted(tmp_path.glob("data/[ae]*.jsonl"))}
    for share in (0.8, 0.9, 0.9, 1, 0.95):
        for path, lines in logs.items():
            path.write_text("".join(line for line in lines[: int(share * len(lines))] if rng.random() > 0.01))
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
        (reused, redone), (fresh, in_all) = book_in("reused"), book_in("fresh")
        assert reused == fresh
        saved += in_all - redone
    assert saved or not in_all
