"""Which message is each venue event about, and which message does each cancel or replace change?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from replay_assets.book.batches import batches
from replay_assets.book.clocks import clock_leads, on_senders_clock
from replay_assets.book.id_codes import IdCodes
from replay_assets.book.limits import TRADING_DAY
from replay_assets.book.shared_ids import share_out
from replay_assets.columns.arrays import Ints, Mask, is_one_of, pick, to_text
from replay_assets.columns.dictionaries import same_labels
from replay_assets.columns.rows import flag_rows, follow, holds_at, only_where
from replay_assets.columns.text_index import TextIndex
from replay_assets.model.evidence import MESSAGES, VENUE_EVENTS, Said
from replay_assets.model.findings import Action
from replay_assets.model.shelf import Shelf
from replay_assets.model.sides import signs

_OF_THE_MESSAGE_ALONE = [Said.REJECTED, Said.BOUNCED, Said.NOT_FOUND]


class Subjects:
    """Messages with one ClOrdID share a code, which is the row of the first."""

    def __init__(
        self, messages: pd.DataFrame, events: pd.DataFrame, recovery: pd.DataFrame, shelf: Shelf | None
    ) -> None:
        self._messages, self.events = messages, events
        self._ids = IdCodes(sent := to_text(messages["clordid"]), shelf)
        self.id_codes = self._ids.of_column("clordid", sent)
        self.orig_codes = self._ids.of_column("orig_clordid", to_text(messages["orig_clordid"]))
        is_again = self.id_codes != np.arange(len(messages), dtype=np.int32)
        self._is_shared = flag_rows(self.id_codes[is_again], len(messages))
        self._sharers = np.flatnonzero(self._is_shared | is_again)

        named, stated = self._ids.of_column("venue_events", to_text(events["clordid"])), self._stated()
        is_shared = holds_at(self._is_shared, named)
        self.of_events = only_where(~(is_shared | self._misfits(named)), named)
        if stated is not None:
            self.of_events = np.where(stated < 0, self.of_events, stated)
            named = np.where(stated < 0, named, follow(self.id_codes, stated))
        self.clock_leads = clock_leads(messages, events, self.of_events)
        self.events = on_senders_clock(events, self.clock_leads)
        self._share_out(named)
        self._link_the_unnamed(
            np.flatnonzero((named < 0) & ~is_one_of(events["kind"], _OF_THE_MESSAGE_ALONE)), recovery
        )

    def targets(self, is_refused: Mask) -> Ints:
        """The message that each change names: by OrigClOrdID, or by order ID where that is unknown or shared."""
        messages, rows = self._messages, np.arange(len(self._messages), dtype=np.int32)
        is_change = (messages["msg_type"] != "new").to_numpy()
        targets = only_where(is_change & (self.orig_codes != rows), self.orig_codes)
        # An ID that went out only after the venue had refused the change is not the one that it meant.
        targets[is_refused & (targets > rows)] = -1
        is_unsure = is_change & holds_at(self._is_shared, self.orig_codes)
        unsure = np.flatnonzero(is_unsure)
        holders = self._sharers[messages["msg_type"].take(self._sharers) != "cancel"]
        symbols = messages["symbol"].cat.codes.to_numpy()
        asking = pd.DataFrame({"at": unsure - 1, "id": self.orig_codes[unsure], "symbol": symbols[unsure]})
        held = pd.DataFrame({"at": holders, "id": self.id_codes[holders], "symbol": symbols[holders], "row": holders})
        # The replay of a live order is refused, and the ID stays with its first copy.
        standing = held[~is_refused[holders]]
        targets[unsure] = _first_found(
            _latest(asking, standing, ["id", "symbol"]),
            _latest(asking, held, ["id", "symbol"]),
            _latest(asking, standing, ["id"]),
            _latest(asking, held, ["id"]),
        )
        unsure = np.flatnonzero((is_unsure | (is_change & (targets < 0))) & messages["order_id"].notna())
        found = self._by_order_id(messages[["order_id", "symbol", "sent_at"]].take(unsure), "sent_at")
        targets[unsure] = _first_found(np.where(found < unsure, found, -1), targets[unsure])
        return targets

    def _stated(self) -> Ints | None:
        numbers, stated = self._messages["message_no"].dropna().drop_duplicates(), self.events["message_no"]
        if stated.isna().all():
            return None
        return follow(numbers.index.to_numpy(np.int32), pd.Index(numbers).get_indexer(stated))

    def _misfits(self, named: Ints) -> Mask:
        """Terms that a report carries must fit. A spelling that no message has is the venue's own, and fits all."""
        events, messages = self.events, self._messages
        misfits = np.zeros(len(events), bool)
        for name in ("run_id", "account", "symbol"):
            if (is_carried := events[name].notna()).any():
                ours = pick(messages[name], named)
                is_comparable = events[name].isin(messages[name].cat.categories) | (events["source"] == "drop_copy")
                is_comparable |= name == "run_id"
                misfits |= (is_carried & is_comparable & ours.notna()).to_numpy() & ~same_labels(ours, events[name])
        if events["side"].notna().any():
            misfits |= signs(events["side"]) * signs(pick(messages["side"], named)) < 0
        if (events["source"] == "venue").any():
            # A history may reach back to a day on which the ID was another order's.
            misfits |= (pick(messages["sent_at"], named) - events["time"] > pd.Timedelta(TRADING_DAY)).to_numpy()
        return misfits

    def _share_out(self, named: Ints) -> None:
        sent, said = self._sharers, np.flatnonzero(holds_at(self._is_shared, named))
        for batch in batches((self.id_codes[sent], sent), (named[said], said)):
            sends, events = batch.grouped(0, MESSAGES, self._messages), batch.grouped(1, VENUE_EVENTS, self.events)
            for code, told in events.items():
                stated = {row: int(self.of_events[row]) for row in told if self.of_events[row] >= 0}
                subjects = share_out(sends[code], told, stated)
                self.of_events[list(subjects)] = list(subjects.values())

    def _link_the_unnamed(self, rows: Ints, recovery: pd.DataFrame) -> None:
        """A report may carry the venue's own ClOrdID, one that was used by hand, or none."""
        if not len(rows):
            return
        unnamed = self.events[["clordid", "orig_clordid", "order_id", "symbol", "time"]].take(rows)
        changes = recovery[recovery["action"].isin([Action.CANCEL, Action.REPLACE]) & recovery["clordid"].notna()]
        earlier_id: dict[str, str] = {}
        for new_id, old_id in zip(changes["clordid"], changes["step_clordid"], strict=True):
            earlier_id[new_id] = earlier_id.get(old_id, old_id)
        by_hand = unnamed["clordid"].astype("str").map(earlier_id).astype("str")
        self.of_events[rows] = _first_found(
            self._by_order_id(unnamed, "time"),
            self._ids.find(to_text(unnamed["orig_clordid"])),
            self._ids.find(to_text(by_hand)),
        )
        # Later reports carry only the ID that a change on the venue's screen gave the order.
        found = pd.Series(self.of_events[rows]).where(self.of_events[rows] >= 0)
        renamed = found.groupby(unnamed["clordid"].astype("str").set_axis(found.index)).transform("first")
        self.of_events[rows] = found.fillna(renamed).fillna(-1)
        self._link_busts(rows[self.of_events[rows] < 0])

    def _link_busts(self, rows: Ints) -> None:
        """A bust may name only its fill."""
        events = self.events
        if len(rows := rows[events["ref_exec_id"].take(rows).notna()]):
            named = events["ref_exec_id"].take(rows).astype("str")
            fills = events["exec_id"][(events["kind"] == Said.FILL) & events["exec_id"].isin(named)].drop_duplicates()
            self.of_events[rows] = follow(
                self.of_events[fills.index], pd.Index(fills.astype("str")).get_indexer(pd.Index(named))
            )

    def _by_order_id(self, asking: pd.DataFrame, time_column: str) -> Ints:
        """The message that was given each order ID, which is scoped by its symbol."""
        messages, events = self._messages, self.events
        if asking["order_id"].isna().all():
            return np.full(len(asking), -1, np.int32)
        asked = TextIndex(to_text(asking["order_id"]))
        in_events, in_messages = (asked.find(to_text(table["order_id"])) for table in (events, messages))
        told = np.flatnonzero((in_events >= 0) & (self.of_events >= 0) & (events["kind"] != Said.BOUNCED))
        noted = np.flatnonzero((in_messages >= 0) & (messages["msg_type"] == "new"))
        codes = np.concatenate([in_messages[noted], in_events[told], asked.codes])
        rows = np.concatenate([noted, self.of_events[told]])
        symbols = messages["symbol"].cat
        held = pd.DataFrame({"id": codes[: len(rows)], "symbol": symbols.codes.to_numpy(np.int64)[rows], "row": rows})
        held["at"] = messages["sent_at"].to_numpy().view(np.int64)[rows]
        is_new = (messages["msg_type"] == "new").to_numpy()[rows]
        # A change gives its order a new ID only where that ID was not known before.
        held = held[is_new | (~held.duplicated("id") & ~held["id"].isin(held["id"][is_new]))]
        wanted = pd.DataFrame(
            {"id": codes[len(rows) :], "symbol": symbols.categories.get_indexer(pd.Index(asking["symbol"]))}
        )
        wanted["at"] = asking[time_column].fillna(pd.Timestamp.max).to_numpy().view(np.int64)
        is_scoped = wanted["symbol"].to_numpy() >= 0
        return np.where(is_scoped, _nearest(wanted, held, ["id", "symbol"]), _nearest(wanted, held, ["id"])).astype(
            np.int32
        )


def _latest(asking: pd.DataFrame, held: pd.DataFrame, by: Sequence[str], direction: str = "backward") -> Ints:
    """For each row that asks, the `row` of the last one held with the same keys, not after its `at`."""
    if asking.empty or held.empty:
        return np.full(len(asking), -1)
    left, right = (table.astype(np.int64).sort_values("at", kind="stable") for table in (asking, held))
    found = pd.merge_asof(left[["at", *by]], right[["at", "row", *by]], on="at", by=list(by), direction=direction)  # type: ignore[arg-type]
    rows: Ints = found["row"].set_axis(left.index).sort_index().fillna(-1).to_numpy(np.int64)
    return rows


def _nearest(asking: pd.DataFrame, held: pd.DataFrame, by: Sequence[str]) -> Ints:
    """The latest, or the first where the venue's clock is behind."""
    return _first_found(_latest(asking, held, by), _latest(asking, held, by, "forward"))


def _first_found(*choices: Ints) -> Ints:
    found = choices[0]
    for rows in choices[1:]:
        found = np.where(found < 0, rows, found)
    return found
