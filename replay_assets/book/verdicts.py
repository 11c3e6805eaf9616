"""What did the venue answer to each message?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from replay_assets.book.limits import IN_FLIGHT, RACE
from replay_assets.columns.arrays import Ints, Mask, is_one_of, labels, pick
from replay_assets.columns.dictionaries import same_labels
from replay_assets.columns.rows import flag_rows, holds_at, only_where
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
    """A stronger word overrules a weaker one."""
    codes = np.full(len(messages), _CODES[Verdict.UNKNOWN])
    for said, verdict in _weakest_first(messages, events, about):
        if said.any():
            codes[flag_rows(only_where(said, about), len(codes))] = _CODES[verdict]
    return labels(codes, list(Verdict))


def _last_refusals(events: pd.DataFrame, about: Ints, accepts: Mask, refuses: Mask, message_count: int) -> Mask:
    """Where a message was both accepted and refused, the later word holds."""
    is_of_refused = holds_at(flag_rows(about[refuses], message_count), about)
    is_disputed = holds_at(flag_rows(about[accepts & is_of_refused], message_count), about)
    if not is_disputed.any():
        return refuses
    rows = _in_verdict_order(events, np.flatnonzero(is_disputed & (accepts | refuses)), about)
    lasts = rows[~pd.Index(about[rows]).duplicated(keep="last")]
    return refuses & (~is_disputed | flag_rows(lasts, len(events)))


def _in_verdict_order(events: pd.DataFrame, rows: Ints, about: Ints) -> Ints:
    """Identical reports count once. A message's reports go by time if all have one, else by line."""
    told = events[["kind", "time", "run_id", "reason"]].take(rows).assign(message=about[rows]).drop_duplicates()
    is_untimed = told["message"].isin(told["message"][told["time"].isna()])
    ordered: Ints = told["time"].mask(is_untimed).sort_values(kind="stable").index.to_numpy()
    return ordered


def _weakest_first(messages: pd.DataFrame, events: pd.DataFrame, about: Ints) -> Iterator[tuple[Mask, Verdict]]:
    def says(*kinds: str) -> Mask:
        return is_one_of(events["kind"], kinds)

    about_type = pick(messages["msg_type"], about)
    new, cancel, replace = (is_one_of(about_type, [name]) for name in ("new", "cancel", "replace"))
    accepted, rejected = Verdict.ACCEPTED, Verdict.REJECTED
    shows_rejected = says(Said.UPDATE, Said.STATUS) & (events["state"] == State.REJECTED).to_numpy()
    shows_cancelled = says(Said.CANCELLED) | (says(*_SHOWS_AN_ORDER) & (events["state"] == State.CANCELLED).to_numpy())
    refuses = says(Said.REJECTED) | shows_rejected

    yield says(Said.NOT_FOUND), Verdict.NEVER_ARRIVED
    yield says(Said.BOUNCED), rejected
    # A fill, a close or a status report under a new's or a replace's ID proves that it was accepted.
    yield (says(*_SHOWS_AN_ORDER, Said.REPLACED) & ~cancel) | (shows_cancelled & cancel), accepted
    # A refused change may carry the ID of the standing order, so it undoes no acceptance.
    yield says(Said.CHANGE_REJECTED) & ~new, rejected
    accepts = says(Said.ACCEPTED) | (says(Said.REPLACED) & replace) | (says(Said.CANCELLED) & cancel)
    yield accepts, accepted
    yield _last_refusals(events, about, accepts, refuses, len(messages)), rejected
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
