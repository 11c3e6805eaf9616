"""What the signals meant each order to be, beside what the venue's book holds for it."""

from dataclasses import dataclass

from replay_assets_tests.simulation.trials import grouped


@dataclass
class Intention:
    signals: list
    verdicts: list
    copies: list

    @property
    def new(self):
        return self.signals[0]

    @property
    def unanswered(self):
        return [verdict.message for verdict in self.verdicts if not verdict.delivered]

    @property
    def live(self):
        return [copy for copy in self.copies if copy.open_qty]

    @property
    def filled(self):
        return sum(copy.filled for copy in self.copies)

    @property
    def wanted(self):
        latest = self.signals[-1]
        return 0 if latest.intent == "cancel" else max(0, latest.qty - self.filled)

    @property
    def overfilled(self):
        return max(0, self.filled - max(signal.qty for signal in self.signals))

    @property
    def is_missing(self):
        return self.wanted > 0 and not any(verdict.message.msg_type == "new" for verdict in self.verdicts)

    @property
    def is_right(self):
        """Nothing is missing, and at most one copy is live, at the wanted terms."""
        terms = [(copy.open_qty, copy.price) for copy in self.live]
        return not self.is_missing and terms in ([], [(self.wanted, self.signals[-1].price)])

    @property
    def live_copies_share_an_id(self):
        return len({copy.clordid for copy in self.live}) < len(self.live)


def intentions(trial):
    """By the offset of the `new` signal, as the venue stands now."""
    reached = max(trial.incident.committed_offset, *(message.offset for message in trial.messages))
    signals = [signal for signal in trial.order_signals if signal.offset <= reached]
    order_of = {}
    for signal in signals:
        order_of[signal.offset] = order_of[signal.ref.offset] if signal.ref else signal.offset
    verdicts = grouped(trial.verdicts, lambda verdict: order_of[verdict.message.offset])
    copies = grouped(trial.incident.venue.orders, lambda order: order.offset)
    return {
        offset: Intention(chain, verdicts.get(offset, []), copies.get(offset, []))
        for offset, chain in grouped(signals, lambda signal: order_of[signal.offset]).items()
    }


def answered_intentions(trial):
    return {offset: order for offset, order in intentions(trial).items() if not order.unanswered}
