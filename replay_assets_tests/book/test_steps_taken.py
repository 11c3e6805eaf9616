"""A step once taken leaves the plan, and counts once."""

import re

import pytest

from replay_assets import UsageError
from replay_assets.model.crash import Cause
from replay_assets_tests.book.ledger import Ledger


def test_an_action_id_is_a_valid_clordid_and_outlasts_later_evidence(doubled):
    (before,) = doubled.steps()
    doubled.fill("A", 10)
    assert re.fullmatch("[A-Z0-9]{14}", before.action_id)
    assert doubled.steps()[0].action_id == before.action_id


def test_a_manual_change_never_changes_what_is_wanted(doubled):
    doubled.by_hand("cancel", "M1", orig="B")
    assert doubled.plan() == []
    doubled.by_hand("replace", "M2", orig="A", qty=70)
    assert doubled.plan() == ["replace M2 100"]


def test_a_refused_step_is_not_advised_again_until_the_query_is_answered(doubled):
    doubled.by_hand("cancel", "M1", orig="A", verdict="rejected")
    assert doubled.plan() == ["query A 100 step_refused"]
    doubled.done("query")
    assert doubled.plan() == ["cancel A 100"]
    doubled.done("cancel", "rejected")
    assert doubled.plan() == ["query A 100 step_refused"]
    doubled.done("query", qty=100)
    assert doubled.plan() == ["cancel B 100"]


def test_a_refusal_that_the_evidence_explains_needs_no_query(doubled):
    doubled.by_hand("cancel", "M1", orig="A", verdict="rejected")
    doubled.fill("A", 100)
    assert doubled.plan() == ["cancel B 100"]


def test_steps_by_telephone(doubled):
    doubled.fill("A", 30)
    doubled.done("cancel")
    doubled.done("replace", clordid="PHONE")
    assert (doubled.book().status, doubled.copies()[1]) == ("closed", ("PHONE", "live", 70, 0))
    doubled.fill("PHONE", 70)
    assert (doubled.plan(), doubled.copies()[1]) == ([], ("PHONE", "filled", 0, 70))


def test_the_venues_later_word_beats_the_journal(doubled):
    doubled.done("cancel")
    doubled.say("status", "A", state="live", leaves_qty=100)
    assert doubled.plan() == ["cancel A 100"]


def test_a_cancel_of_less_than_was_open_means_that_some_filled(doubled):
    doubled.done("cancel", qty=70)
    assert doubled.plan() == ["query A fills_unknown"]
    doubled.done("query", qty=30)
    assert doubled.plan() == ["replace B 70"]


@pytest.mark.parametrize(
    ("answer", "plan"),
    [
        ({}, ["cancel A 100"]),
        ({"qty": 100}, ["cancel B 100"]),
        ({"qty": 30, "ended": True}, ["replace B 70"]),
        ({"result": "not_found"}, []),
        ({"result": "rejected"}, []),
    ],
)
def test_the_answer_to_a_missing_verdict(ledger, answer, plan):
    ledger.send(0, "A", verdict=None)
    ledger.crash()
    ledger.send(0, "B")
    assert ledger.plan() == ["query A 100 no_verdict"]
    ledger.done("query", **answer)
    assert ledger.plan() == plan


def test_a_working_unwind_is_not_advised_again(overfilled):
    overfilled.by_hand("new", "M", side="sell", qty=60)
    assert overfilled.plan() == ["unwind 40"]
    overfilled.done("unwind", price=9)
    assert (overfilled.plan(), overfilled.book().status) == ([], "open")
    overfilled.fill("M", 60, price=10.5, fee=1)
    outcome = overfilled.outcome()
    assert overfilled.book().status == "closed"
    assert (outcome.unwound_qty, outcome.open_qty, outcome.fees) == (100, 0, 3)
    assert outcome.realised == 60 * 10.5 + 40 * 9 - 100 * 11 - 3


def test_what_is_left_after_an_unwind_gets_an_id_that_the_venue_has_not_seen(doubled):
    doubled.fill("A", 100)
    used = []
    for qty in (30, 20, 50):
        doubled.fill("B", qty)
        step = doubled.steps()[-1]
        assert (step.action, step.qty, step.action_id in used) == ("unwind", qty, False)
        doubled.by_hand("new", step.action_id, side="sell", qty=qty)
        doubled.fill(step.action_id, qty)
        used.append(step.action_id)
    assert doubled.book().status == "closed"


def test_an_unwind_that_was_cancelled_returns(overfilled):
    overfilled.by_hand("new", "M", side="sell")
    overfilled.fill("M", 25)
    overfilled.by_hand("cancel", "N", orig="M", side="sell")
    assert overfilled.plan() == ["unwind 75"]


@pytest.mark.parametrize(
    ("terms", "plan"),
    [
        ({}, []),
        ({"account": "other"}, ["unwind 100"]),
        ({"side": "buy"}, ["unwind 100"]),
        ({"instrument": "167=FUT 200=202609"}, ["unwind 100"]),
        ({"account": None}, ["query M 100 perhaps_unwound"]),
        ({"instrument": "200=202606"}, ["query M 100 perhaps_unwound"]),
    ],
)
def test_only_the_same_position_is_unwound(ledger, terms, plan):
    position = {"account": "fund", "instrument": "167=FUT 200=202606"}
    for clordid in "AB":
        ledger.send(0, clordid, **position)
        ledger.fill(clordid, 100)
    ledger.by_hand("new", "M", **(position | {"side": "sell"} | terms))
    ledger.fill("M", 100)
    assert ledger.plan() == plan


def test_a_manual_order_from_before_the_excess_is_no_unwind(doubled):
    doubled.by_hand("new", "M", side="sell")
    for clordid in "MAB":
        doubled.fill(clordid, 100)
    assert doubled.plan() == ["unwind 100"]


@pytest.mark.parametrize(
    ("named", "qty", "plan"), [(None, 100, []), (None, 40, ["unwind 60"]), ("M", 50, ["unwind 50"])]
)
def test_a_step_in_the_journal_and_a_log_counts_once(overfilled, named, qty, plan):
    overfilled.done("unwind", qty=qty, clordid=named)
    overfilled.by_hand("new", "M", side="sell", qty=qty)
    overfilled.fill("M", qty, price=12)
    assert (overfilled.plan(), len(overfilled.book().overdone)) == (plan, 0)
    assert overfilled.outcome().unwound_qty == qty


@pytest.mark.parametrize(("result", "plan"), [("done", []), ("dismissed", ["unwind 50"])])
def test_an_order_that_may_be_the_journals_or_the_rest_is_a_query(overfilled, result, plan):
    overfilled.done("unwind", qty=50)
    overfilled.by_hand("new", "M", side="sell", qty=50)
    overfilled.fill("M", 50)
    assert overfilled.plan() == ["query M 50 perhaps_unwound"]
    overfilled.done("query", result)
    assert overfilled.plan() == plan


def test_unwinding_too_much_is_never_corrected_by_a_step(overfilled):
    overfilled.done("unwind", qty=130)
    assert (overfilled.plan(), list(overfilled.book().overdone["qty"])) == ([], [30])


def test_a_bust_after_the_unwind_shows_as_too_much(overfilled):
    busted = overfilled.events[-1].exec_id
    overfilled.by_hand("new", "M", side="sell")
    overfilled.fill("M", 100)
    overfilled.say("bust", ref_exec_id=busted, exec_id="Z")
    assert (overfilled.plan(), list(overfilled.book().overdone["qty"])) == (["cancel B 100"], [100])


@pytest.fixture
def skipped(ledger):
    ledger.send(0, "A")
    ledger.signal(1, qty=70)
    ledger.committed = 1
    ledger.crash()
    return ledger


@pytest.mark.parametrize("name", ["clordid", "action_id"])
def test_a_skipped_order_sent_by_hand(skipped, name):
    (step,) = skipped.steps()
    skipped.by_hand("new", clordid := getattr(step, name), qty=70)
    assert (step.action, skipped.plan()) == ("send", [])
    skipped.signal(2, "cancel", ref=1)
    skipped.send(2, "C", orig="forgotten", verdict="rejected")
    assert skipped.plan() == [f"cancel {clordid} 70"]


def test_a_skipped_order_is_sent_once_though_a_refused_change_had_named_it(skipped):
    (step,) = skipped.steps()
    skipped.signal(2, "replace", ref=1, qty=60)
    skipped.send(2, "R", orig=step.clordid, verdict="rejected")
    assert skipped.plan() == [f"send {step.clordid} 60"]
    skipped.by_hand("new", step.clordid, qty=60)
    assert skipped.plan() == []


def test_a_skipped_order_perhaps_sent_under_another_id(skipped):
    skipped.by_hand("new", "M", qty=70)
    assert skipped.plan() == ["query M 70 perhaps_sent"]
    skipped.done("query")
    assert (skipped.plan(), skipped.copies()) == ([], [("M", "live", 70, 0)])


def test_a_refused_send_is_a_query(skipped):
    (step,) = skipped.steps()
    skipped.by_hand("new", step.clordid, qty=70, verdict="rejected")
    assert [(step.action, step.reason) for step in skipped.steps()] == [("query", "step_refused")]


def test_an_order_that_never_arrived_is_sent(ledger):
    ledger.send(0, "A", verdict="not_found")
    assert [(step.action, step.reason) for step in ledger.steps()] == [("send", "never_arrived")]
    ledger.done("send")
    assert ledger.book().status == "closed"


@pytest.fixture
def without_offsets():
    ledger = Ledger(basis="position")
    ledger.send(0, "A", basis="inferred")
    ledger.crash()
    ledger.send(0, "B", basis="inferred")
    return ledger


def test_without_offsets_a_replace_that_was_once_the_step_is_manual(without_offsets):
    without_offsets.fill("A", 30)
    without_offsets.fill("A", 10)
    without_offsets.signal(1, "cancel", ref=0)
    without_offsets.send(1, "M1", orig="A")
    without_offsets.signal(2, "replace", ref=0, qty=70)
    without_offsets.send(2, "M2", orig="B")
    assert without_offsets.plan() == ["replace M2 60"]


def test_without_offsets_a_cancel_of_the_last_copy_is_the_strategys(without_offsets):
    without_offsets.signal(1, "cancel", ref=0)
    without_offsets.send(1, "C", orig="B")
    assert [(step.clordid, step.reason) for step in without_offsets.steps()] == [("A", "cancel_not_applied")]


def test_without_offsets_the_action_id_settles_an_unwind(without_offsets):
    for clordid in "AB":
        without_offsets.fill(clordid, 100)
    (step,) = without_offsets.steps()
    without_offsets.signal(1, side="sell", qty=60)
    without_offsets.send(1, f"desk-{step.action_id}-1")
    assert without_offsets.plan() == ["unwind 40"]


def test_an_unwind_on_the_venues_screen_counts_by_its_id(overfilled):
    (step,) = overfilled.steps()
    overfilled.fill(step.action_id, 100, source="drop_copy")
    assert overfilled.book().status == "closed"


@pytest.mark.parametrize(("qty", "plan"), [(100, ["query web 100 perhaps_unwound"]), (7, ["unwind 100"])])
def test_an_order_that_only_the_venue_shows_may_be_the_unwind(overfilled, qty, plan):
    overfilled.fill("web", qty, source="venue", symbol="X", side="sell")
    assert overfilled.plan() == plan


def test_one_order_under_one_id_may_unwind_two(overfilled):
    overfilled.signal(1, qty=60)
    for clordid in "CD":
        overfilled.send(1, clordid)
        overfilled.fill(clordid, 60)
    overfilled.by_hand("new", action_id := overfilled.steps()[0].action_id, side="sell", qty=160)
    overfilled.fill(action_id, 160)
    assert (overfilled.plan(), len(overfilled.book().overdone)) == ([], 0)


def test_the_wrong_side_under_the_steps_id_unwinds_nothing(overfilled):
    overfilled.by_hand("new", action_id := overfilled.steps()[0].action_id)
    overfilled.fill(action_id, 100)
    assert (overfilled.plan(), len(overfilled.book().overdone)) == (["unwind 100"], 1)


def test_the_journal_hides_no_refusal(overfilled):
    action_id = overfilled.steps()[0].action_id
    overfilled.done("unwind")
    overfilled.by_hand("new", action_id, side="sell", verdict="rejected")
    assert overfilled.plan() == [f"query {action_id} 100 step_refused"]
    overfilled.done("query")
    assert overfilled.plan() == ["unwind 100"]


def test_the_rest_of_a_logged_unwind_by_telephone(overfilled):
    overfilled.by_hand("new", "M", side="sell", qty=50)
    overfilled.fill("M", 50)
    overfilled.done("unwind")
    assert overfilled.book().status == "closed"


def test_a_step_with_its_id_is_manual_though_it_has_an_offset(doubled):
    doubled.signal(1, "cancel", ref=0)
    doubled.send(1, doubled.steps()[0].action_id, orig="A")
    assert doubled.plan() == []


def test_a_send_by_telephone_is_a_copy_for_good(skipped):
    skipped.done("send", clordid="M")
    skipped.send(2, "B")
    skipped.crash()
    skipped.send(1, "C")
    assert skipped.plan() == ["cancel M 70"]


def test_no_send_is_advised_for_an_order_whose_cancel_is_waiting(skipped):
    skipped.signal(2, "cancel", ref=1)
    assert skipped.plan() == []


def test_an_order_that_the_log_lost_holds_up_the_sends(skipped):
    skipped.say("accepted", "LOST")
    assert skipped.plan() == ["query LOST not_in_log"]


def test_a_lost_line_is_placed_by_its_neighbours_if_its_verdict_has_no_time(skipped):
    skipped.say("accepted", "LOST", time=None)
    assert skipped.plan() == ["query LOST not_in_log"]


def test_a_lost_line_may_hide_the_crash_itself(ledger):
    ledger.cause = Cause.NONE
    ledger.say("accepted", "BEFORE")
    ledger.send(0, "A")
    ledger.say("accepted", "LOST")
    ledger.send(1, "B")
    ledger.say("accepted", "AFTER")
    assert ledger.plan() == ["query LOST not_in_log"]
    ledger.done("query")
    assert ledger.book().status == "closed"


def test_a_skipped_cancel_of_an_order_from_before_the_log_is_queried(ledger):
    ledger.signal(0, qty=70)
    ledger.send(1, "A")
    ledger.signal(2, "cancel", ref=0)
    ledger.committed = 2
    ledger.crash()
    assert ledger.plan() == ["query 70 before_log"]
    ledger.done("query")
    assert ledger.book().status == "closed"


def test_an_answer_may_have_the_fills_of_a_replace_without_a_verdict(ledger):
    ledger.send(0, "A", verdict=None)
    ledger.signal(1, "replace", ref=0, qty=150)
    ledger.send(1, "R", orig="A", verdict=None)
    ledger.done("query", qty=150, ended=True)
    ledger.done("query")
    assert ledger.book().status == "closed"


def test_a_cancel_under_an_unheard_order_id_ends_the_copy_that_has_none(ledger):
    ledger.send(0, "A", verdict=None)
    ledger.crash()
    ledger.send(0, "A", order_id="2")
    ledger.done("query")
    ledger.by_hand("cancel", "M", orig="A", verdict=None)
    ledger.say("cancelled", "M", order_id="1")
    assert ledger.plan() == []
    assert [state for _, state, *_ in ledger.copies()] == ["cancelled", "live"]


def test_fills_after_an_answer_add_to_it(doubled):
    doubled.say("update", "A", state="partially_filled")
    with pytest.raises(UsageError, match="that order is for 100"):
        doubled.done("query", qty=1000)
    doubled.done("query", qty=40)
    doubled.fill("A", 10)
    assert doubled.plan() == ["cancel A 50", "replace B 50"]


def test_an_order_under_a_derived_id_may_be_a_send_and_no_unwind(overfilled):
    overfilled.by_hand("new", clordid := "CO0123456789abcdef", side="sell", qty=40)
    assert overfilled.plan() == [f"query {clordid} 40 perhaps_unwound"]


def test_what_a_crash_loop_skipped_lies_beyond_the_first_checkpoint(skipped):
    skipped.signal(2, qty=80)
    skipped.crash()
    skipped.send(3, "C")
    assert [(step.action, step.offset) for step in skipped.steps()] == [("send", 1), ("send", 2)]
