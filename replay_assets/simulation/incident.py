"""Plays a scenario: wires the sender to the venue, crashes it, restarts it, and journals all that happens."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from replay_assets.simulation.clock import SECOND, Clock, timestamp
from replay_assets.simulation.dice import Dice
from replay_assets.simulation.journal import Journal
from replay_assets.simulation.market import Market
from replay_assets.simulation.notation import ID_RULE
from replay_assets.simulation.scenarios import Scenario
from replay_assets.simulation.sender import Batch, Sender
from replay_assets.simulation.strategy import Signal, generate_signals
from replay_assets.simulation.venue import Execution, Message, Venue, Verdict

OUTAGE = 47 * SECOND
DEDUP_SAFETY_MULTIPLE = 3
DEDUP_ROUND_SEC = 60


def write_incident(data_dir: Path, scenario: Scenario) -> None:
    """Stream the scenario's evidence into `data_dir`, over any files of the same names."""
    Incident(data_dir, scenario, keep_record=False)


class Incident:
    """Writes the scenario's evidence into `data_dir`, and keeps the venue to be inspected or sent more messages."""

    def __init__(self, data_dir: Path, scenario: Scenario, *, keep_record: bool = True) -> None:
        self.scenario = scenario
        self.venue = Venue(scenario.id_check, keep_record=keep_record)
        self.committed_offset = scenario.first_offset - 1
        """The checkpoint as the first crash left it."""
        self._clock = Clock(scenario.signals)
        self._dice = Dice(scenario.seed, "connection")
        self._market = Market(scenario, self.venue)
        self._journal = Journal(data_dir, scenario)
        with self._journal.writing():
            self._write_policy()
            signals = self._published_signals()
            self._run_senders(signals)
            _exhaust(signals)

    def send(self, messages: Iterable[Message]) -> list[Verdict]:
        """Send further messages into a quiet market, and append them and their verdicts to the evidence."""
        with self._journal.writing():
            return [self._exchange(message) for message in messages]

    def _write_policy(self) -> None:
        policy = {
            "clordid": ID_RULE,
            "commit_every": self.scenario.commit_every,
            "dedup_safety_multiple": DEDUP_SAFETY_MULTIPLE,
            "dedup_round_sec": DEDUP_ROUND_SEC,
        }
        self._journal.document("policy.json", policy)

    def _published_signals(self) -> Iterator[Signal]:
        for signal in generate_signals(self.scenario):
            self._journal.signal(signal)
            yield signal

    def _run_senders(self, signals: Iterator[Signal]) -> None:
        scenario = self.scenario
        lifetimes: list[int | None] = [scenario.signals_before_crash, *scenario.relapses]
        if scenario.restarted:
            lifetimes.append(None)
        batches = self._batched(signals)
        committed_offset = self.committed_offset

        for run_number, lifetime in enumerate(lifetimes):
            sender = Sender(scenario, run_number, committed_offset)
            unfinished = sender.run(batches, lifetime, self._send_for_signal)
            if unfinished is None:
                return
            if scenario.offsets_lost:
                batches = self._batched(generate_signals(scenario))
            else:
                committed_offset = sender.committed_offset
                if committed_offset < unfinished[-1].offset:
                    batches = chain([unfinished], batches)

            crashed_at = self._clock.tick(125)
            if run_number == 0:
                self.committed_offset = committed_offset
                self._write_crash(sender, crashed_at, resumed=len(lifetimes) > 1)
            self._report(self._market.disconnect())
            self._clock.wait_until(crashed_at + OUTAGE)

    def _batched(self, signals: Iterator[Signal]) -> Iterator[Batch]:
        while batch := list(islice(signals, self.scenario.commit_every)):
            yield batch

    def _write_crash(self, sender: Sender, crashed_at: int, *, resumed: bool) -> None:
        times = {"crashed_at": timestamp(crashed_at)}
        if resumed:
            times["resumed_at"] = timestamp(crashed_at + OUTAGE)
        self._journal.document("incident.json", times)
        self._journal.document("checkpoint.json", {"run_id": sender.run_id, "committed_offset": self.committed_offset})

    def _send_for_signal(self, sender: Sender, signal: Signal, message: Message) -> None:
        scenario, cue = self.scenario, signal.cue
        if cue:
            over_limit, lost = sender.run_number in cue.refused_in_runs, False
        else:
            over_limit = signal.intent != "cancel" and self._dice.chance(scenario.refusal_percent)
            lost = self._dice.chance(scenario.lost_verdict_percent)
        in_flight = sender.signals_left is not None and sender.signals_left <= scenario.verdicts_in_flight

        self._clock.wait_until(signal.time)
        verdict = self._exchange(message, over_limit=over_limit, delivered=not (lost or in_flight))
        if scenario.fill_percent:
            self._report(self._market.trade(verdict.order, cue))

    def _exchange(self, message: Message, *, over_limit: bool = False, delivered: bool = True) -> Verdict:
        message.sent_at = self._clock.tick(8)
        self._journal.message(message)
        verdict = self.venue.receive(message, over_limit=over_limit)
        verdict.delivered = delivered
        if delivered:
            self._journal.verdict(verdict, self._clock.tick())
        return verdict

    def _report(self, executions: Iterator[Execution]) -> None:
        for execution in executions:
            self._journal.execution(execution, self._clock.tick())


def _exhaust(signals: Iterator[Signal]) -> None:
    """The strategy goes on publishing, whether or not a sender reads."""
    deque(signals, maxlen=0)
