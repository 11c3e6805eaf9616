"""Fills, busts, corrections and closures."""

import pytest

from replay_assets.evidence.errors import EvidenceError
from replay_assets_tests.evidence.fix.desk import TERMS, Desk


@pytest.mark.parametrize("version", ["FIX.4.2", "FIX.4.4", "FIXT.1.1"])
def test_busts_corrections_and_status_reports(imported, version):
    desk = Desk(version=version)
    order = desk.place("A1")

    def amend(old_code, new_code, **fields):
        kind = ("1", {"t20": old_code}) if version == "FIX.4.2" else (new_code, {})
        return desk.report(order, kind[0], t39=1, **kind[1] | fields)

    busted, corrected = desk.fill(order, 10), desk.fill(order, 20)
    amend(1, "H", t19=busted[17], t32=10)
    amend(2, "G", t19=corrected[17], t32=25)
    amend(2, "G", t19=corrected[17], t32=30)
    amend(3, "I", t32=30)
    desk.refuse(desk.cancel("C1", order))

    result = imported(desk)

    assert [kind for kind, _, _ in result.executions] == ["fill", "fill", "bust", "bust", "fill", "bust", "fill"]
    assert result.plan == [("cancel", "A1", "70")]


@pytest.mark.parametrize("exec_type", ["4", "C", "3"])
@pytest.mark.parametrize("naming", [{}, {"t11": "VENUES-OWN", "t41": "A1"}, {"t11": None}])
def test_an_unasked_end_closes_the_order(imported, exec_type, naming):
    desk = Desk()
    desk.report(desk.place("A1"), exec_type, **naming)

    assert imported(desk).executions == [("closed", "A1", None)]


def test_an_exec_id_shared_by_different_fills_loses_none(imported):
    desk = Desk()
    buy, sell = desk.place("BUY", ("X", 1, 10, 5)), desk.place("SELL", ("X", 2, 10, 5))
    desk.fill(buy, 5, t17="T1")
    desk.fill(sell, 5, t17="T1")
    desk.fill(buy, 2, t17=0, t14=7)
    desk.fill(buy, 2, t17=0, t14=9)

    result = imported(desk)

    assert [qty for _, _, qty in result.executions] == [5, 5, 2, 2]
    assert len(set(result.evidence("executions.jsonl", "exec_id"))) == 4


def test_a_fill_repeated_under_the_replaces_id_counts_once(imported):
    desk = Desk()
    order = desk.place("A1")
    fill = desk.fill(order, 10)
    change = desk.replace("R1", order, 200, 70_000)
    desk.report(change, "5")
    desk.fill(change, 10, t17=fill[17], t97="Y")

    assert imported(desk).executions == [("fill", "A1", 10)]


def test_a_late_fill_goes_to_the_order_that_had_the_id_first(imported):
    desk = Desk()
    first = desk.place("ID", TERMS[0])
    desk.refuse(desk.cancel("C", first))
    desk.restart()
    desk.place("ID", TERMS[1])
    desk.fill(first, 30)

    assert imported(desk).plan == [("cancel", "ID", "70")]


def test_the_legs_of_a_spread_are_not_further_fills(imported):
    desk = Desk()
    order = desk.place("A1")
    for leg_type in (3, 2, 2):
        desk.fill(order, 10, t442=leg_type)

    assert imported(desk).executions == [("fill", "A1", 10)]


def test_fills_that_the_log_lacks_or_cannot_place_are_pointed_out(imported):
    desk = Desk()
    order = desk.place("A1")
    desk.fill(order, 10, t14=50)
    desk.fill(order, 10, t11="YESTERDAY", t37="OLD")

    result = imported(desk)

    assert result.executions == [("fill", "A1", 10)]
    assert result.caveats == {"fills_missing", "stray_reports"}


def test_an_unreadable_fill_stops_the_import(imported):
    desk = Desk()
    desk.fill(desk.place("A1"), "1,5")

    with pytest.raises(EvidenceError, match=r"line 5: the fill's quantity"):
        imported(desk)


def test_a_fill_stays_with_a_replace_whose_replay_was_refused(imported):
    desk = Desk()
    order = desk.place("A1")
    change = desk.replace("R1", order, 200, 71_000)
    desk.report(change, "5")
    desk.restart()
    desk.refuse(desk.replace("R1", order, 200, 71_000), t102=6)
    desk.fill(change, 50, t37=None)

    assert imported(desk).executions == [("fill", "R1", 50)]
