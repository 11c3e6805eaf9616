"""An order of which nothing new is known keeps the rows that the last run gave it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from replay_assets.book.orders import Tables
from replay_assets.book.setting import Setting
from replay_assets.columns.arrays import TEXT, Mask, compacted, in_one_piece, to_arrow, to_series, to_text
from replay_assets.columns.rows import flag_rows
from replay_assets.model.findings import BOOK, PLAN
from replay_assets.model.shelf import Shelf

# Fewer are played in less time than it takes to store them.
REUSED_FROM_FAMILIES = 1000


@dataclass(frozen=True)
class Planned:
    """The rows that each order gets by itself, before the unwinds and the sends are settled among them."""

    steps: pd.DataFrame
    entries: pd.DataFrame

    def with_those_of(self, other: "Planned") -> "Planned":
        tables = PLAN.concat([self.steps, other.steps]), BOOK.concat([self.entries, other.entries])
        return Planned(*(rows.sort_values("family", kind="stable", ignore_index=True) for rows in tables))


class Reuse:
    """A family's rows are reused while its evidence, its steps' journal entries and the setting are the same.

    Also, no rule's time may have run out.
    """

    def __init__(self, tables: Tables, touched: Mask, setting: Setting, now: int, shelf: Shelf | None) -> None:
        self.to_redo = touched
        self._shelf = shelf if np.count_nonzero(touched) >= REUSED_FROM_FAMILIES else None
        if self._shelf:
            self._key, self._now = repr(setting), now
            self._journal = {repr(entry): entry.action_id for entry in setting.journal.in_order}
            self._families = pd.DataFrame({"family": np.flatnonzero(touched), "digest": _digests(tables, touched)})
            self._reused, self._planned = self._still_right(self._shelf.load(self._key))
            self.to_redo = touched & ~flag_rows(self._reused["family"].to_numpy(), len(touched))

    def completed(self, redone: Planned, holds_until: Mapping[int, int]) -> Planned:
        """The rows of all families. `holds_until` names those that may be reused, each with the time up to which."""
        if not self._shelf:
            return redone
        self._planned = self._planned.with_those_of(redone)
        lasting = pd.DataFrame({"family": holds_until.keys(), "until": holds_until.values()}, dtype=np.int64)
        self._lasting = pd.concat([self._reused, self._families.merge(lasting).assign(since=self._now)])
        return self._planned

    def keep(self, plan: pd.DataFrame) -> None:
        if self._shelf:
            self._shelf.store_later(
                self._key, partial(_as_table, self._lasting, self._planned, plan, list(self._journal))
            )

    def _still_right(self, stored: pa.Table | None) -> tuple[pd.DataFrame, Planned]:
        if stored is None or (recorded := self._recorded_since(stored)) is None:
            return self._families[:0].assign(since=0, until=0), Planned(PLAN.empty(), BOOK.empty())
        steps, entries = _unpacked(stored["steps"]), _unpacked(stored["entries"])
        acted_on = steps.filter(pc.is_in(steps["action_id"].cast(TEXT), recorded))["family"]
        known = _unpacked(stored["families"]).to_pandas().merge(self._families)
        known = known[
            (known["since"] <= self._now) & (self._now <= known["until"]) & ~np.isin(known["family"], acted_on)
        ]
        steps, entries = (rows.filter(np.isin(rows["family"], known["family"])) for rows in (steps, entries))
        return known, Planned(PLAN.from_arrow(steps), BOOK.from_arrow(entries))

    def _recorded_since(self, stored: pa.Table) -> pa.Array | None:
        """The steps with new entries. None where one was changed or is of an older plan, and so may concern any."""
        earlier = set(_unpacked(stored["journal"])["entry"].to_pylist())
        recorded = pa.array([action_id for entry, action_id in self._journal.items() if entry not in earlier], TEXT)
        are_planned = not pc.is_in(recorded, _unpacked(stored["plan"])["action_id"]).false_count
        return recorded if are_planned and earlier <= self._journal.keys() else None


def _digests(tables: Tables, touched: Mask) -> npt.NDArray[np.uint64]:
    """For each flagged family, a hash of all that its orders are made from."""
    (_, signals), (_, messages), (_, events) = parts = tables.rows_of(touched)
    linked = tables.links.messages[["verdict", "signal", "target"]].take(messages)
    frames = (
        tables.signals.take(signals).assign(
            row=signals, was_sent=tables.was_sent[signals], was_passed_over=tables.is_passed_over[signals]
        ),
        tables.messages.take(messages).assign(
            **linked, row=messages, is_touched=tables.is_touched[messages], is_repeat=tables.is_repeat[messages]
        ),
        # Their own row numbers move when an earlier source grows, so only their order counts.
        tables.events.take(events).assign(message=tables.links.events["message"].to_numpy()[events]),
    )
    chosen = np.flatnonzero(touched)
    digests = np.zeros(len(chosen), np.uint64)
    for (families, _), frame in zip(parts, frames, strict=True):
        places = pd.Series(families).groupby(families).cumcount().to_numpy()
        np.add.at(digests, np.searchsorted(chosen, families), _row_digests(frame.assign(place=places)))
    return digests


def _row_digests(frame: pd.DataFrame) -> npt.NDArray[np.uint64]:
    """An empty cell leaves no trace, so a column that only later rows fill changes nothing."""
    total = np.zeros(len(frame), np.uint64)
    for name, column in frame.items():
        if len(given := np.flatnonzero(column.notna())):
            cells = to_series(compacted(to_arrow(column).take(given)))
            hashes = pd.util.hash_pandas_object(cells, index=False, categorize=False).to_numpy()
            total[given] += pd.util.hash_array(hashes ^ np.uint64(xxhash.xxh3_64_intdigest(str(name).encode())))
    digests: npt.NDArray[np.uint64] = pd.util.hash_array(total)
    return digests


def _as_table(families: pd.DataFrame, planned: Planned, plan: pd.DataFrame, journal: list[str]) -> pa.Table:
    return pa.table(
        {
            "families": _packed(pa.Table.from_pandas(families, preserve_index=False)),
            "steps": _packed(PLAN.to_arrow(planned.steps)),
            "entries": _packed(BOOK.to_arrow(planned.entries)),
            "plan": _packed(pa.table({"action_id": to_text(plan["action_id"])})),
            "journal": _packed(pa.table({"entry": pa.array(journal, TEXT)})),
        }
    )


def _packed(table: pa.Table) -> pa.Array:
    """A whole table as one cell, so that several are stored together or not at all."""
    return pa.LargeListArray.from_arrays([0, table.num_rows], in_one_piece(table.to_struct_array()))


def _unpacked(cell: pa.ChunkedArray) -> pa.Table:
    return pa.Table.from_struct_array(cell.chunk(0).values)
