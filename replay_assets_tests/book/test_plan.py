import pytest


@pytest.fixture
def twice(story):
    """One order for 100, accepted as A and, after the crash, as B."""
    story.send(0, "A")
    story.crash()
    story.send(0, "B")
    return story


def test_the_copy_sent_last_stays(twice):
    assert twice.plan() == [("cancel", "0", "A", "100", "duplicate_copy")]


def test_a_copy_closed_by_the_venue_needs_nothing(twice):
    twice.execute("A", "closed")
    assert twice.plan() == []


def test_fills_on_both_copies_shrink_the_kept_one(twice):
    twice.execute("A", qty=30, price=10)
    twice.execute("B", qty=20, price=10)
    assert twice.plan() == [
        ("cancel", "0", "A", "70", "duplicate_copy"),
        ("replace", "0", "B", "50", "other_copy_filled"),
    ]
    assert "| 50 | 70 | 10 |" in twice.report("runbook.en.md")
    assert twice.rows("exposure.csv", "surplus_live_buy_qty", "worst_case_notional") == [("100", "1000")]


def test_the_excess_is_valued_at_the_last_fills(twice):
    twice.execute("A", qty=80, price=9)
    twice.execute("B", qty=50, price=9.5)
    twice.execute("A", qty=20, price=10)
    assert twice.plan() == [("cancel", "0", "B", "50", "already_filled"), ("unwind", "0", "", "50", "overfilled")]
    columns = ("excess_filled_buy_qty", "excess_filled_notional", "worst_case_long_qty", "worst_case_notional")
    assert twice.rows("exposure.csv", *columns) == [("50", "485", "100", "985")]


def test_a_busted_or_repeated_fill_does_not_count(twice):
    twice.execute("A", qty=100, price=10)
    twice.executions.append(twice.executions[0] | {"ts": twice.tick()})
    twice.execute("B", "bust", ref_exec_id=twice.execute("B", qty=40, price=10))
    assert twice.plan() == [("cancel", "0", "B", "100", "already_filled")]


def test_an_unanswered_message_leaves_only_a_query(twice):
    twice.signal(1, "cancel", ref=0)
    twice.send(1, "C", orig="B", status=None)
    assert twice.plan() == [("query", "0", "C", "100", "no_verdict")]


def test_a_fill_under_a_cancels_id_belongs_to_the_order(twice):
    twice.signal(1, "cancel", ref=0)
    twice.send(1, "C", orig="A", status="rejected")
    twice.execute("C", qty=100, price=10)
    assert twice.plan() == [("cancel", "0", "B", "100", "cancel_not_applied")]


def test_a_fill_goes_to_the_order_that_held_its_id_at_the_time(story):
    story.send(0, "A")
    story.execute("A", qty=100, price=10)
    story.crash()
    story.send(1, "A")
    story.execute("A", qty=100, price=10)
    assert story.plan() == []


@pytest.mark.parametrize("ending", [{"kind": "closed"}, {"qty": 100, "price": 10}])
def test_a_cancel_passes_over_a_copy_that_has_ended(ending, story):
    story.send(0, "A")
    story.crash()
    story.send(0, "A")
    assert "two live orders have this ClOrdID" in story.report("runbook.en.md")
    story.execute("A", **ending)
    story.signal(1, "cancel", ref=0)
    story.send(1, "C", orig="A")
    assert story.plan() == []


def test_a_copy_that_a_bust_reopens_was_not_there_to_be_replaced(story):
    story.send(0, "A")
    story.crash()
    story.send(0, "A")
    fill = story.execute("A", qty=100, price=10)
    story.signal(1, "replace", ref=0)
    story.send(1, "R", orig="A")
    story.execute("A", "bust", ref_exec_id=fill)
    assert story.plan() == [("cancel", "0", "R", "100", "duplicate_copy")]


def test_two_cancels_of_one_id_end_two_copies(story):
    story.send(0, "A")
    story.crash()
    story.send(0, "A")
    story.signal(1, "cancel", ref=0)
    story.send(1, "C", orig="A")
    assert story.plan() == [("cancel", "0", "A", "100", "cancel_not_applied")]
    story.send(1, "D", orig="A")
    assert story.plan() == []


@pytest.mark.parametrize(
    ("side", "other"), [("buy", "sell"), ("SELL", "BUY"), ("B", "S"), ("2", "1"), ("Buy", "Sell"), ("?", "")]
)
def test_an_unwind_takes_the_other_side_in_the_same_spelling(side, other, story):
    story.signal(0, side=side)
    story.send(0, "A")
    story.send(0, "B")
    story.execute("A", qty=100, price=10)
    story.execute("B", qty=50, price=10)
    story.execute("B", "closed")
    assert story.rows("actions.csv", "action", "side", "qty") == [("unwind", other, "50")]


def test_a_skipped_order_is_sent_at_its_latest_terms(story):
    story.send(0, "A")
    story.signal(1)
    story.signal(2, "replace", ref=1, qty=60, price=11)
    story.signal(3)
    story.committed = 2
    assert story.rows("actions.csv", "action", "offset", "qty", "price") == [("send", "1", "60", "11")]


def test_a_replace_chain_of_100_000(story):
    story.send(0, "0")
    for offset in range(1, 100_001):
        story.signal(offset, "replace", ref=offset - 1, qty=100 + offset)
        story.send(offset, str(offset), orig=str(offset - 1), status="rejected" if offset == 100_000 else "accepted")
    story.send(100_000, "again", orig="99999", status="rejected")
    assert story.plan() == [("replace", "0", "99999", "100100", "terms_not_applied")]


@pytest.mark.parametrize("last_intent", ["new", "hold"])
def test_a_refused_cancel_with_no_signal_and_an_unknown_target_is_queried(ledger, last_intent):
    ledger.send(0, "A")
    ledger.crash()
    ledger.signal(1, "cancel")
    ledger.send(1, "B", orig="unknown", verdict="rejected")
    del ledger.signals[1]
    ledger.signal(2, last_intent)
    assert [step.reason for step in ledger.steps()] == ["target_unknown"]
