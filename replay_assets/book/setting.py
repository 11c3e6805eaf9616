"""What the rules need to know beyond one order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from replay_assets.model.evidence import VenueEvent
from replay_assets.model.id_rule import IdRule
from replay_assets.model.money import Valuation
from replay_assets.model.recovery import Entry


class Journal:
    """`recovery.csv`, by action ID."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, list[tuple[int, Entry]]] = {}
        self.clordids: set[str | None] = set()
        for number, entry in enumerate(entries):
            self.clordids.add(entry.clordid)
            self._entries.setdefault(entry.action_id, []).append((number, entry))

    def __bool__(self) -> bool:
        return bool(self._entries)

    def entries(self, *action_ids: str) -> list[Entry]:
        """Oldest first."""
        found = dict(item for action_id in action_ids for item in self._entries.get(action_id, ()))
        return [found[number] for number in sorted(found)]

    def result(self, *action_ids: str) -> str | None:
        """The last one recorded."""
        return next((entry.result for entry in reversed(self.entries(*action_ids))), None)


@dataclass(frozen=True)
class Setting:
    # The time of the latest evidence, and whether it can be compared with the journal's clock.
    as_of: int = 0
    is_zoned: bool = True
    valuation: Valuation = field(default_factory=Valuation)
    id_rule: IdRule = field(default_factory=IdRule)
    journal: Journal = field(default_factory=Journal)
    clock_leads: Mapping[str, int] = field(default_factory=dict)
    signals_are_stated: bool = True
    has_several_accounts: bool = False
    # The sessions whose venue takes a replace's OrderQty as the new open quantity.
    open_qty_sessions: frozenset[str | None] = frozenset()
    mass_cancels: Sequence[VenueEvent] = ()
    # Each session's last disconnect after cancel-on-disconnect was asked for.
    disconnects: Sequence[VenueEvent] = ()
    # The offset at which each stream's log begins.
    first_logged: Mapping[str | None, int] = field(default_factory=dict)
    # The symbols, with a side's sign, that each run found already ordered by an earlier run.
    inherited: frozenset[tuple[str | None, str | None, int]] = frozenset()
