"""Writes the evidence files, a line at a time.

Lines are formatted by hand, which is several times faster than `json` and `csv`. No simulated value needs escaping.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from replay_assets.simulation.clock import timestamp
from replay_assets.simulation.notation import plain
from replay_assets.simulation.scenarios import Scenario
from replay_assets.simulation.strategy import Signal
from replay_assets.simulation.venue import Execution, Message, Verdict

_SENT_HEADER = "run_id,sent_at,offset,msg_type,clordid,orig_clordid,symbol,side,qty,price\n"


class Journal:
    def __init__(self, data_dir: Path, scenario: Scenario) -> None:
        self._data_dir = data_dir
        self._scenario = scenario
        self._logs: dict[str, TextIO] = {}

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Opens the logs: empty the first time, and to append after that."""
        first_time = not self._logs
        names = ["signals.jsonl", "sent.csv", "acks.jsonl"]
        if self._scenario.has_executions:
            names.append("executions.jsonl")
        self._data_dir.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            for name in names:
                log = (self._data_dir / name).open("w" if first_time else "a", encoding="utf-8", newline="\n")
                self._logs[name] = stack.enter_context(log)
            if first_time:
                self._logs["sent.csv"].write(_SENT_HEADER)
            yield

    def document(self, name: str, content: Mapping[str, object]) -> None:
        (self._data_dir / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8", newline="\n")

    def signal(self, signal: Signal) -> None:
        self._logs["signals.jsonl"].write(
            f'{{"offset": {signal.offset}, "ts": "{timestamp(signal.time)}", "strategy": "{signal.strategy}", '
            f'"intent": "{signal.intent}", "symbol": "{signal.listing.symbol}", "side": "{signal.side}", '
            f'"qty": {plain(signal.qty)}, "limit_px": {plain(signal.price)}, '
            f'"ref_offset": {signal.ref.offset if signal.ref else "null"}}}\n'
        )

    def message(self, message: Message) -> None:
        self._logs["sent.csv"].write(
            f"{message.run_id},{timestamp(message.sent_at)},{message.offset},{message.msg_type},{message.clordid},"
            f"{message.orig_clordid},{message.symbol},{message.side},{plain(message.qty)},{plain(message.price)}\n"
        )

    def verdict(self, verdict: Verdict, time: int) -> None:
        run = f', "run_id": "{verdict.message.run_id}"' if self._scenario.acks_name_run else ""
        status, reason = ("rejected", f'"{verdict.rejection}"') if verdict.rejection else ("accepted", "null")
        self._logs["acks.jsonl"].write(
            f'{{"ts": "{timestamp(time)}", "clordid": "{verdict.message.clordid}", '
            f'"status": "{status}", "reason": {reason}{run}}}\n'
        )

    def execution(self, execution: Execution, time: int) -> None:
        details = ""
        if execution.kind == "fill":
            details = f', "qty": {plain(execution.qty)}, "price": {plain(execution.price)}'
        elif execution.kind == "bust":
            details = f', "ref_exec_id": "{execution.ref_exec_id}"'
        self._logs["executions.jsonl"].write(
            f'{{"exec_id": "{execution.exec_id}", "ts": "{timestamp(time)}", '
            f'"clordid": "{execution.order.clordid}", "kind": "{execution.kind}"{details}}}\n'
        )
