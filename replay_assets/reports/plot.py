"""`timeline.svg`: offset against time, for the whole log and around the crash."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import count

import pandas as pd

from replay_assets.analysis.timeline import Timeline, View
from replay_assets.columns.printable import printable
from replay_assets.reports.formats import grouped, time_text
from replay_assets.reports.text_files import Report

_WIDTH, _HEIGHT = 960, 430
_TOP, _BOTTOM = 84, 384
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_RUN_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#56b4e9")
_DUPLICATE, _RANGE, _OUTAGE, _INK = "#d55e00", "#fbe8b8", "#dcdfe4", "#24292f"
_SECOND = 10**9
_CLOCK_STEPS = [_SECOND * seconds for seconds in (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)]


@dataclass(frozen=True)
class _Axis:
    """Integer arithmetic up to the last step, since nanoseconds and offsets can exceed a float's digits."""

    low: int
    high: int
    start: int
    end: int

    @classmethod
    def around(cls, values: list[int], start: int, end: int) -> "_Axis":
        margin = max((max(values) - min(values)) // 25, 1)
        return cls(min(values) - margin, max(values) + margin, start, end)

    def at(self, value: int) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, steps: Iterator[int], most: int, shift: int = 0) -> range:
        step = next(step for step in steps if (self.high - self.low) // step < most)
        return range(self.low + -(self.low + shift) % step, self.high + 1, step)


def timeline_svg(timeline: Timeline) -> Report:
    names = list(dict.fromkeys([*timeline.whole.runs, *timeline.around_crash.runs]))
    colours = {name: _RUN_COLOURS[index % len(_RUN_COLOURS)] for index, name in enumerate(names)}
    crashed_at = time_text(timeline.incident.crashed_at, timeline.incident.zone)
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
        f' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{_INK}" role="img">',
        "<title>Offset against time for each run</title>",
        _box(0, 0, _WIDTH, _HEIGHT, "#fff"),
        *_legend(timeline, colours),
        *_panel("The whole log", timeline.whole, timeline, colours, 84, 364),
        *_panel(f"Around {crashed_at}", timeline.around_crash, timeline, colours, 464, 930),
        "</svg>\n",
    ]
    return Report(["\n".join(elements).encode()], {"dup_accepted": timeline.duplicate_count})


def _legend(timeline: Timeline, colours: dict[str, str]) -> Iterator[str]:
    crash, incident = timeline.crash, timeline.incident
    for index, name in enumerate(list(colours)[: len(_RUN_COLOURS)]):
        yield _box(24 + 190 * index, 17, 18, 3, colours[name]) + _text(48 + 190 * index, 23, _shortened(name))
    if len(colours) > len(_RUN_COLOURS):
        yield _text(784, 23, "and later runs")
    outage = "outage" if incident.resumed_at else "crash" if crash.resumed_run else "nothing sent since"
    yield _line(24, 41, 42, 41, _INK, dashed=True) + _text(48, 45, f"checkpoint {crash.committed_offset}")
    yield _box(214, 35, 18, 12, _OUTAGE) + _text(238, 45, outage)
    yield _mark(413, 41) + _text(428, 45, f"accepted twice: {grouped(timeline.duplicate_count)}")
    if crash.replay_from <= crash.replay_to:
        yield _box(594, 35, 18, 12, _RANGE) + _text(618, 45, f"replay range {crash.replay_from} to {crash.replay_to}")


def _panel(title: str, view: View, timeline: Timeline, colours: dict[str, str], left: int, right: int) -> Iterator[str]:
    crash, incident = timeline.crash, timeline.incident
    points = [point for run in view.runs.values() for point in run]
    x = _Axis.around([*(time for time, _ in points), incident.crashed_at], left, right)
    y = _Axis.around([*(offset for _, offset in points), crash.committed_offset], _BOTTOM, _TOP)
    yield _text(left, _TOP - 8, title, 'font-weight="bold"')
    if crash.replay_from <= crash.replay_to:
        top, bottom = y.at(crash.replay_to), y.at(crash.committed_offset)
        yield _box(left, top, right - left, max(bottom - top, 1), _RANGE)
    outage_end = x.at(incident.resumed_at) if incident.resumed_at else right if crash.resumed_run is None else 0
    outage_start = x.at(incident.crashed_at)
    yield _box(outage_start, _TOP, max(outage_end - outage_start, 1), _BOTTOM - _TOP, _OUTAGE, opacity=0.7)
    yield from _axes(x, y, incident.zone)
    yield _line(left, y.at(crash.committed_offset), right, y.at(crash.committed_offset), _INK, dashed=True)
    for name, run in view.runs.items():
        # The first point twice, so that a run of one message still shows as a dot.
        path = " ".join(f"{x.at(time)},{y.at(offset)}" for time, offset in (run[0], *run))
        stroke = f'stroke="{colours[name]}" stroke-width="2" stroke-linecap="round"'
        yield f'<polyline points="{path}" fill="none" {stroke}/>'
    yield from dict.fromkeys(_mark(round(x.at(time)), round(y.at(offset))) for time, offset in view.duplicates)


def _axes(x: _Axis, y: _Axis, zone: str | None) -> Iterator[str]:
    yield _line(x.start, _BOTTOM, x.end, _BOTTOM, _INK) + _line(x.start, _TOP, x.start, _BOTTOM, _INK)
    offsets = y.ticks(_round_steps(1), 7)
    # Long offsets would not fit beside the axis, so their shared leading digits are left out.
    shared = max(len(str(y.high)) - 9, 0)
    for offset in offsets:
        label = f"…{str(offset)[shared + 1 :]}" if shared else str(offset)
        yield _line(x.start - 4, y.at(offset), x.start, y.at(offset), _INK)
        yield _text(x.start - 7, y.at(offset) + 4, label, 'text-anchor="end"')
    zone_shift = int((pd.Timestamp(x.low, tz=zone).utcoffset() or pd.Timedelta(0)).total_seconds()) * _SECOND
    times = x.ticks(_time_steps(), (x.end - x.start) // 80 + 1, zone_shift)
    for time in times:
        stamp = pd.Timestamp(time, tz=zone)
        pattern = "%m-%d %H:%M" if x.high - x.low > 86400 * _SECOND else "%H:%M:%S"
        label = stamp.strftime(pattern) + (f".{stamp.microsecond // 1000:03}" if times.step < _SECOND else "")
        yield _line(x.at(time), _BOTTOM, x.at(time), _BOTTOM + 4, _INK)
        yield _text(x.at(time), _BOTTOM + 18, label, 'text-anchor="middle"')
    yield _text((x.start + x.end) / 2, _BOTTOM + 36, "time sent", 'text-anchor="middle"')
    yield _text(x.start - 7, _TOP - 8, "offset", 'text-anchor="end"')


def _round_steps(unit: int) -> Iterator[int]:
    return (unit * factor * 10**power for power in count() for factor in (1, 2, 5))


def _time_steps() -> Iterator[int]:
    yield from (10**6 * milliseconds for milliseconds in (1, 2, 5, 10, 20, 50, 100, 200, 500))
    yield from _CLOCK_STEPS
    yield from _round_steps(43200 * _SECOND)


def _shortened(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:10]}…{name[-11:]}"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(printable(text))}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}" opacity="{opacity:g}"/>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 3"' if dashed else ""
    return f'<line x1="{x1:g}" y1="{y1:g}" x2="{x2:g}" y2="{y2:g}" stroke="{colour}"{dashes}/>'


def _mark(x: int, y: int) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{_DUPLICATE}" stroke="#7a3500" stroke-width="0.5"/>'
