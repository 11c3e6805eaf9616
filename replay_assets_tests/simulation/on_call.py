"""The person on call, who does what the plan says and nothing else, on a venue that keeps trading."""

from decimal import Decimal
from random import Random
from unittest import mock

from replay_assets.model.findings import PLAN
from replay_assets.orchestration.journal import record_steps
from replay_assets.orchestration.workspace import Workspace
from replay_assets.simulation.clock import SECOND, epoch_milliseconds
from replay_assets.simulation.listings import LISTINGS
from replay_assets.simulation.venue import NEVER_ARRIVED, Message
from replay_assets_tests.support import pairs

_PRICES = {listing.symbol: Decimal(listing.price) for listing in LISTINGS}
_FIXED_REPORTS = ("crash.txt", "replay.txt", "window.txt")


class Operator:
    def __init__(self, trial):
        self._trial, self._incident = trial, trial.incident
        self._random = Random(trial.scenario.seed)
        self._delay = 86_400 * SECOND if trial.scenario.seed % 2 else 1000
        # What was sent, as (step, verdict); and all that happened, to read after a failure.
        self.taken, self.diary = [], []
        self.figures = []
        self.analyse()

    def analyse(self):
        with Workspace(self._trial.folder) as workspace:
            book = workspace.value("book")
            for name in ("actions.csv", *_FIXED_REPORTS):
                workspace.write_report(name)
        self.status, self.plan = book.status, PLAN.rows(book.plan)
        self.figures.append(pairs("".join((self._trial.folder / name).read_text() for name in _FIXED_REPORTS)))
        self.diary.append(f"{self.status}, with {len(self.plan)} steps")

    def work_a_round(self, *, is_slow):
        """Answer the queries and take the steps. For a slow operator, the market moves after the plan was made."""
        if queries := [step for step in self.plan if step.action == "query"]:
            for query in queries:
                self._answer(query)
            self.analyse()
        self._let_market_move(15 if is_slow else 0)
        for step in self.plan:
            if step.action != "query":
                self._take(step)
        self._let_market_move(15)
        self.analyse()

    def _let_market_move(self, fill_percent):
        self._incident.trade(20, fill_percent if self._trial.scenario.fill_percent else 0)

    def _answer(self, query):
        if query.reason == "before_log":
            got = {(str(verdict.message.partition), verdict.message.offset) for verdict in self._trial.venue.verdicts}
            assert (query.stream, query.offset) not in got, f"the log is whole: {query}"
            self._record(query, result="not_found")
            return
        verdict = self._named_by(query)
        if query.reason == "no_verdict" and self._can_ask(verdict) and self._random.random() < 0.5:
            self._note(query, "asked")
            self._incident.ask(verdict)
        elif query.reason in ("no_verdict", "may_have_ended", "fills_unknown", "step_refused"):
            self._record(query, **_truth_about(verdict))
        else:
            raise AssertionError(f"the evidence leaves no such doubt: {query}")

    def _under(self, clordid):
        return [verdict for verdict in self._trial.venue.verdicts if verdict.message.clordid == clordid]

    def _named_by(self, step):
        named = [v for v in self._under(step.clordid) if epoch_milliseconds(v.message.sent_at) * 10**6 == step.sent_at]
        assert len(named) == 1, f"the step names no message that was sent: {step}"
        return named[0]

    def _can_ask(self, verdict):
        """An ack cannot say that a message never came, nor a status report which of two under one ID it means."""
        evidence = self._trial.scenario.evidence
        return (
            verdict.rejection != NEVER_ARRIVED
            if evidence == "files"
            else evidence == "fix" and len(self._under(verdict.message.clordid)) == 1
        )

    def _take(self, step):
        message = self._message_for(step)
        by_telephone = step.action in ("cancel", "unwind") and self._random.random() < 0.2
        if by_telephone:
            message.clordid = f"BROKER-{len(self.taken)}"
            # Unlike a message, a call can tell two copies under one ID apart by when they were sent.
            message.order_id = self._named_by(step).order.order_id if step.action == "cancel" else ""
        verdict = self._incident.send(message, is_logged=not by_telephone, fills_at_once=step.action == "unwind")
        self.taken.append((step, verdict))
        self._note(step, f"{message.clordid} {verdict.rejection or 'accepted'}")
        if by_telephone:
            trade = {"price": message.price, "clordid": message.clordid} if step.action == "unwind" else {}
            self._record(step, result="rejected" if verdict.rejection else "done", **trade)

    def _message_for(self, step):
        by_hand = f"OP-{len(self.taken)}"
        msg_type, clordid, orig_clordid, qty = {
            "cancel": ("cancel", by_hand, step.clordid, step.qty),
            "replace": ("replace", by_hand, step.clordid, step.order_qty),
            "unwind": ("new", step.action_id, "", step.qty),
            "send": ("new", step.clordid, "", step.qty),
        }[step.action]
        side, price = {"1": "buy", "2": "sell"}.get(step.side, step.side), step.price or _PRICES[step.symbol]
        order_id = step.order_id if orig_clordid and step.order_id else ""
        if step.shares_id and not order_id and self._trial.scenario.evidence == "fix":
            # As the runbook says: it has to be named by its order ID, which the venue can look up.
            order_id = self._named_by(step).order.order_id
        # The name sorts before the sender's runs, so nothing may take name order for time order.
        return Message("operator", None, msg_type, clordid, orig_clordid, step.symbol, side, qty, price, 0, order_id)

    def _record(self, step, **answer):
        self._note(step, f"recorded {answer}")
        # Some record a step as they take it, and others long after all the evidence.
        now = epoch_milliseconds(self._incident.now + self._delay) * 10**6
        with mock.patch("replay_assets.orchestration.journal.time.time_ns", return_value=now):
            record_steps(self._trial.folder, [step.action_id], **answer)

    def _note(self, step, outcome):
        terms = f"{step.side} {step.symbol} {step.qty}@{step.price}"
        self.diary.append(f"  {step.action} {step.offset} {step.clordid} {terms} ({step.reason}): {outcome}")


def _truth_about(verdict):
    if order := verdict.order:
        return {"result": "done", "qty": order.filled, "ended": not order.open_qty}
    return {"result": "not_found" if verdict.rejection == NEVER_ARRIVED else "rejected"}
