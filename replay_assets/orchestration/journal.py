"""Recording in `recovery.csv` the steps that were taken by hand."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd

from replay_assets.columns.amounts import plain
from replay_assets.errors import UsageError
from replay_assets.evidence.files.recovery import COLUMNS, read_recovery
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.model.findings import PLAN, Action, Step
from replay_assets.model.recovery import RECOVERY, RECOVERY_FILE, RECOVERY_FORMAT, Entry, Result
from replay_assets.model.table import Column, Kind
from replay_assets.orchestration.catalog import BOOK
from replay_assets.orchestration.workspace import Workspace
from replay_assets.reports.text_files import csv_report
from replay_assets.store.plan_history import PlanHistory
from replay_assets.store.storage import StateFolder

_COLUMNS = [RECOVERY.columns.get(name, Column(name, Kind.INTEGER, "The file's format")) for name in COLUMNS]


@dataclass(frozen=True)
class Told:
    """What the operator says of a step."""

    result: Result
    qty: Decimal | None
    price: Decimal | None
    fee: Decimal | None
    clordid: str | None
    ended: bool


def record_steps(
    incident: Path,
    action_ids: Sequence[str],
    *,
    result: str = Result.DONE,
    qty: Decimal | None = None,
    price: Decimal | None = None,
    fee: Decimal | None = None,
    clordid: str | None = None,
    ended: bool = False,
    out: Path | None = None,
) -> list[Entry]:
    """Records all of the steps or none. Raises UsageError for one that is not in the plan."""
    names = list(dict.fromkeys(name.strip().upper() for name in action_ids))
    if len(names) > 1 and any(value is not None for value in (qty, price, fee, clordid)):
        raise UsageError("--qty, --price, --fee and --clordid describe one step; record the steps one by one")
    told = Told(Result(result), qty, price, fee, clordid, ended)
    with Workspace(incident, out) as workspace:
        workspace.survey.require_usable()
        paths = workspace.survey.sources.get(RECOVERY_FILE, [])
        # Not as a step of the workspace, which would first hash all the evidence.
        journal = read_recovery([EvidenceFile.pin(path) for path in paths])
        entries = [entry_for(step, told) for step in _steps(workspace, names, set(journal["action_id"]))]
        _append(next(iter(paths), incident / RECOVERY_FILE), entries)
    return entries


def _steps(workspace: Workspace, action_ids: list[str], recorded: set[str]) -> list[Step]:
    """As the operator last saw them, since evidence may have come in since. One that was recorded must still be due."""
    found: dict[str, Step] = {}

    def look_in(plan: pd.DataFrame, wanted: set[str]) -> None:
        found.update((step.action_id, step) for step in PLAN.rows(plan[plan["action_id"].isin(wanted - found.keys())]))

    for plan in PlanHistory(StateFolder(workspace.out)).newest_first():
        look_in(plan, set(action_ids) - recorded)
    if found.keys() < set(action_ids):
        look_in(workspace.value(BOOK).plan, set(action_ids))
    for action_id in action_ids:
        if action_id not in found and action_id in recorded:
            raise UsageError(f"{action_id} is recorded already; to correct it, remove its line from {RECOVERY_FILE}")
        if action_id not in found:
            raise UsageError(f"{action_id} is not a step of the plan; take its action_id from actions.csv")
    return [found[action_id] for action_id in action_ids]


def entry_for(step: Step, told: Told) -> Entry:
    is_query = step.action == Action.QUERY
    if told.ended and not is_query:
        raise UsageError(f"--ended answers a query, and {step.action_id} is a step to {step.action}")
    if told.result != Result.DONE and (told.qty is not None or told.ended):
        raise UsageError(f"--qty and --ended describe what the venue did, and do not go with --result {told.result}")
    if told.qty is not None and (told.qty < 0 or (told.qty == 0 and not is_query)):
        raise UsageError("--qty must be above 0; if nothing was done, use --result rejected or not_found")
    if is_query and told.qty and step.order_qty and told.qty > step.order_qty:
        raise UsageError(f"--qty is how much {step.clordid} has filled, and that order is for {plain(step.order_qty)}")
    qty = step.qty if told.qty is None and not is_query else told.qty
    has_steps_price = told.price is None and step.action in (Action.REPLACE, Action.SEND)
    return Entry(
        recorded_at=time.time_ns() // 10**6 * 10**6,
        action_id=step.action_id,
        action=step.action,
        reason=step.reason,
        step_clordid=step.clordid,
        step_sent_at=step.sent_at,
        step_qty=step.qty,
        step_filled_qty=step.filled_qty,
        result=told.result,
        qty=qty,
        price=step.price if has_steps_price else told.price,
        fee=told.fee,
        clordid=told.clordid,
        ended=told.ended,
    )


def _append(path: Path, entries: list[Entry]) -> None:
    header, *lines = csv_report(RECOVERY.frame(entries).assign(format=RECOVERY_FORMAT), _COLUMNS, {}).chunks
    with path.open("a+b") as journal:
        journal.seek(0)
        before = journal.read()
        if before.strip() and before.removeprefix(b"\xef\xbb\xbf").splitlines()[0] != bytes(header).strip():
            raise UsageError(f"{path} must start with the line {bytes(header).decode().strip()}; nothing was recorded")
        opening = header if not before.strip() else b"" if before.endswith(b"\n") else b"\n"
        journal.write(b"".join([opening, *lines]))
        journal.flush()
        os.fsync(journal.fileno())
