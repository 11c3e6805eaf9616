"""Can the evidence be trusted? A duplicate is a finding; only doubt about the evidence fails a check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from replay_assets.columns.amounts import plain
from replay_assets.columns.arrays import Mask, has_several, is_one_of, pick, text_rows
from replay_assets.columns.dictionaries import same_labels
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.guard.venues import misfit
from replay_assets.model.crash import Cause, Crash
from replay_assets.model.evidence import WIDER_SOURCES, Said
from replay_assets.model.findings import Book, Links, Verdict
from replay_assets.model.provenance import Provenance
from replay_assets.model.settings import Policy
from replay_assets.model.sides import sign, signs
from replay_assets.model.streams import NO_OFFSET, Streams, offsets_in

_EXAMPLES = 5
_MESSAGE = ["file", "line", "run_id", "stream", "offset", "msg_type", "clordid"]
_SIGNAL = ["file", "line", "stream", "offset"]
_TRADES = [Said.FILL, Said.BUST, Said.CORRECTION, Said.CLOSED]
_ABOUT_NO_MESSAGE = [Said.MASS_CANCELLED, Said.DISCONNECTED]


@dataclass(frozen=True)
class Check:
    name: str
    failures: int
    examples: Sequence[Mapping[str, str]]

    @classmethod
    def of(cls, name: str, failing: pd.DataFrame, failures: int | None = None) -> "Check":
        examples = text_rows(failing, np.arange(len(failing))[:_EXAMPLES])
        return cls(name, len(failing) if failures is None else failures, examples)

    @classmethod
    def where(cls, name: str, table: pd.DataFrame, failing: Mask | pd.Series) -> "Check":
        rows = np.flatnonzero(failing)
        return cls(name, len(rows), text_rows(table, rows[:_EXAMPLES]))


def check_evidence(
    signals: pd.DataFrame,
    messages: pd.DataFrame,
    venue_events: pd.DataFrame,
    links: Links,
    crash: Crash,
    provenance: Provenance,
    policy_json: Policy,
) -> list[Check]:
    torn = [(file.name, line) for file in provenance.files for line in file.torn_lines]
    lacks_verdict = (links.messages["verdict"] == Verdict.UNKNOWN) & ~links.messages["too_late"]
    has_odd_side = (signals["intent"] == "new") & ~is_one_of(
        signals["side"], filter(sign, signals["side"].cat.categories)
    )
    return [
        Check.of("no_torn_line", pd.DataFrame(torn, columns=["file", "line"])),
        Check.where("messages_have_verdicts", messages[_MESSAGE], lacks_verdict),
        *_events_have_messages(venue_events, links),
        _sent_terms_match_signals(signals, messages, links, "signals" in provenance.reconstructed),
        Check.where("offsets_name_one_order", messages[[*_MESSAGE, "qty"]], (messages["part"] > 0).fillna(False)),
        _changes_have_targets(signals, links),
        Check.where("sides_are_recognised", signals[[*_SIGNAL, "side"]], has_odd_side),
        _restart_resumed_after_checkpoint(signals, crash, provenance.is_guarded),
        _sent_ids_are_not_reused(messages, links),
        Check.of("id_rule_is_stable", pd.DataFrame({"field": policy_json.id_rule.per_run_fields})),
        _ids_fit_the_venue(policy_json, provenance.venue),
    ]


def check_unwinds(book: Book) -> Check:
    overdone = book.overdone[["account", "symbol", "instrument", "clordid", "side"]]
    too_much = pd.Series(map(plain, book.overdone["qty"]), dtype="str")
    return Check.of("unwinds_match_excess", overdone.assign(qty=too_much))


def _ids_fit_the_venue(policy: Policy, venue: str | None) -> Check:
    why = misfit(policy.id_rule, venue) if policy.states_id_rule else None
    return Check.of("ids_fit_the_venue", pd.DataFrame([(venue, why)] if why else [], columns=["venue", "why"]))


def _events_have_messages(events: pd.DataFrame, links: Links) -> tuple[Check, Check]:
    about = links.events["message"].to_numpy()
    is_ours, is_trade = ~is_one_of(events["source"], WIDER_SOURCES), is_one_of(events["kind"], _TRADES)
    is_stray = is_ours & (about < 0) & ~is_one_of(events["kind"], _ABOUT_NO_MESSAGE)
    place = ["file", "line", "kind", "clordid"]
    return (
        Check.where("verdicts_have_messages", events[[*place, "run_id"]], is_stray & ~is_trade),
        Check.where("executions_have_orders", events[[*place, "exec_id", "qty"]], is_stray & is_trade),
    )


def _sent_terms_match_signals(
    signals: pd.DataFrame, messages: pd.DataFrame, links: Links, are_reconstructed: bool
) -> Check:
    """A cancel need not repeat the terms, and a signal may leave the price, or each account's share, to the sender."""
    if are_reconstructed:
        return Check("sent_terms_match_signals", 0, [])
    rows = links.messages["signal"].to_numpy()
    pairs = {"msg_type": "intent", "symbol": "symbol", "side": "side", "qty": "qty", "price": "limit_px"}
    same = {name: same_labels(messages[name], signals[asked], rows) for name, asked in pairs.items()}
    other = np.flatnonzero(~same["side"])
    same["side"][other] = signs(pick(messages["side"], other)) * signs(pick(signals["side"], rows[other])) > 0
    same["price"] |= ~holds_at(signals["limit_px"].notna().to_numpy(), rows)
    if has_several(messages["account"]):
        same["qty"] |= (messages["account"].groupby(rows).transform("nunique") > 1).to_numpy()
    same_terms = same["symbol"] & same["side"] & same["qty"] & same["price"]
    differs = ~same["msg_type"] | ~(same_terms | (messages["msg_type"] == "cancel").to_numpy())
    failing = np.flatnonzero(differs & messages["offset"].notna())
    shown = failing[:_EXAMPLES]
    wanted = {f"signal_{asked}": pick(signals[asked], rows[shown]).array for asked in pairs.values()}
    return Check.of("sent_terms_match_signals", messages[[*_SIGNAL, *pairs]].take(shown).assign(**wanted), len(failing))


def _changes_have_targets(signals: pd.DataFrame, links: Links) -> Check:
    has_target = holds_at((signals["intent"] != "hold").to_numpy(), links.signals["ref"].to_numpy())
    is_change = is_one_of(signals["intent"], ["cancel", "replace"])
    return Check.where("changes_have_targets", signals[[*_SIGNAL, "intent"]], is_change & ~has_target)


def _restart_resumed_after_checkpoint(signals: pd.DataFrame, crash: Crash, is_guarded: bool) -> Check:
    """A guarded sender reads from the checkpoint too, but is silent on what it has already sent."""
    streams, is_order = Streams(signals), (signals["intent"] != "hold").to_numpy()

    def first_order_after(stream: str | None, offset: int) -> int | None:
        after = slice(streams.row_after(stream, offset), streams.span(stream).stop)
        return int(streams.offsets[after][is_order[after].argmax()]) if is_order[after].any() else None

    failing = []
    for at in crash.streams:
        if at.resumed_offset is not None and at.is_stated and crash.cause != Cause.NONE:
            expected = first_order_after(at.stream, at.committed_offset)
            unsent = first_order_after(at.stream, at.last_sent_offset)
            left_no_gap = unsent is None or at.resumed_offset <= unsent
            if at.resumed_offset != expected and not (is_guarded and left_no_gap):
                failing.append((crash.resumed_run, at.stream, at.resumed_offset, at.committed_offset, expected))
    columns = ["run_id", "stream", "offset", "committed_offset", "expected_offset"]
    return Check.of("restart_resumed_after_checkpoint", pd.DataFrame(failing, columns=columns))


def _sent_ids_are_not_reused(messages: pd.DataFrame, links: Links) -> Check:
    ids, offsets, targets = (
        links.messages["id_code"].to_numpy(),
        offsets_in(messages["offset"]),
        links.messages["target"],
    )
    shared = np.flatnonzero(holds_at(flag_rows(ids[ids != np.arange(len(ids), dtype=ids.dtype)], len(ids)), ids))
    # Some venues take a change under its order's own ID.
    shared = shared[
        (offsets[shared] != NO_OFFSET) & ((targets.take(shared) < 0) | (ids[targets.take(shared)] != ids[shared]))
    ]
    uses = messages[_MESSAGE].take(shared).drop_duplicates(["clordid", "stream", "offset"])
    reused = uses[uses["clordid"].duplicated(keep=False)].sort_values("clordid", kind="stable")
    return Check.of("sent_ids_are_not_reused", reused, reused["clordid"].nunique())
