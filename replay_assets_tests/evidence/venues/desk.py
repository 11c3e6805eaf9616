"""A desk that keeps only an orders table, and a venue that it can export from."""

import csv
from dataclasses import replace

from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.venues import read_venue_histories
from replay_assets.evidence.venues.events import events_of
from replay_assets.model.evidence import VENUE_EVENTS
from replay_assets.model.settings import Policy
from replay_assets.orchestration.workspace import Workspace
from replay_assets_tests.evidence.venues.exports import SYMBOLS, Placed, answers, iso, order_id, text_of

_COLUMNS = ["signal_id", "sent_at", "msg_type", "clordid", "orig_clordid", "order_id", "symbol", "side", "qty", "price"]
_LATENCY = 0.03


def read(folder, files, policy=None):
    """`files` maps names to bytes, text or JSON values."""
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else text_of(content).encode())
    return read_venue_histories([EvidenceFile.pin(folder / name) for name in files], policy or Policy())


def said(reading, *columns, kind=None):
    events = [
        event for event in VENUE_EVENTS.rows(events_of(reading.orders, reading.fills)) if kind in (None, event.kind)
    ]
    return [tuple(getattr(event, name) for name in columns) for event in events]


class Desk:
    """Each call takes two seconds."""

    def __init__(self, folder, venue="binance", symbol=None):
        self.folder, self.venue, self.symbol = folder, venue, symbol or SYMBOLS[venue]
        self.sent, self.orders, self.now, self._exports = [], {}, 0.2, 0
        (folder / "venue").mkdir(parents=True, exist_ok=True)

    def wait(self, seconds=2):
        self.now += seconds
        return self.now + _LATENCY

    def new(self, signal, clordid, qty, price=50, side="buy", arrives=True, symbol=None):
        order = Placed(101 + len(self.orders), clordid, self.wait(), qty, price, side, symbol)
        if arrives:
            self.orders[clordid if clordid not in self.orders else f"{clordid} again"] = order
        self._log(signal, "new", clordid, None, order, has_number=arrives)
        return order

    def fill(self, clordid, qty, price=50):
        order = self.orders[clordid]
        order.fills.append((self.wait(), qty, price))
        order.state = "filled" if order.filled == order.qty else order.state

    def cancel(self, clordid, signal=None, under=None):
        """Without `under`, its own ClOrdID, it is done on the venue's screen."""
        order = self.orders[clordid]
        order.state, order.changed = "cancelled", self.wait()
        if under:
            self._log(signal, "cancel", under, clordid, order)

    def cancel_in_vain(self, clordid, signal, under):
        self.wait()
        self._log(signal, "cancel", under, clordid, self.orders[clordid])

    def amend(self, clordid, open_qty, price=50, signal=None, under=None, anew=None):
        """In place, or as a new order that starts unfilled."""
        order = self.orders[clordid]
        order.changed = self.wait()
        if self.venue in ("alpaca", "kis", "upbit") if anew is None else anew:
            order.state, number = "replaced", 101 + len(self.orders)
            order = replace(order, state="open", at=order.changed, fills=[], replaces=order.number, number=number)
            order.clordid = under or f"auto-{number}"
            self.orders[order.clordid] = order
        order.qty, order.price, order.amendments = open_qty + order.filled, price, order.amendments + 1
        if under:
            self._log(signal, "replace", under, clordid, order, has_number=True)
        return order

    def _log(self, signal, msg_type, clordid, orig, order, has_number=False):
        number = order_id(self.venue, order.number) if has_number and self.venue == "kis" else None
        terms = (order.symbol or self.symbol, order.side, order.qty, order.price)
        self.sent.append(
            dict(zip(_COLUMNS, (signal, iso(self.now), msg_type, clordid, orig, number, *terms), strict=True))
        )

    def export(self, fills=True, orders=None):
        """Beside the earlier exports, under a name that sorts before theirs."""
        self._exports += 1
        for name, answer in answers(self.venue, list(self.orders.values()) if orders is None else orders).items():
            if fills or name != "fills":
                self.save(f"{100 - self._exports}-{name}.{'xml' if self.venue == 'ibkr' else 'json'}", answer)
        return self

    def save(self, name, answer):
        (self.folder / "venue" / name).write_text(text_of(answer))

    def value(self, name):
        with (self.folder / "sent.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, list(self.sent[0]))
            writer.writeheader()
            writer.writerows(self.sent)
        with Workspace(self.folder) as workspace:
            return workspace.value(name)

    def steps(self):
        self.book = self.value("book")
        return [
            f"{step.action} {step.side if step.action in ('unwind', 'send') else step.clordid} {step.qty}"
            for step in self.book.plan.itertuples()
        ]

    def action_id(self, action):
        return self.book.plan["action_id"][self.book.plan["action"] == action].iloc[0]
