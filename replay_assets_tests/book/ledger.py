"""An incident told straight into the tables, so that the book's rules are tested without files."""

from dataclasses import astuple
from decimal import Decimal

from replay_assets.book import keep_book, link
from replay_assets.model.crash import Cause, Crash, StreamCrash
from replay_assets.model.evidence import MESSAGES, SIGNALS, VENUE_EVENTS, Message, Signal, VenueEvent
from replay_assets.model.findings import BOOK, OUTCOME, PLAN
from replay_assets.model.money import Valuation
from replay_assets.model.provenance import Provenance
from replay_assets.model.recovery import RECOVERY
from replay_assets.model.settings import Policy
from replay_assets.orchestration.journal import Told, entry_for

SECOND = 10**9
_AMOUNTS = {
    "qty",
    "price",
    "limit_px",
    "stop_px",
    "fee",
    "order_qty",
    "order_price",
    "cum_qty",
    "leaves_qty",
    "avg_price",
}


def exact(terms):
    return {
        name: Decimal(str(value)) if name in _AMOUNTS and value is not None else value for name, value in terms.items()
    }


def as_rows(book):
    tables = {PLAN: book.plan, BOOK: book.copies, OUTCOME: book.outcome}
    return book.status, [list(map(astuple, table.rows(frame))) for table, frame in tables.items()]


class Shelf:
    def __init__(self):
        self._tables = {}

    def load(self, key):
        return self._tables.get(key)

    def store(self, key, table):
        self._tables = {key: table()}

    store_later = store


class Ledger:
    """Each call takes ten seconds. Messages go out as run `a` until `crash()`, then as `b`."""

    def __init__(self, basis=None):
        self.signals, self.messages, self.events, self.journal = {}, [], [], []
        self.basis, self.run, self.now, self.committed, self.is_growing = basis, "a", 1_773_000_000 * SECOND, -1, False
        self.crashed_at, self.cause, self.shelf = None, Cause.CRASH, Shelf()

    def wait(self, seconds=10):
        self.now += int(seconds * SECOND)
        return self.now

    def signal(self, offset, intent="new", ref=None, qty=100, price=10, side="buy"):
        terms = exact({"qty": qty, "limit_px": price})
        self.signals[offset] = Signal(offset=offset, intent=intent, ref_offset=ref, symbol="X", side=side, **terms)

    def send(self, offset, clordid, orig=None, verdict="accepted", order_id=None, **terms):
        if offset not in self.signals:
            self.signal(offset)
        signal = self.signals[offset]
        asked = {"qty": signal.qty, "price": signal.limit_px, "side": signal.side, "basis": self.basis}
        self._message(
            signal.intent, clordid, orig, verdict, order_id, offset=offset, run_id=self.run, **(asked | terms)
        )

    def by_hand(self, msg_type, clordid, orig=None, verdict="accepted", **terms):
        self._message(msg_type, clordid, orig, verdict, None, **({"qty": 100, "price": 10, "side": "buy"} | terms))

    def say(self, kind, clordid=None, after=10, **terms):
        self.events.append(
            VenueEvent(kind=kind, clordid=clordid, **exact({"time": self.wait(after), "source": "fix"} | terms))
        )

    def fill(self, clordid, qty, price=10, **terms):
        self.say("fill", clordid, qty=qty, price=price, **({"exec_id": f"E{len(self.events)}"} | terms))

    def crash(self):
        self.crashed_at, self.run = self.wait(), chr(ord(self.run) + 1)

    def done(self, action, result="done", ended=False, clordid=None, **terms):
        step = next(step for step in self.steps() if step.action == action)
        amounts = exact({"qty": None, "price": None, "fee": None} | terms)
        entry = entry_for(step, Told(result=result, clordid=clordid, ended=ended, **amounts))
        entry.recorded_at = self.wait()
        self.journal.append(entry)

    def tables(self):
        signals = SIGNALS.frame([self.signals[offset] for offset in sorted(self.signals)])
        return signals, MESSAGES.frame(self.messages), VENUE_EVENTS.frame(self.events)

    def book(self, reuses=None):
        """Unless told how to keep it, both ways: reusing the rows of the last call must change nothing."""
        if reuses is None:
            fresh = self.book(reuses=False)
            assert as_rows(self.book(reuses=True)) == as_rows(fresh)
            return fresh
        provenance, journal = (
            Provenance(as_of=self.now, zone="UTC", is_growing=self.is_growing),
            RECOVERY.frame(self.journal),
        )
        last = max(message.offset for message in self.messages if message.run_id == "a")
        crash = Crash(
            self.cause, "a", "b", self.crashed_at or self.now, None, (StreamCrash(None, self.committed, last),)
        )
        links = link(*(tables := self.tables()), provenance, journal)
        shelf = self.shelf if reuses else None
        return keep_book(*tables, links, crash, provenance, Valuation(currency="USD"), Policy(), journal, shelf)

    def steps(self):
        return PLAN.rows(self.book().plan)

    def plan(self):
        """Each step as `action clordid qty`; a query also has its reason."""
        parts = ((step.action, step.clordid, step.qty, step.reason * (step.action == "query")) for step in self.steps())
        return [" ".join(str(part) for part in step if part) for step in parts]

    def copies(self):
        return [(copy.clordid, copy.state, copy.open_qty, copy.filled_qty) for copy in BOOK.rows(self.book().copies)]

    def outcome(self):
        (row,) = OUTCOME.rows(self.book().outcome)
        return row

    def _message(self, msg_type, clordid, orig, verdict, order_id, **terms):
        sent = {"sent_at": self.wait(), "msg_type": msg_type, "clordid": clordid, "orig_clordid": orig, "symbol": "X"}
        self.messages.append(Message(**exact(sent | terms)))
        if verdict:
            self.say(verdict, clordid, after=0.01, order_id=order_id)
