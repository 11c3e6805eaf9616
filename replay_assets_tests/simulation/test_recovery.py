"""An operator follows the plan until it ends, and the venue's own record then says whether it was right.

Set RECOVERY_SEEDS to a range such as 0:100 for a longer run.
"""

import os
from collections import Counter
from itertools import product

import pytest

from replay_assets_tests.simulation.intentions import intentions
from replay_assets_tests.simulation.on_call import Operator
from replay_assets_tests.simulation.trials import ROUTES, Trial, scenario_by_route

SEEDS = range(*map(int, os.environ.get("RECOVERY_SEEDS", "0:4").split(":")))
# A stream's first signal is skipped; a copy with a shared ClOrdID has no order ID.
RARE = [("partitions", 128), ("fix-log", 212)]
ROUNDS = 3

pytestmark = pytest.mark.usefixtures("reuse_even_in_a_small_book")


@pytest.mark.parametrize(("route", "seed"), [*product(ROUTES, SEEDS), *RARE])
def test_following_the_plan_puts_the_venue_right_and_closes_the_incident(route, seed, tmp_path):
    trial = Trial(tmp_path, scenario_by_route(route, seed))
    orders = intentions(trial)
    live_at_first = [order.live for order in orders]

    operator = Operator(trial)
    try:
        for number in range(1, ROUNDS + 1):
            if operator.status != "closed":
                # Against a market that always moves first, no plan could ever be the last.
                operator.work_a_round(is_slow=number < ROUNDS)
    finally:
        print(*operator.diary, sep="\n")

    assert (operator.status, operator.plan) == ("closed", []), (operator.status, operator.plan[:1])
    for figures in operator.figures:
        assert figures == operator.figures[0], figures.items() ^ operator.figures[0].items()
    for step, verdict in operator.taken:
        assert verdict.rejection in (None, "too_late"), (verdict.rejection, step)
    adopt_sent_orders(orders, operator)
    handled = {verdict.order or verdict.named for _, verdict in operator.taken}
    for order, was_live in zip(orders, live_at_first, strict=True):
        if handled.intersection(order.copies):
            assert order.is_harmed or order.is_in_doubt, f"not this incident's business: {order}"
        elif not order.is_harmed:
            continue
        assert order.is_right, order
        if order.wanted and was_live:
            assert not all(copy.closed for copy in was_live), f"no copy was spared: {order}"
    assert_only_the_excess_was_unwound(orders, operator)


def adopt_sent_orders(orders, operator):
    """Each order that was sent by hand must be one that the signals wanted and the venue lacked."""
    for sent in (verdict.order for step, verdict in operator.taken if step.action == "send"):
        lacking = [order for order in orders if not order.copies and order.wanted]
        terms = [(o.new.listing.symbol, o.new.side, o.wanted, o.signals[-1].price) for o in lacking]
        lacking[terms.index((sent.symbol, sent.side, sent.origin.qty, sent.origin.price))].copies.append(sent)


def assert_only_the_excess_was_unwound(orders, operator):
    least, most, unwound = Counter(), Counter(), Counter()
    for order in orders:
        position = (order.new.listing.symbol, "sell" if order.new.side == "buy" else "buy")
        least[position] += order.excess[0] if order.is_harmed else 0
        most[position] += order.excess[1] if order.is_harmed or order.is_in_doubt else 0
    for unwind in (verdict.order for step, verdict in operator.taken if step.action == "unwind"):
        unwound[unwind.symbol, unwind.side] += unwind.filled
    for position in most.keys() | unwound.keys():
        concerned = [order for order in orders if order.new.listing.symbol == position[0] and order.filled]
        assert least[position] <= unwound[position] <= most[position], (position, concerned)
