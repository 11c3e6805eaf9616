"""What did the venue answer to each message?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from replay_assets.book.limits import IN_FLIGHT, RACE
from replay_assets.columns.arrays import Ints, Mask, is_one_of, labels
from replay_assets.columns.dictionaries import same_labels
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.model.evidence import Said, State
from replay_assets.model.findings import Reason, Verdict
from replay_assets.model.recovery import RECOVERY, Result

_CODES = {verdict: np.int8(code) for code, verdict in enumerate(Verdict)}
_SHOWS_AN_ORDER = [Said.FILL, Said.BUST, Said.CORRECTION, Said.CLOSED, Said.CANCELLED, Said.UPDATE, Said.STATUS]
_ANSWERS_BY_HAND = {
    Result.DONE: Verdict.ACCEPTED,
    Result.REJECTED: Verdict.REJECTED,
    Result.NOT_FOUND: Verdict.NEVER_ARRIVED,
}


def verdicts_of(messages: pd.DataFrame, events: pd.DataFrame, about: Ints) -> pd.Series:
    """A stronger word overrules a weaker one, and of two as strong the later holds."""
    codes = np.full(len(messages) + 1, _CODES[Verdict.UNKNOWN])
    for said, verdict in _weakest_first(messages, events, about):
        rows: Ints = np.flatnonzero(said)
        subjects, words = about[rows], np.broadcast_to(verdict, len(said))[rows]
        codes[subjects] = words
        if len(contradicted := subjects[codes[subjects] != words]):
            rows = _in_verdict_order(events, rows[flag_rows(contradicted, len(codes))[subjects]], about)
            codes[about[rows]] = np.broadcast_to(verdict, len(said))[rows]
    return labels(codes[:-1], list(Verdict))


def _in_verdict_order(events: pd.DataFrame, rows: Ints, about: Ints) -> Ints:
    """Identical reports count once. A message's reports go by time if all have one, else by line."""
    told = events[["kind", "time", "run_id", "reason"]].take(rows).assign(message=about[rows]).drop_duplicates()
    is_untimed = told["message"].isin(told["message"][told["time"].isna()])
    ordered: Ints = told["time"].mask(is_untimed).sort_values(kind="stable").index.to_numpy()
    return ordered


def _weakest_first(messages: pd.DataFrame, events: pd.DataFrame, about: Ints) -> Iterator[tuple[Mask, Ints | np.int8]]:
    def says(*kinds: str) -> Mask:
        return is_one_of(events["kind"], kinds)

    new, cancel, replace = (
        holds_at((messages["msg_type"] == name).to_numpy(), about) for name in ("new", "cancel", "replace")
    )
    accepted, rejected = _CODES[Verdict.ACCEPTED], _CODES[Verdict.REJECTED]
    shows_rejected = says(Said.UPDATE, Said.STATUS) & (events["state"] == State.REJECTED).to_numpy()
    shows_cancelled = says(Said.CANCELLED) | (says(*_SHOWS_AN_ORDER) & (events["state"] == State.CANCELLED).to_numpy())
    refuses = says(Said.REJECTED) | shows_rejected

    yield says(Said.NOT_FOUND), _CODES[Verdict.NEVER_ARRIVED]
    yield says(Said.BOUNCED), rejected
    # A fill, a close or a status report under a new's or a replace's ID proves that it was accepted.
    yield (says(*_SHOWS_AN_ORDER, Said.REPLACED) & ~cancel) | (shows_cancelled & cancel), accepted
    # A refused change may carry the ID of the standing order, so it undoes no acceptance.
    yield says(Said.CHANGE_REJECTED) & ~new, rejected
    stated = refuses | says(Said.ACCEPTED) | (says(Said.REPLACED) & replace) | (says(Said.CANCELLED) & cancel)
    yield stated, np.where(refuses, rejected, accepted)
    # An order that traded was accepted, whatever else was said.
    yield says(Said.FILL) & new, accepted


def answer_under_old_ids(
    messages: pd.DataFrame, events: pd.DataFrame, about: Ints, verdicts: pd.Series, targets: Ints
) -> bool:
    """Some venues answer a change under the ID of the order that it changes. Moves those events in `about`."""
    changes = np.flatnonzero((verdicts == Verdict.UNKNOWN) & (targets >= 0))
    if not len(changes):
        return False
    rows = np.flatnonzero(holds_at(flag_rows(targets[changes], len(messages)), about))
    told = (
        events[["time", "kind", "state", "order_qty", "order_price"]].take(rows).assign(event=rows, target=about[rows])
    )
    told = told.sort_values("time", kind="stable")
    # The first word on the order itself is its own verdict.
    is_first = ~told[told["kind"] != Said.PENDING].duplicated("target").reindex(told.index, fill_value=True)
    asked = (
        messages[["sent_at", "msg_type", "qty", "price"]].take(changes).assign(change=changes, target=targets[changes])
    )
    both = told.assign(is_first=is_first).merge(asked, on="target")
    is_cancel = both["msg_type"] == "cancel"
    answers = is_cancel & (
        (both["kind"] == Said.CANCELLED) | ((both["kind"] == Said.UPDATE) & (both["state"] == State.CANCELLED))
    )
    has_its_terms = same_labels(both["order_qty"], both["qty"]) & same_labels(both["order_price"], both["price"])
    answers |= ~is_cancel & ((both["kind"] == Said.REPLACED) | ((both["kind"] == Said.UPDATE) & has_its_terms))
    answers |= both["kind"].isin([Said.CHANGE_REJECTED, Said.REJECTED]) & both["time"].notna()
    both = both[answers & ~(both["time"] < both["sent_at"]) & ~both["is_first"]]
    both = both.drop_duplicates("event").drop_duplicates("change")
    about[both["event"]] = both["change"]
    return bool(len(both))


def too_late(messages: pd.DataFrame, events: pd.DataFrame, about: Ints, verdicts: pd.Series, targets: Ints) -> Mask:
    """A history lists no refusals, so a cancel of an order that it shows as filled by then needs no verdict."""
    is_late = np.zeros(len(messages), bool)
    if (is_history := is_one_of(events["source"], ["venue"])).any():
        filled = np.flatnonzero(is_history & is_one_of(events["state"], [State.FILLED]) & (about >= 0))
        cancels = np.flatnonzero((verdicts == Verdict.UNKNOWN) & (messages["msg_type"] == "cancel"))
        filled = filled[flag_rows(targets[cancels], len(messages))[about[filled]]]
        filled_at = events["time"].take(filled).groupby(about[filled]).max().reindex(targets[cancels])
        is_late[cancels] = filled_at.to_numpy() <= (messages["sent_at"].take(cancels) + pd.Timedelta(RACE)).to_numpy()
    return is_late


def with_answers_by_hand(verdicts: pd.Series, messages: pd.DataFrame, recovery: pd.DataFrame) -> pd.Series:
    """The journal answers only what the venue has not. Its last answer to a query holds."""
    entries = RECOVERY.rows(recovery[recovery["reason"] == Reason.NO_VERDICT])
    answers = {
        (entry.step_clordid, entry.step_sent_at): _ANSWERS_BY_HAND.get(Result(entry.result)) for entry in entries
    }
    rows = np.flatnonzero(verdicts == Verdict.UNKNOWN) if answers else np.zeros(0, int)
    asked = zip(messages["clordid"].take(rows), messages["sent_at"].take(rows).astype(np.int64), strict=True)
    for row, key in zip(rows.tolist(), asked, strict=True):
        if answer := answers.get(key):
            verdicts.iloc[row] = answer
    return verdicts


def with_in_flight(verdicts: pd.Series, messages: pd.DataFrame, as_of: int) -> pd.Series:
    is_young = messages["sent_at"] > pd.Timestamp(as_of - IN_FLIGHT)
    return verdicts.mask((verdicts == Verdict.UNKNOWN) & is_young, Verdict.IN_FLIGHT)
