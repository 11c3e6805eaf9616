"""The venue judges the reports, so its own rules are checked by hand here."""

from decimal import Decimal

import pytest

from replay_assets.simulation.venue import Message, Venue

PRICE = Decimal(73_000)


def send(venue, msg_type, clordid, orig_clordid="", qty=100):
    return venue.receive(Message("run-a", 0, msg_type, clordid, orig_clordid, "005930", "buy", Decimal(qty), PRICE))


@pytest.fixture
def venue():
    return Venue("none", keep_record=True)


@pytest.mark.parametrize(
    ("id_check", "while_live", "once_filled"),
    [("none", None, None), ("live", "duplicate_clordid", None), ("all", "duplicate_clordid", "duplicate_clordid")],
)
def test_a_repeated_id_is_refused_as_far_as_the_venue_checks(id_check, while_live, once_filled):
    venue = Venue(id_check, keep_record=True)
    first = send(venue, "new", "A").order
    assert send(venue, "new", "A").rejection == while_live
    venue.fill(first, Decimal(100), PRICE)
    assert send(venue, "new", "A").rejection == once_filled


def test_a_replace_moves_the_id_and_its_quantity_includes_the_fills(venue):
    order = send(venue, "new", "A").order
    venue.fill(order, Decimal(30), PRICE)
    assert send(venue, "replace", "B", "A", qty=30).rejection == "too_late"
    assert send(venue, "replace", "C", "A", qty=50).order is order
    assert (order.clordid, order.open_qty) == ("C", 20)
    assert send(venue, "cancel", "D", "A").rejection == "unknown_order"
    assert send(venue, "cancel", "E", "C").order is order
    assert order.open_qty == 0


def test_a_bust_reopens_a_filled_order_but_not_a_closed_one(venue):
    filled, closed = send(venue, "new", "A").order, send(venue, "new", "B").order
    fills = [venue.fill(filled, Decimal(100), PRICE), venue.fill(closed, Decimal(40), PRICE)]
    venue.close(closed)
    assert send(venue, "cancel", "C", "A").rejection == "too_late"
    for fill in fills:
        venue.bust(fill)
    assert (filled.open_qty, closed.open_qty, closed.filled) == (100, 0, 0)


def test_cancels_for_a_shared_id_reach_the_newest_live_order_first(venue):
    older, newer = send(venue, "new", "A").order, send(venue, "new", "A").order
    assert [send(venue, "cancel", clordid, "A").order for clordid in "BCD"] == [newer, older, None]
