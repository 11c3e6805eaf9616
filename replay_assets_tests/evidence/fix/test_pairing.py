"""Runs, replays and the crash, with offsets and without."""

import random

import pytest

from replay_assets.evidence.errors import EvidenceError
from replay_assets_tests.evidence.fix.desk import TERMS, Desk, crashed_desk


def desk_with_runs(*runs):
    """Each run is the numbers of the terms that it sends. Tag 9000 and the ClOrdID carry 100 plus that number."""
    desk = Desk(logon=False)
    for name, run in zip("ABCDEF", runs, strict=False):
        desk.restart()
        for n, terms in enumerate(run):
            desk.place(f"{name}{n}-{100 + terms}", TERMS[terms], t9000=100 + terms)
    return desk


def offsets(result):
    return [int(offset) for offset in result.evidence("sent.csv", "offset")]


@pytest.mark.parametrize(
    ("runs", "caveat"),
    [
        (([0, 1, 2], [2, 3, 4]), "overlap_short"),
        (([0, 1, 2], [1, 2, 3]), "overlap_short"),
        (([0] * 20, [0] * 20), "overlap_uniform"),
        (([5, *[0, 1] * 10], [0, 1] * 10), "overlap_uniform"),
        (([0, 1, 2, 3] * 5, [0, 1, 2, 3] * 5), "overlap_uniform"),
        (([9, 0, 1, 2, 3], [0, 1, 2, 3] * 3), "overlap_uniform"),
        (([*range(10), 0, 1], [*range(10), *range(10)]), "overlap_uniform"),
        ((range(10), [3, 4, 5, 6, 20, 21]), "overlap_partial"),
    ],
)
def test_a_weak_overlap_gives_no_duplicate_and_says_why(imported, runs, caveat):
    result = imported(desk_with_runs(*runs))

    assert result.summary.replayed == 0
    assert caveat in result.caveats
    assert "nothing was replayed" not in result.summary.describe()


def test_alike_orders_across_many_reconnects_are_never_paired(imported):
    dice = random.Random(1)
    desk = Desk()
    for run in range(300):
        desk.place_all(f"R{run}-", [dice.choice(TERMS[:4]) for _ in range(dice.randint(1, 12))])
        desk.restart(5)

    assert imported(desk).summary.replayed == 0


def test_the_same_basket_for_another_account_is_no_replay(imported):
    desk = Desk()
    for account in ("ONE", "TWO"):
        for n in range(5):
            desk.place(f"{account}{n}", TERMS[n], t1=account)
        desk.restart()

    assert imported(desk).summary.replayed == 0


def test_a_script_run_twice_is_a_replay_only_if_the_user_says_it_crashed(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:5])
    desk.out("5")
    desk.restart()
    desk.place_all("B", TERMS[:5])

    assert imported(desk).caveats == {"overlap_routine"}
    assert imported(desk, crashed_at="2026-03-09T09:00:10+09:00").summary.replayed == 5


@pytest.mark.parametrize(
    "runs",
    [
        (range(10), range(5, 12), range(5, 15)),
        (range(10), range(4, 9), range(4, 15)),
        (range(10), [5], range(5, 15)),
        (range(10), range(5, 15), [5, 6]),
        (range(7), range(7, 10), range(5, 15)),
        (range(10), [5], [6, 7], range(8, 15)),
        (range(20), range(5, 12)),
    ],
    ids=["loop", "dies-early", "dies-at-once", "dies-last", "reconnect-before", "reconnects-within", "still-replaying"],
)
def test_content_pairs_what_offsets_pair(imported, runs):
    desk = desk_with_runs(*runs)

    exact, inferred = imported(desk, offset_tag=9000), imported(desk)

    assert [offset - 99 for offset in offsets(exact)] == offsets(inferred)
    assert exact.files["incident.json"] == inferred.files["incident.json"]


@pytest.mark.parametrize("options", [{"offset_tag": 9000}, {"offset_pattern": r"-(\d+)$"}])
def test_offsets_pair_even_one_order_exactly(imported, options):
    result = imported(desk_with_runs([0, 2, 5], [5, 6]), **options)

    assert result.report("actions.csv", "action", "offset", "basis") == [("cancel", "105", "exact")]
    assert result.document("checkpoint.json")["committed_offset"] == 104


def test_a_replay_at_a_new_price_is_still_paired_by_its_offset(imported):
    desk = Desk()
    desk.place("A", t9000=7)
    desk.restart()
    desk.place("B", t9000=7, t44=69_900)

    assert imported(desk, offset_tag=9000).duplicates == [("A", "B")]


def test_an_order_without_an_offset_does_not_spoil_the_others(imported):
    desk = desk_with_runs([0, 1], [1, 2])
    desk.place("BY-HAND", TERMS[30])

    result = imported(desk, offset_tag=9000)

    assert result.duplicates == [("A1-101", "B0-101")]
    assert "without_offset" in result.caveats


def test_an_offset_tag_that_no_order_has_is_refused(imported):
    with pytest.raises(EvidenceError, match="whole number in tag 9001"):
        imported(crashed_desk(), offset_tag=9001)


@pytest.mark.parametrize("options", [{"offset_tag": 9000}, {"crashed_at": "20260309-00:00:30"}])
def test_a_restart_behind_a_session_that_stayed_up(imported, options):
    desk = Desk()
    for name, run in (("A", range(6)), ("B", range(2, 8))):
        for n in run:
            desk.place(f"{name}{n}", TERMS[n], t9000=n + 1)
        desk.wait(60)

    result = imported(desk, **options)

    assert (result.summary.runs, len(result.duplicates)) == (2, 4)
    assert result.document("checkpoint.json") == {"run_id": "run-01", "committed_offset": 2}


def test_a_log_cut_down_to_orders_shows_a_restart_by_its_sequence_numbers(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:6])
    desk.restart(reset=True)
    desk.place_all("B", TERMS[2:8])
    desk.messages = [message for message in desk.messages if message[35] != "A"]

    assert imported(desk).summary.replayed == 4


@pytest.mark.parametrize("stored_by", ["crashed", "restarted"])
def test_orders_seen_only_as_resends_join_the_run_that_made_them(imported, stored_by):
    desk = Desk()
    desk.place_all("A", TERMS[:6])
    desk.wait(47 if stored_by == "restarted" else 0)
    stored = [desk.new(f"S{n}", TERMS[n]) for n in ((2, 3) if stored_by == "restarted" else (6, 7))]
    desk.restart(0.5 if stored_by == "restarted" else 47)
    for order in stored:
        desk.lose(order.fields)
        desk.resend(order.fields)
        desk.report(order, "0")
    desk.place_all("B", TERMS[4:10])

    result = imported(desk)

    assert (result.summary.orders_only_resent, len(result.duplicates)) == (2, 4)
    assert result.evidence("sent.csv", "run_id")[6] == ("run-02" if stored_by == "restarted" else "run-01")


def test_the_latest_crash_is_described_unless_another_is_picked(imported):
    desk = desk_with_runs(range(8), range(4, 20), range(16, 25))

    latest, picked = imported(desk), imported(desk, crashed_at="2026-03-09 00:01:00")

    assert latest.document("checkpoint.json") == {"run_id": "run-02", "committed_offset": 16}
    assert picked.document("checkpoint.json") == {"run_id": "run-01", "committed_offset": 4}
    assert len(latest.duplicates) == len(picked.duplicates) == 8
    assert "other_replays" in latest.caveats


def test_a_heartbeat_dates_the_crash(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:4])
    for _ in range(3):
        desk.wait(29.99)
        desk.out("0")
    desk.restart()
    desk.place_all("B", TERMS[1:5])

    assert imported(desk).summary.crashed_at == "2026-03-09T00:01:30.090Z"


def test_a_crash_time_before_every_order_is_refused(imported):
    with pytest.raises(EvidenceError, match="before the first order"):
        imported(crashed_desk(), crashed_at="2026-03-09T00:00:20+09:00")


def test_a_restart_within_one_second_on_a_clock_of_seconds(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:5])
    desk.restart(0.1)
    desk.place_all("B", TERMS[1:6])
    for message in desk.messages:
        message[52] = message[52][:17]

    result = imported(desk)

    assert len(result.duplicates) == 4
    assert "crashed_run=run-01\nresumed_run=run-02\n" in result.text("crash.txt")


def test_a_clock_that_steps_back_keeps_the_orders_in_sequence(imported):
    desk = Desk()
    desk.wait(10)
    desk.place_all("A", TERMS[:3])
    desk.wait(-2)
    desk.place_all("AA", TERMS[3:5])
    desk.restart()
    desk.place_all("B", TERMS[1:6])

    assert imported(desk).summary.replayed == 4


def test_an_id_that_was_never_sent_names_its_order_by_the_offset_in_it(imported):
    desk = Desk()
    orders = desk.place_all("A-", [TERMS[0]] * 3)
    desk.restart()
    desk.refuse(desk.cancel("B-3", orders[1], t41="B-1"))

    result = imported(desk, offset_pattern=r"\d+")

    assert result.report("actions.csv", "action", "clordid", "basis") == [("cancel", "A-1", "exact")]
