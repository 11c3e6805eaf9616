"""From an orders table and a venue's history to a plan, and from carrying it out to `closed`."""

import pytest

from replay_assets.evidence.venues import history_instruments
from replay_assets.orchestration.journal import record_steps
from replay_assets_tests.evidence.venues.desk import Desk
from replay_assets_tests.evidence.venues.exports import WITH_ORDERS, answers

PLAN = ["cancel a1 10", "replace b3 18", "unwind sell 20"]


def replayed(folder, venue, symbol=None):
    desk = Desk(folder, venue, symbol)
    for run in "ab":
        for number in (1, 2, 3):
            desk.new(f"s-{number}", f"{run}{number}", 10 * number)
        desk.wait(60)
    desk.fill("a2", 20)
    desk.fill("b2", 20)
    desk.fill("a3", 12)
    desk.cancel("a3")
    return desk


def doubled(folder, venue):
    desk = Desk(folder, venue)
    desk.new("s-1", "a1", 10)
    desk.wait(60)
    desk.new("s-1", "b1", 10)
    return desk


@pytest.mark.parametrize(
    ("venue", "logged"),
    [*((venue, True) for venue in WITH_ORDERS), *((venue, False) for venue in ("kraken", "alpaca", "kis"))],
)
def test_carrying_out_the_plan_and_exporting_again_closes_it(tmp_path, venue, logged):
    """Either through the sender and with the fills exported, or on the venue's screen and without them."""
    desk = replayed(tmp_path, venue).export(fills=logged)
    assert desk.steps() == PLAN

    desk.cancel("a1", under="m1" if logged else None)
    desk.amend("b3", 18, under="m2" if logged or venue == "upbit" else None)
    desk.new(None, unwind := desk.action_id("unwind"), 20, side="sell")
    desk.fill(unwind, 20, 49)
    assert desk.export(fills=logged).steps() == []
    assert desk.book.status == "closed"
    assert desk.book.outcome["unwound_qty"].tolist() == [20]


def test_ibkr_shows_only_fills_so_the_rest_is_asked_for_and_then_closes(tmp_path):
    desk = doubled(tmp_path, "ibkr")
    desk.new("s-2", "b2", 5)
    desk.fill("a1", 10)
    desk.fill("b1", 10)
    assert desk.export().steps() == ["query b2 5", "unwind sell 10"]

    record_steps(tmp_path, [desk.action_id("query")])
    desk.new(None, unwind := desk.action_id("unwind"), 10, side="sell")
    desk.fill(unwind, 10)
    assert desk.export().steps() == []
    assert desk.book.status == "closed"


@pytest.mark.parametrize("venue", ["coinbase", "binance"])
def test_an_old_export_does_not_undo_a_step_that_was_recorded(tmp_path, venue):
    desk = replayed(tmp_path, venue).export()
    desk.steps()
    record_steps(tmp_path, list(desk.book.plan["action_id"]))
    assert desk.steps() == []


@pytest.mark.parametrize("symbol", ["XBT/USD", "BTC-USD", "bitcoin"])
def test_the_sender_may_spell_the_symbol_in_its_own_way(tmp_path, symbol):
    assert replayed(tmp_path, "kraken", symbol).export().steps() == PLAN


@pytest.mark.parametrize("symbol", ["abc_usdt", "ABC/USDT:USDT"])
def test_a_contract_is_valued_under_the_senders_spelling(tmp_path, symbol):
    desk = replayed(tmp_path, "bybit", symbol).export()
    instruments = history_instruments(desk.value("venue_histories"), desk.value("messages"))
    assert instruments[["symbol", "currency", "pricing"]].iloc[0].tolist() == [symbol, "USDT", "derivative"]


def test_another_symbols_order_number_is_not_the_senders(tmp_path):
    desk = doubled(tmp_path, "binance").export()
    fill = {"symbol": "XYZUSDT", "id": 1, "orderId": 101, "qty": "10", "price": "50", "commissionAsset": "BNB"}
    desk.save("other.json", [fill | {"isBuyer": True, "time": 1773018100000}])
    assert desk.steps() == ["cancel a1 10"]


@pytest.mark.parametrize("venue", ["binance", "coinbase", "alpaca", "upbit", "kis"])
def test_the_strategys_own_changes_need_no_verdict_of_their_own(tmp_path, venue):
    desk = Desk(tmp_path, venue)
    desk.new("s-0", "a0", 7)
    desk.cancel("a0", "s-1", under="c0")
    desk.new("s-2", "a2", 8)
    amended = desk.amend("a2", 8, 51, "s-3", under="r2")
    desk.amend(amended.clordid, 8, 52, "s-4", under="r3")
    desk.new("s-5", "a5", 10)
    desk.wait(60)
    desk.new("s-5", "b5", 10)
    assert desk.export().steps() == ["cancel a5 10"]


class TestBinanceRenamesOrders:
    def test_under_the_id_of_a_logged_cancel(self, tmp_path):
        desk = doubled(tmp_path, "binance")
        desk.fill("a1", 4)
        desk.cancel("a1", under="m1")
        desk.orders["a1"].clordid = "m1"
        assert desk.export().steps() == ["replace b1 6"]

    def test_under_the_id_of_a_logged_amendment(self, tmp_path):
        desk = doubled(tmp_path, "binance")
        desk.amend("a1", 4, under="m1").clordid = "m1"
        assert desk.export().steps() == ["cancel m1 4"]

    def test_under_an_id_of_its_own_which_an_older_export_explains(self, tmp_path):
        desk = doubled(tmp_path, "binance").export()
        desk.cancel("a1")
        desk.orders["a1"].clordid = "web_1"
        assert desk.export().steps() == []

    def test_under_an_id_of_its_own_which_nothing_explains(self, tmp_path):
        desk = doubled(tmp_path, "binance")
        desk.fill("a1", 4)
        desk.cancel("a1")
        desk.orders["a1"].clordid = "web_1"
        assert desk.export().steps() == ["query a1 10"]

    def test_cancel_replace_makes_a_new_order_that_starts_unfilled(self, tmp_path):
        desk = doubled(tmp_path, "binance")
        desk.fill("a1", 4)
        desk.amend("a1", 6, under="m1", anew=True)
        desk.fill("m1", 5)
        assert desk.export(fills=False).steps() == ["cancel m1 1", "replace b1 1"]


class TestReplaceChains:
    def chain(self, folder, venue, filled_after):
        desk = doubled(folder, venue)
        desk.fill("a1", 2)
        desk.amend("a1", 8, under="m1")
        desk.fill("m1", filled_after)
        return desk

    @pytest.mark.parametrize(("venue", "fills"), [("kis", False), ("alpaca", True)])
    def test_the_fills_of_all_rows_add_up(self, tmp_path, venue, fills):
        assert self.chain(tmp_path, venue, 3).export(fills).steps() == ["cancel m1 5", "replace b1 5"]

    def test_a_filled_quantity_below_the_earlier_rows_is_the_replacements_own(self, tmp_path):
        assert self.chain(tmp_path, "alpaca", 1).export(fills=False).steps() == ["cancel m1 7", "replace b1 7"]

    def test_one_that_may_include_the_earlier_rows_is_a_query(self, tmp_path):
        steps = self.chain(tmp_path, "alpaca", 3).export(fills=False).steps()
        assert {step.split()[0] for step in steps} == {"query"}

    def test_the_fills_show_that_it_does_include_them(self, tmp_path):
        desk = self.chain(tmp_path, "alpaca", 3)
        exported = answers("alpaca", desk.orders.values())
        exported["orders"][-1]["filled_qty"] = "5"
        for name, answer in exported.items():
            desk.save(f"{name}.json", answer)
        assert desk.steps() == ["cancel m1 3", "replace b1 5"]

    @pytest.mark.parametrize("lacking", ["a1", "m1"])
    def test_a_chain_that_lacks_a_row_is_a_query(self, tmp_path, lacking):
        desk = self.chain(tmp_path, "alpaca", 1)
        del desk.orders[lacking]
        assert {step.split()[0] for step in desk.export(fills=False).steps()} == {"query"}

    def test_an_order_that_was_amended_in_part_is_a_query(self, tmp_path):
        desk = doubled(tmp_path, "kis")
        desk.amend("a1", 4, price=51)
        desk.orders["a1"].state = "open"
        assert {step.split()[0] for step in desk.export().steps()} == {"query"}

    def test_a_replacement_from_the_screen_is_cancelled_under_its_new_number(self, tmp_path):
        desk = doubled(tmp_path, "kis")
        desk.amend("a1", 10, price=51)
        assert desk.export().steps() == ["cancel a1 10"]
        assert desk.book.plan["order_id"].tolist() == ["0000000103"]


def test_kis_numbers_start_again_each_day_and_may_lose_their_zeros(tmp_path):
    desk = doubled(tmp_path, "kis").export()
    yesterday = answers("kis", desk.orders.values())["orders"]
    for row in yesterday["output1"]:
        row |= {"ord_dt": "20260306", "tot_ccld_qty": "10", "tot_ccld_amt": "500", "rmn_qty": "0"}
    desk.save("yesterday.json", yesterday)
    for message in desk.sent:
        message["order_id"] = int(message["order_id"])
    assert desk.steps() == ["cancel a1 10"]


def test_a_cancel_that_is_still_pending_is_a_query(tmp_path):
    desk = doubled(tmp_path, "alpaca")
    orders = answers("alpaca", desk.orders.values())["orders"]
    orders[0]["status"] = "pending_cancel"
    desk.save("orders.json", orders)
    assert desk.steps() == ["query a1 10"]


@pytest.mark.parametrize(("fills_first", "unanswered"), [(True, 0), (False, 1)])
def test_a_cancel_that_came_after_the_fill_needs_no_verdict(tmp_path, fills_first, unanswered):
    desk = Desk(tmp_path)
    desk.new("s-1", "a1", 10)
    steps = [lambda: desk.fill("a1", 10), lambda: desk.cancel_in_vain("a1", "s-2", "a2")]
    for step in steps if fills_first else steps[::-1]:
        step()
    assert desk.export().steps() == []
    checks = {check.name: check.failures for check in desk.value("checks")}
    assert (checks["messages_have_verdicts"], len(desk.book.copies)) == (unanswered, unanswered)
