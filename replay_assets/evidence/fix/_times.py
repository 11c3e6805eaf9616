"""Times as nanoseconds since 1970, UTC."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.evidence.fix._arrays import NONE, running_max

MICROSECOND = 1_000
SECOND = 1_000_000_000
# Within this, a disagreement between a log's order and its times is put down to the clocks.
CLOCK_SLACK = 60 * SECOND
# IDs may start again each trading day, so equal IDs further apart than this prove nothing.
TRADING_DAY = 12 * 3600 * SECOND

_FIX_TIME = r"^(19[7-9]|2[01]\d)\d{5}-\d\d:\d\d:\d\d([.:]\d+)?Z?$"
_WIDTH = len("20260309-00:00:01.123456789")


def parse_fix_times(texts: pa.Array) -> Ints:
    """UTCTimestamp values, with NONE for those that are absent or are no time."""
    times = np.full(len(texts), NONE)
    well_formed = pc.match_substring_regex(texts, _FIX_TIME).fill_null(False)
    trimmed = pc.ascii_rtrim(texts.filter(well_formed), "Z")
    if not len(trimmed):
        return times
    padded = pc.binary_slice(pc.ascii_rpad(trimmed, _WIDTH, "0").cast(pa.binary()), 0, _WIDTH)
    characters = np.frombuffer(padded.buffers()[2], dtype=np.uint8, count=len(padded) * _WIDTH)
    digits = (characters.reshape(-1, _WIDTH) - ord("0")).T

    def number(start: int, stop: int) -> Ints:
        value = np.zeros(len(padded), dtype=np.int64)
        for digit in digits[start:stop]:
            value = value * 10 + digit
        return value

    month, hour, minute, second = number(4, 6), number(9, 11), number(12, 14), number(15, 17)
    months = ((number(0, 4) - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (number(6, 8) - 1)
    real = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    real &= (hour < 24) & (minute < 60) & (second <= 60)
    seconds = ((dates.astype(np.int64) * 24 + hour) * 60 + minute) * 60 + second
    times[well_formed.to_numpy(zero_copy_only=False)] = np.where(real, seconds * SECOND + number(18, _WIDTH), NONE)
    return times


def parse_time(text: str) -> int:
    """A FIX time or an ISO 8601 date and time, which is UTC unless it has an offset. NONE if it is neither."""
    if (time := int(parse_fix_times(pa.array([text]))[0])) != NONE or ":" not in text:
        return time
    try:
        return pd.to_datetime(text, format="ISO8601", utc=True).as_unit("ns").value
    except ValueError:
        return NONE


def format_times(times: Ints) -> pa.Array:
    """ISO 8601, with milliseconds or as many more digits as the times need."""
    unit, size = next(
        (unit, size) for unit, size in (("ms", 10**6), ("us", 10**3), ("ns", 1)) if not (times % size).any()
    )
    spaced = pa.array(times // size, pa.timestamp(unit)).cast(pa.string())
    return pc.binary_join_element_wise(pc.binary_replace_slice(spaced, 10, 11, "T"), "Z", "")


def format_time(time: int) -> str:
    return str(format_times(np.array([time]))[0])


def steadied(times: Ints, files: Ints) -> Ints:
    """Times that keep a file's order where its clock stepped back a little."""
    restarts = (np.diff(files, prepend=NONE) != 0) | (np.diff(times, prepend=0) < -CLOCK_SLACK)
    return running_max(times, restarts)


def increasing(times: Ints, strictly_at: Mask) -> Ints:
    """The least delay that puts times in order, and each flagged one a microsecond after the one before."""
    steps = np.cumsum(strictly_at) * MICROSECOND
    ordered: Ints = np.maximum.accumulate(times - steps) + steps
    return ordered
