"""What the venue's messages say of each order message."""

import pytest

from replay_assets_tests.evidence.fix.desk import TERMS, Desk

ACCEPTED, REJECTED = "accepted", "rejected"


def test_pending_is_no_verdict_and_a_fill_proves_acceptance(imported):
    desk = Desk()
    desk.report(desk.new("PENDING"), "A", t32=100)
    desk.fill(desk.new("FILLED", TERMS[1]))

    result = imported(desk)

    assert result.verdicts == [("FILLED", ACCEPTED)]
    assert result.executions == [("fill", "FILLED", 110)]


def test_fix_41_acknowledges_with_a_fill_of_nothing(imported):
    desk = Desk(version="FIX.4.1")
    desk.report(desk.new("A1"), "2", t39=0, t32=0, t20=0)

    result = imported(desk)

    assert (result.verdicts, result.executions) == ([("A1", ACCEPTED)], [])


def test_a_duplicate_reject_does_not_close_the_first_order(imported):
    desk = Desk()
    first = desk.place_all("A", TERMS[:3])[2]
    desk.restart()
    desk.report(desk.new("A2", TERMS[2]), "8", t103=6, t39=1, t37=first.order_id, t58="Duplicate ClOrdID")
    desk.fill(first, 20)
    desk.report(desk.cancel("C", first), "4")

    result = imported(desk)

    assert result.verdicts[2:] == [("A2", ACCEPTED), ("A2", REJECTED), ("C", ACCEPTED)]
    assert result.evidence("sent.csv", "offset") == ["1", "2", "3", "3", "4"]
    assert (result.duplicates, result.plan) == ([], [])


def test_rejects_are_linked_by_sequence_number_or_business_id(imported):
    desk = Desk()
    first, _, third = (desk.new(f"A{n}", TERMS[n]) for n in range(3))
    desk.back("3", t45=first.fields[34], t58="Bad tag")
    desk.back("j", t379="A1", t372="D", t58="Halted")
    desk.out("3", t45=third.fields[34])

    assert imported(desk).evidence("acks.jsonl", "clordid", "status", "reason") == [
        ("A0", REJECTED, "Bad tag"),
        ("A1", REJECTED, "Halted"),
    ]


def test_a_reject_after_a_sequence_reset_is_not_about_the_old_number(imported):
    desk = Desk()
    order = desk.new("A1")
    desk.restart(reset=True)
    assert desk.out("0")[34] == order.fields[34]
    desk.back("3", t45=order.fields[34])

    assert imported(desk).verdicts == []


def test_a_bounced_resend_leaves_the_order_accepted(imported):
    desk = Desk()
    order = desk.place("A1")
    desk.resend(order.fields)
    desk.back("3", t45=order.fields[34], t58="SendingTime accuracy problem")

    assert imported(desk).verdicts == [("A1", ACCEPTED)]


def test_refused_orders_that_lack_tags_do_not_stop_the_import(imported):
    desk = Desk()
    desk.place("A1")
    for missing in ("t11", "t55", "t52"):
        order = desk.new(missing, TERMS[1], **{missing: None})
        desk.back("3", t45=order.fields[34])

    result = imported(desk)

    assert result.verdicts == [("A1", ACCEPTED), ("(no ClOrdID #1 at fix-0.log:5)", REJECTED), ("t52", REJECTED)]
    assert result.summary.skipped["orders without a symbol, side or quantity"] == 1
    assert result.plan == []


@pytest.mark.parametrize("flag", [None, "Y"])
def test_a_repeated_acceptance_is_not_the_replays(imported, flag):
    desk = Desk()
    first = desk.place_all("A", TERMS[:3])[2]
    desk.restart()
    desk.new("A2", TERMS[2])
    desk.report(first, "0", t97=flag)

    result = imported(desk)

    assert result.duplicates == []
    assert [step[:2] for step in result.plan] == [("query", "A2")]


def test_a_fill_of_the_first_copy_does_not_prove_the_replay_accepted(imported):
    desk = Desk()
    first = desk.place_all("A", TERMS[:3])[2]
    desk.restart()
    desk.new("A2", TERMS[2])
    desk.fill(first, 5, t37=None)

    assert imported(desk).duplicates == []


def test_an_acceptance_that_was_in_flight_goes_to_the_first_copy(imported):
    desk = Desk()
    desk.place("A0")
    first = desk.new("A1", TERMS[1])
    desk.restart()
    second = desk.new("A1", TERMS[1])
    desk.report(first, "0")
    desk.report(second, "8", t103=6)

    assert imported(desk).evidence("acks.jsonl", "run_id", "status")[1:] == [("run-01", ACCEPTED), ("run-02", REJECTED)]


def test_pipelined_messages_with_one_id_are_answered_in_turn(imported):
    desk = Desk()
    orders = [desk.new("SAME", t38=qty) for qty in (1, 2, 3)]
    for order, exec_type in zip(orders, "080", strict=True):
        desk.report(order, exec_type)

    assert [status for _, status in imported(desk).verdicts] == [ACCEPTED, REJECTED, ACCEPTED]


def test_a_verdict_is_withheld_if_it_would_be_read_as_an_earlier_messages(imported):
    desk = Desk()
    desk.new("SAME", TERMS[0])
    desk.place("SAME", TERMS[1])

    result = imported(desk)

    assert result.verdicts == []
    assert "verdict_withheld" in result.caveats


@pytest.mark.parametrize(("answer", "rows", "duplicates"), [("same", 1, 0), ("refused", 1, 0), ("another", 2, 1)])
def test_a_possible_resend_is_a_second_order_only_if_the_venue_took_it(imported, answer, rows, duplicates):
    desk = Desk()
    first = desk.place("A1")
    desk.restart()
    again = desk.new("A1", t97="Y")
    desk.report(first if answer == "same" else again, "8" if answer == "refused" else "0")

    result = imported(desk)

    assert (result.summary.order_messages, len(result.duplicates)) == (rows, duplicates)
    assert result.summary.accepted == rows


def test_changes_answered_under_the_orders_old_id(imported):
    desk = Desk()
    one, two, three = desk.place_all("A", TERMS[:3])
    desk.cancel("C0", one)
    desk.report(one, "4")
    desk.replace("R1", two, 500, 71_000)
    desk.report(two, "5")
    desk.cancel("C2", three)
    desk.back("9", t11="A2", t39=0)

    result = imported(desk)

    assert result.verdicts[3:] == [("C0", ACCEPTED), ("R1", ACCEPTED), ("C2", REJECTED)]
    assert result.plan == [("cancel", "A2", "120")]


def test_a_cancel_may_name_its_order_by_order_id_or_share_its_id(imported):
    desk = Desk()
    one = desk.place("A0")
    desk.report(desk.cancel("C0", one, t41=None, t37=one.order_id, t55=None, t54=None, t38=None), "4")
    two = desk.new("A1", TERMS[1])
    cancel = desk.cancel("A1", two)
    desk.report(two, "0")
    desk.report(cancel, "4")

    result = imported(desk)

    assert result.evidence("signals.jsonl", "ref_offset") == [None, 1, None, 3]
    assert (result.summary.accepted, result.plan, result.caveats) == (4, [], set())


@pytest.mark.parametrize("venue_ahead", [-3600, -17, 0, 17, 9 * 3600])
@pytest.mark.parametrize("split", [False, True])
def test_the_venues_clock_does_not_move_a_fill_to_another_order(imported, venue_ahead, split):
    desk = Desk(venue_ahead=venue_ahead)
    desk.place_all("A", TERMS[5:8])
    desk.fill(desk.place("ID", TERMS[0], t38=10), t37=None)
    desk.restart(2)
    second = desk.place("ID", TERMS[0])
    desk.fill(second, 30, t37=None)
    desk.refuse(desk.cancel("C", second))
    lines = desk.text().splitlines(keepends=True)
    logs = [b"".join(line for line in lines if party in line) for party in (b"49=DESK", b"49=VENUE")]

    assert imported(*logs if split else [desk]).plan == [("cancel", "ID", "70")]


def test_a_change_rejected_under_the_orders_id_does_not_reject_the_order(imported):
    desk = Desk()
    live = desk.place("A0")
    desk.cancel("C0", live)
    desk.report(live, "8")
    refused = desk.new("A1", TERMS[1])
    desk.cancel("C1", refused)
    desk.report(refused, "8")

    assert imported(desk).verdicts == [("A0", ACCEPTED), ("C0", REJECTED), ("A1", REJECTED)]


def test_replaces_that_keep_the_orders_id(imported):
    desk = Desk()
    order = desk.place("ID")
    for price in (71_000, 72_000, 71_000):
        desk.report(desk.replace("ID", order, 100, price), "5")

    result = imported(desk)

    assert (result.summary.accepted, result.plan, result.caveats) == (4, [], set())
