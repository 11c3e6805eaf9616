"""Finds replays without offsets: a run that begins with the orders that an earlier run ended with."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.evidence.fix._arrays import NONE, first_equal

MIN_DISTINCT_ORDERS = 3
MAX_CHANCE = 1 / 5000
# An order that the log has only once is still taken to be this likely to come up again by itself.
_LEAST_LIKELIHOOD = 1 / 100
_WIDTH = 4

Weakness = Literal["short", "uniform", "partial", "routine"]


@dataclass(frozen=True)
class Doubt:
    """The `length` orders from `row` on look like a replay, but not enough to say so."""

    row: int
    length: int
    weakness: Weakness


def find_overlaps(content: Ints, identity: Ints, starts: Ints, orderly: Mask) -> tuple[Ints, list[Doubt]]:
    """For each order, the row of its first copy or its own; and the overlaps that were too weak to pair.

    `identity` is the content together with the ClOrdID. A start is `orderly` if nothing suggests a crash before it.
    """
    first_pass = _Search(content, identity, starts, orderly, checkpoints={})
    checkpoints = {int(content[start]): int(first_pass.origin[start]) for start in first_pass.replays}
    if first_pass.doubts and checkpoints:
        # In a crash loop, a run too short to tell by itself starts where the longer ones do.
        second_pass = _Search(content, identity, starts, orderly, checkpoints)
        return second_pass.origin, second_pass.doubts
    return first_pass.origin, first_pass.doubts


def _as_bytes(codes: Ints) -> bytes:
    """Four bytes a code, of which only the first has its top bit set, so a byte search finds only whole codes."""
    groups = np.column_stack([codes >> 21 | 0x80, codes >> 14 & 0x7F, codes >> 7 & 0x7F, codes & 0x7F])
    return groups.astype(np.uint8).tobytes()


def _common_length(left: Ints, right: Ints) -> int:
    limit, done, step = min(len(left), len(right)), 0, 16
    while done < limit:
        stop = min(done + step, limit)
        if len(differing := np.flatnonzero(left[done:stop] != right[done:stop])):
            return done + int(differing[0])
        done, step = stop, 2 * step
    return limit


class _Search:
    """Walks through the runs, building the history: every signal so far, once, in order."""

    def __init__(self, content: Ints, identity: Ints, starts: Ints, orderly: Mask, checkpoints: dict[int, int]):
        self.origin = np.arange(len(content))
        self.replays: list[int] = []
        self.doubts: list[Doubt] = []
        self._content, self._identity, self._checkpoints = content, identity, checkpoints
        self._bytes = _as_bytes(content)
        self._run_ends = np.append(starts, len(content))
        self._first_use = first_equal(identity)

        self._history = bytearray()
        self._length = 0
        self._rows, self._codes, self._identities = (np.empty(len(content), dtype=np.int64) for _ in range(3))
        self._place = np.full(len(content), NONE)
        self._counts = np.zeros(len(content), dtype=np.int64)
        self._breaks = {0}

        done = 0
        for start, is_orderly in zip(starts.tolist(), orderly.tolist(), strict=True):
            if start > done:
                self._remember(done, start)
            if start >= done:
                done = start + self._pair(start, is_orderly)

    def _remember(self, start: int, stop: int) -> None:
        places = np.arange(self._length, self._length + stop - start)
        self._rows[places], self._place[start:stop] = np.arange(start, stop), places
        self._codes[places], self._identities[places] = self._content[start:stop], self._identity[start:stop]
        self._history += self._bytes[start * _WIDTH : stop * _WIDTH]
        np.add.at(self._counts, self._content[start:stop], 1)
        self._length += stop - start
        self._breaks.add(self._length)

    def _pair(self, start: int, orderly: bool) -> int:
        if not self._counts[self._content[start]]:
            return 0
        place, length = self._by_ids(start) or self._by_checkpoint(start) or self._by_content(start, orderly) or (0, 0)
        if length:
            self.origin[start : start + length] = self._rows[place : place + length]
            self.replays.append(start)
        return length

    def _by_ids(self, start: int) -> tuple[int, int] | None:
        """IDs that repeat with their content are stable ones, unless they are a counter that every run starts anew."""
        place = int(self._place[self._first_use[start]])
        if place == NONE or place in self._breaks:
            return None
        length = _common_length(self._identity[start:], self._identities[place : self._length])
        return (place, length) if place + length == self._length or length >= MIN_DISTINCT_ORDERS else None

    def _by_checkpoint(self, start: int) -> tuple[int, int] | None:
        row = self._checkpoints.get(int(self._content[start]))
        if row is None or (place := int(self._place[row])) == NONE:
            return None
        length = self._up_to_an_end(start, place, self._match_length(start, place))
        return (place, length) if length else None

    def _by_content(self, start: int, orderly: bool) -> tuple[int, int] | None:
        place, matched = self._longest_match(start)
        length = self._up_to_an_end(start, place, matched)
        weakness = self._weakness(start, place, length, orderly)
        if weakness is None:
            return place, length
        opening = self._content[start : start + matched]
        if weakness == "partial" and not self._is_striking(opening, place + matched):
            # Alike orders happen. They are worth a word only if they may be the last ones before the restart.
            if self._codes[self._length - 1] not in opening:
                return None
            weakness = "uniform"
        self.doubts.append(Doubt(start, length or matched, weakness))
        return None

    def _weakness(self, start: int, place: int, length: int, orderly: bool) -> Weakness | None:
        if not length:
            return "partial"
        overlap = self._content[start : start + length]
        if not self._is_striking(overlap, place + length):
            return "short" if len(np.unique(overlap)) == length else "uniform"
        if self._history.find(self._opening(start, length), place * _WIDTH + 1) >= 0 or self._is_cyclic(start, length):
            return "uniform"
        # A script or a daily basket also sends a whole run's orders again.
        return "routine" if orderly and place in self._breaks else None

    def _longest_match(self, start: int) -> tuple[int, int]:
        """Where the most of the run's opening is in the history. The search never goes back over what it has passed."""
        place, length, found = 0, 0, -1
        while start + length < len(self._content):
            if (found := self._history.find(self._opening(start, length + 1), found + 1)) < 0:
                break
            place = found // _WIDTH
            length = self._match_length(start, place)
        return place, length

    def _up_to_an_end(self, start: int, place: int, length: int) -> int:
        """A replay lasts until it has caught up or until its own run ends. 0 if the match does neither."""
        if place + length in self._breaks:
            return length
        return int(self._run_ends[np.searchsorted(self._run_ends, start + length, side="right") - 1]) - start

    def _is_striking(self, overlap: Ints, end: int) -> bool:
        """Whether chance is a poor explanation, given how many restarts and places it had to choose from."""
        tries = (len(self._run_ends) - 2) * (1 if end == self._length else self._length)
        likelihoods = np.maximum((self._counts[overlap] - 1) / self._length, _LEAST_LIKELIHOOD)
        unlikely = np.log(likelihoods).sum() + math.log(tries) <= math.log(MAX_CHANCE)
        return bool(unlikely) and len(np.unique(overlap)) >= MIN_DISTINCT_ORDERS

    def _is_cyclic(self, start: int, length: int) -> bool:
        """Whether the orders go round in a cycle, as an algorithm's do, within the overlap or straight after it."""
        firsts = np.sort(np.unique(self._content[start : start + length], return_index=True)[1])
        telling = int(firsts[MIN_DISTINCT_ORDERS - 1]) + 1
        run = self._content[start : self._run_ends[np.searchsorted(self._run_ends, start + length)]]
        text, opening = self._opening(start, min(len(run), length + telling)), self._opening(start, telling)
        found = 0
        while (found := text.find(opening, found + 1)) >= 0:
            period = found // _WIDTH
            if period + _common_length(run, run[period:]) >= length:
                return True
        return False

    def _match_length(self, start: int, place: int) -> int:
        return _common_length(self._content[start:], self._codes[place : self._length])

    def _opening(self, start: int, length: int) -> bytes:
        return self._bytes[start * _WIDTH : (start + length) * _WIDTH]
