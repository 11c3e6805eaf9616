"""The recovery plan for a random incident, against the venue's book, and then carried out on it."""

from collections import Counter
from decimal import Decimal

from replay_assets.simulation.notation import stable_id
from replay_assets.simulation.venue import Message
from replay_assets_tests.simulation.intentions import answered_intentions, intentions
from replay_assets_tests.simulation.trials import Trial, grouped

ACTIONS = ["query", "cancel", "replace", "unwind", "send"]
OPPOSITE = {"buy": "sell", "sell": "buy"}


def planned(trial, action):
    rows = [row for row in trial.rows("actions.csv") if row["action"] == action]
    return Counter(
        (int(row["offset"]), row["clordid"], row["symbol"], row["side"], Decimal(row["qty"])) for row in rows
    )


def test_rows_are_in_order(trial):
    keys = [(ACTIONS.index(row["action"]), int(row["offset"])) for row in trial.rows("actions.csv")]
    assert keys == sorted(keys)


def test_queries_are_the_messages_whose_verdict_was_lost(trial):
    assert planned(trial, "query") == Counter(
        (offset, message.clordid, message.symbol, message.side, message.qty)
        for offset, order in intentions(trial).items()
        for message in order.unanswered
    )


def test_only_answered_orders_that_are_wrong_are_touched(trial):
    touched = {offset for action in ("cancel", "replace", "send") for offset, *_ in planned(trial, action)}
    assert touched == {offset for offset, order in answered_intentions(trial).items() if not order.is_right}


def test_cancels_spare_only_the_newest_copy_that_is_wanted(trial):
    assert planned(trial, "cancel") == Counter(
        (offset, copy.clordid, copy.symbol, copy.side, copy.open_qty)
        for offset, order in answered_intentions(trial).items()
        for copy in (order.live[:-1] if order.wanted else order.live)
    )


def test_unwinds_reverse_what_the_venue_overfilled(trial):
    assert planned(trial, "unwind") == Counter(
        (offset, "", order.new.listing.symbol, OPPOSITE[order.new.side], order.overfilled)
        for offset, order in answered_intentions(trial).items()
        if order.overfilled
    )


def test_sends_use_the_deterministic_id(trial):
    assert planned(trial, "send") == Counter(
        (offset, stable_id(order.new), order.new.listing.symbol, order.new.side, order.wanted)
        for offset, order in answered_intentions(trial).items()
        if order.is_missing
    )


def test_exposure(trial):
    expected = Counter()
    for symbol, orders in grouped(answered_intentions(trial).values(), lambda order: order.new.listing.symbol).items():
        excess, surplus = Counter(), Counter()
        for order in orders:
            excess[order.new.side] += order.overfilled
            surplus[order.new.side] += max(0, sum(copy.open_qty for copy in order.live) - order.wanted)
        for side, position in (("buy", "long"), ("sell", "short")):
            expected[symbol, f"excess_filled_{side}_qty"] = excess[side]
            expected[symbol, f"surplus_live_{side}_qty"] = surplus[side]
            expected[symbol, f"worst_case_{position}_qty"] = max(
                0, excess[side] - excess[OPPOSITE[side]] + surplus[side]
            )
    rows = trial.rows("exposure.csv")
    assert len({row["symbol"] for row in rows}) == len(rows)
    reported = {(row["symbol"], name): Decimal(row[name]) for row in rows for name in row if name.endswith("_qty")}
    assert Counter(reported) == expected


def operator_message(number, row, order):
    """The message that a person would send for one row of the plan."""
    msg_type, clordid, orig_clordid, qty = row["action"], f"OP-{number}", row["clordid"], Decimal(row["qty"])
    if msg_type == "send":
        msg_type, clordid, orig_clordid = "new", row["clordid"], ""
    elif msg_type == "replace":
        qty += sum(copy.filled for copy in order.live if copy.clordid == orig_clordid)
    terms = (row["symbol"], row["side"], qty, Decimal(row["price"]))
    # The name sorts before the sender's runs, so nothing may take name order for time order.
    return Message("operator", order.new.offset, msg_type, clordid, orig_clordid, *terms)


def open_steps(trial):
    return [row for row in trial.rows("actions.csv") if row["action"] in ("cancel", "replace", "send")]


def test_carrying_it_out_puts_the_venue_right_and_leaves_nothing_to_do(trial, tmp_path):
    # No message can choose between two live copies under one ID, so those orders are left as they are.
    orders = {offset: o for offset, o in answered_intentions(trial).items() if not o.live_copies_share_an_id}
    should_stay_live = {offset for offset, order in orders.items() if order.is_missing or (order.live and order.wanted)}
    steps = [row for row in open_steps(trial) if int(row["offset"]) in orders]
    untouched = [row for row in trial.rows("actions.csv") if row not in steps]

    repaired = Trial(tmp_path, trial.scenario, only=["actions.csv"])
    verdicts = repaired.incident.send(
        [operator_message(n, row, orders[int(row["offset"])]) for n, row in enumerate(steps)]
    )

    assert [verdict for verdict in verdicts if verdict.rejection] == []
    after = intentions(repaired)
    assert [after[offset] for offset in orders if not after[offset].is_right] == []
    assert {offset for offset in orders if after[offset].live} == should_stay_live
    assert repaired.rows("actions.csv") == untouched
