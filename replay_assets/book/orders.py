"""An order as the rules see it: its signals, and its messages with what the venue said of each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from replay_assets.book.batches import batches
from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.model.evidence import VENUE_EVENTS, Basis, Message, Signal, VenueEvent
from replay_assets.model.findings import Links, Verdict
from replay_assets.model.table import Table, texts

if TYPE_CHECKING:
    from replay_assets.book.copies import Copy

_BY_CONTENT = (Basis.POSITION, Basis.INFERRED, Basis.POSSIBLE)


@dataclass(slots=True, kw_only=True, eq=False)
class Wish(Signal):
    """An order signal, and whether it counts: one that was neither sent nor skipped is the strategy's own business."""

    row: int = -1
    was_sent: bool = True
    was_passed_over: bool = False

    @property
    def was_skipped(self) -> bool:
        return self.was_passed_over and not self.was_sent


@dataclass(slots=True, kw_only=True, eq=False)
class Sent(Message):
    """A message with its links."""

    signal_row: int = -1
    verdict: str = Verdict.ACCEPTED
    target: "Sent | None" = None
    # Whether it went out more than once, has a broken chain or has no verdict.
    is_touched: bool = False
    is_repeat: bool = False
    # Whether no log of the sender has it, but only the venue or the journal.
    is_unlogged: bool = False
    # How many earlier messages of its order have its ClOrdID and its time.
    twin_number: int = 0
    # Each with its row, which orders those of one instant.
    events: list[tuple[int, VenueEvent]] = field(default_factory=list)

    # What playing the order's history finds
    copy: "Copy | None" = None
    answered_at: int | None = None
    is_by_hand: bool = False

    @property
    def is_manual(self) -> bool:
        return self.is_by_hand or (self.offset is None and self.basis != Basis.COMPANION)

    @property
    def is_paired_by_content(self) -> bool:
        return self.basis in _BY_CONTENT


@dataclass(slots=True, eq=False)
class Order:
    """A `new` signal and the changes that lead back to it, for one account."""

    family: int
    wishes: list[Wish]
    sent: list[Sent]
    # Whether other orders, or messages that may or may not be its own, have its offsets too.
    has_clash: bool = False
    copies: "list[Copy]" = field(default_factory=list)

    @property
    def new(self) -> Wish | None:
        return self.wishes[0] if self.wishes and self.wishes[0].intent == "new" else None

    @property
    def news(self) -> list[Sent]:
        return [message for message in self.sent if message.msg_type == "new"]

    @property
    def is_touched(self) -> bool:
        return any(message.is_touched for message in self.sent) or any(wish.was_skipped for wish in self.wishes)


_WISHES, _SENT = Table(Wish), Table(Sent)


@dataclass(frozen=True)
class Tables:
    """The three tables and their links, with flags for the signals passed over and the touched messages."""

    signals: pd.DataFrame
    messages: pd.DataFrame
    events: pd.DataFrame
    links: Links
    is_passed_over: Mask
    is_touched: Mask

    @cached_property
    def was_sent(self) -> Mask:
        return flag_rows(self.links.messages["signal"].to_numpy(), len(self.signals))

    @cached_property
    def is_repeat(self) -> Mask:
        return self.links.messages["first_send"].to_numpy() >= 0

    def rows_of(self, families: Mask) -> tuple[tuple[Ints, Ints], ...]:
        """The flagged families' order signals, messages and events: for each table, the families and the rows."""
        about, of_messages = self.links.events["message"].to_numpy(), self.links.messages["family"].to_numpy()
        of_signals, is_chosen = self.links.signals["family"].to_numpy(), holds_at(families, of_messages)
        signals = np.flatnonzero(holds_at(families, of_signals) & (self.signals["intent"] != "hold").to_numpy())
        messages, events = np.flatnonzero(is_chosen), np.flatnonzero(holds_at(is_chosen, about))
        return (of_signals[signals], signals), (of_messages[messages], messages), (of_messages[about[events]], events)

    def orders(self, families: Mask) -> Iterator[Order]:
        """Those of the flagged families, by stream and offset."""
        about, was_sent = self.links.events["message"].to_numpy(), self.was_sent
        for batch in batches(*self.rows_of(families)):
            wishes, sent = batch.grouped(0, _WISHES, self.signals), batch.grouped(1, _SENT, self.messages)
            for row, wish in (item for family in wishes.values() for item in family.items()):
                wish.row, wish.was_sent, wish.was_passed_over = row, bool(was_sent[row]), bool(self.is_passed_over[row])
            by_row = {row: message for family in sent.values() for row, message in family.items()}
            self._link(by_row, sent)
            rows = batch.parts[2][1]
            for row, message, event in zip(
                rows.tolist(), about[rows].tolist(), VENUE_EVENTS.rows(self.events, rows), strict=True
            ):
                by_row[message].events.append((row, event))
            for family in sorted(wishes.keys() | sent.keys()):
                yield from _by_account(
                    family, list(wishes.get(family, {}).values()), list(sent.get(family, {}).values())
                )

    def _link(self, by_row: dict[int, Sent], by_family: dict[int, dict[int, Sent]]) -> None:
        rows = np.fromiter(by_row, np.int64, len(by_row))
        linked = self.links.messages[["verdict", "family", "signal", "target"]].take(rows)
        facts = (linked["family"], linked["signal"], linked["target"], self.is_touched[rows], self.is_repeat[rows])
        for message, verdict, family, signal, target, is_touched, is_repeat in zip(
            by_row.values(), texts(linked["verdict"]), *(column.tolist() for column in facts), strict=True
        ):
            message.verdict, message.signal_row, message.target = str(verdict), signal, by_family[family].get(target)
            message.is_touched, message.is_repeat = is_touched, is_repeat


def _by_account(family: int, wishes: list[Wish], sent: list[Sent]) -> Iterator[Order]:
    """A signal that goes to several accounts makes one order in each. A change goes with the message that it names."""
    wishes.sort(key=lambda wish: wish.row != family)
    homes: dict[Sent, tuple[str | None, int | None]] = {}
    orders: dict[tuple[str | None, int | None], list[Sent]] = {}
    seen: dict[tuple[str, int], int] = {}
    for message in sent:
        own = (message.account, message.part)
        if message.msg_type != "new" and own not in orders:
            own = next((home for home in orders if message.account in (None, home[0])), own)
        homes[message] = home = homes.get(message.target, own) if message.target else own
        orders.setdefault(home, []).append(message)
        message.twin_number = seen[message.clordid, message.sent_at] = (
            seen.get((message.clordid, message.sent_at), -1) + 1
        )
    accounts = {message.account for message in sent if message.msg_type == "new"}
    has_clash = any(message.part for message in sent) or (None in accounts and len(accounts) > 1)
    for messages in orders.values() or [[]]:
        yield Order(family, wishes, messages, has_clash)
