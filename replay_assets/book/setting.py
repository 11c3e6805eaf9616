"""What the rules need to know beyond one order."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from replay_assets.book.limits import NIGHT, SECOND, TRADING_DAY
from replay_assets.model.evidence import VenueEvent
from replay_assets.model.id_rule import IdRule
from replay_assets.model.money import Valuation
from replay_assets.model.recovery import Entry

_DAY = 86400 * SECOND
_FOR_EVER = 2**63 - 1


class Journal:
    """`recovery.csv`, by action ID."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.in_order = list(entries)
        self.clordids = {entry.clordid for entry in self.in_order}
        self._numbers: dict[str, list[int]] = {}
        for number, entry in enumerate(self.in_order):
            self._numbers.setdefault(entry.action_id, []).append(number)

    def __bool__(self) -> bool:
        return bool(self.in_order)

    def entries(self, *action_ids: str) -> list[Entry]:
        """Oldest first."""
        found = {number for action_id in action_ids for number in self._numbers.get(action_id, ())}
        return [self.in_order[number] for number in sorted(found)]

    def result(self, *action_ids: str) -> str | None:
        """The last one recorded."""
        return next((entry.result for entry in reversed(self.entries(*action_ids))), None)


class Present:
    """The time of the latest evidence. It notes up to which later time its answers would be the same."""

    def __init__(self, time: int = 0) -> None:
        self._time, self._holds_until = time, _FOR_EVER

    def time(self) -> int:
        self._holds_until = self._time
        return self._time

    def is_a_later_day_than(self, time: int) -> bool:
        """A session may run past midnight, so another date counts only after a night's silence."""
        silence = self._time - time
        if silence > TRADING_DAY or (silence > NIGHT and time // _DAY != self._time // _DAY):
            return True
        self._holds_until = min(self._holds_until, max(time + NIGHT, self._time))
        return False

    def answers_hold_until(self) -> int:
        """Those given since this was last asked."""
        until, self._holds_until = self._holds_until, _FOR_EVER
        return until


@dataclass(frozen=True)
class Setting:
    """Its `repr` is the key under which rows are reused, so that must show all but the present and the journal."""

    present: Present = field(default_factory=Present, repr=False)
    # Whether the evidence's times can be compared with the journal's.
    is_zoned: bool = True
    valuation: Valuation = field(default_factory=Valuation)
    id_rule: IdRule = field(default_factory=IdRule)
    journal: Journal = field(default_factory=Journal, repr=False)
    clock_leads: Mapping[str, int] = field(default_factory=dict)
    signals_are_stated: bool = True
    has_several_accounts: bool = False
    # The sessions whose venue takes a replace's OrderQty as the new open quantity.
    open_qty_sessions: Collection[str | None] = ()
    mass_cancels: Sequence[VenueEvent] = ()
    # Each session's last disconnect after cancel-on-disconnect was asked for.
    disconnects: Sequence[VenueEvent] = ()
    # The offset at which each stream's log begins.
    first_logged: Mapping[str | None, int] = field(default_factory=dict)
    # The symbols, with a side's sign, that each run found already ordered by an earlier run.
    inherited: Collection[tuple[str | None, str | None, int]] = ()
