"""Situations reported by people who run order senders, from the log to the plan."""

import pytest

from replay_assets_tests.evidence.fix.desk import TERMS, Desk, crashed_desk


def test_a_replay_is_paired_by_content_and_marked_inferred(imported):
    result = imported(crashed_desk())

    assert result.duplicates == [("A4", "B0"), ("A5", "B1"), ("A6", "B2"), ("A7", "B3")]
    assert result.report("actions.csv", "action", "clordid", "basis") == [
        ("cancel", f"A{n}", "inferred") for n in range(4, 8)
    ]
    assert result.document("checkpoint.json") == {"run_id": "run-01", "committed_offset": 4}
    assert result.document("incident.json") == {
        "crashed_at": "2026-03-09T00:00:00.160Z",
        "resumed_at": "2026-03-09T00:00:47.210Z",
    }
    assert result.caveats == {"paired_by_content", "crash_time_assumed"}


def test_a_flagged_copy_that_arrives_before_its_original_is_one_order(imported):
    desk = Desk()
    order = desk.new("A1")
    desk.lose(order.fields)
    desk.restart()
    desk.resend(order.fields)
    desk.messages.append(order.fields)
    desk.report(order, "0")

    result = imported(desk)

    assert result.evidence("sent.csv", "clordid", "sent_at") == [("A1", "2026-03-09T00:00:00.020Z")]
    assert result.summary.retransmitted_orders == 1
    assert (result.duplicates, result.plan) == ([], [])


def test_gap_filled_orders_are_unanswered_and_not_duplicated(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:2])
    lost = [desk.new(f"L{n}", terms) for n, terms in enumerate(TERMS[2:5])]
    desk.restart()
    desk.back("2", t7=lost[0].fields[34], t16=0)
    desk.out("4", t34=lost[0].fields[34], t43="Y", t123="Y", t36=desk.seq["DESK"] + 1)
    desk.place_all("B", TERMS[2:6])

    result = imported(desk)

    assert result.duplicates == []
    assert [step[:2] for step in result.plan] == [("query", "L0"), ("query", "L1"), ("query", "L2")]
    assert "gap_filled" in result.caveats


@pytest.mark.parametrize("options", [{}, {"offset_pattern": r"\d+"}])
def test_an_id_reused_for_a_different_order_is_a_collision(imported, options):
    desk = Desk()
    desk.place_all("ID", TERMS[:4])
    desk.restart(reset=True)
    desk.place_all("ID", TERMS[10:14])

    result = imported(desk, **options)

    assert (result.duplicates, result.plan) == ([], [])
    assert len(set(result.evidence("sent.csv", "offset"))) == 8
    assert "id_collision" in result.caveats


@pytest.mark.parametrize("flag", [{}, {97: "Y"}, {43: "Y"}])
def test_a_fill_reported_again_after_the_restart_leaves_nothing_to_unwind(imported, flag):
    desk = Desk()
    fill = desk.fill(desk.place("A1"))
    desk.restart()
    desk.back("8", **{f"t{tag}": value for tag, value in (fill | flag).items() if tag not in (34, 52)})

    result = imported(desk)

    assert result.executions == [("fill", "A1", 100)]
    assert result.plan == []


def test_a_cancel_refused_as_unknown_leaves_the_order_live(imported):
    desk = Desk()
    order = desk.place("A1")
    desk.restart()
    desk.refuse(desk.cancel("B1", order))

    assert imported(desk).plan == [("cancel", "A1", "100")]


def test_a_cancel_of_a_forgotten_id_is_matched_only_if_one_order_fits(imported):
    desk = Desk()
    orders = desk.place_all("A", [TERMS[0], TERMS[1], TERMS[1]])
    desk.restart()
    desk.refuse(desk.cancel("B0", orders[0], t41="FORGOTTEN-0"))
    desk.refuse(desk.cancel("B1", orders[1], t41="FORGOTTEN-1"))

    result = imported(desk)

    assert result.report("actions.csv", "action", "clordid", "basis") == [("cancel", "A0", "inferred")]
    assert {"target_guessed", "target_unknown"} <= result.caveats


def test_a_fill_that_carries_the_cancels_id_is_credited_to_the_order(imported):
    desk = Desk()
    cancel = desk.cancel("C1", desk.place("A1"))
    desk.fill(cancel, 40)
    desk.refuse(cancel)

    result = imported(desk)

    assert result.executions == [("fill", "A1", 40)]
    assert result.plan == [("cancel", "A1", "60")]


@pytest.mark.parametrize("replay_prefix", ["B", "A"])
def test_when_both_copies_fill_the_excess_is_unwound(imported, replay_prefix):
    desk = Desk()
    for order in desk.place_all("A", TERMS[:4]):
        desk.fill(order)
    desk.restart()
    for n in (1, 2, 3):
        desk.fill(desk.place(f"{replay_prefix}{n}", TERMS[n]))

    result = imported(desk)

    assert result.duplicates == [(f"A{n}", f"{replay_prefix}{n}") for n in (1, 2, 3)]
    assert result.report("actions.csv", "action", "side", "qty") == [
        ("unwind", "buy", "110"),
        ("unwind", "sell", "120"),
        ("unwind", "buy", "130"),
    ]


def test_a_whole_day_replayed_is_not_bounded_by_one_batch(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:55])
    desk.restart(reset=True)
    desk.place_all("B", TERMS)

    result = imported(desk)

    assert result.duplicates == [(f"A{n}", f"B{n}") for n in range(55)]
    assert result.plan == [("cancel", f"A{n}", str(TERMS[n][2])) for n in range(55)]
    assert "commit_every" not in result.document("policy.json")


def test_a_log_without_a_crash_is_calm(imported):
    desk = Desk()
    desk.place_all("A", TERMS[:5])
    desk.out("5")

    result = imported(desk)

    assert "nothing was replayed" in result.summary.describe()
    assert not result.document("provenance.json")["crash_found"]
    assert result.document("incident.json") == {"crashed_at": "2026-03-09T00:00:00.120Z"}
    assert result.document("checkpoint.json")["committed_offset"] == 5
    assert (result.duplicates, result.plan, result.caveats) == ([], [], set())
