"""Reads log files into one frame of messages, in the order in which they were logged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.columns.arrays import Ints, labels, pick, to_series
from replay_assets.columns.dictionaries import joined
from replay_assets.columns.parallel import map_in_order
from replay_assets.columns.printable import printable
from replay_assets.columns.text_index import possibly_alike
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix.blocks import decoded_blocks
from replay_assets.evidence.fix.options import ImportOptions
from replay_assets.evidence.fix.tags import blank
from replay_assets.evidence.pinning import EvidenceFile

MAX_MESSAGES = 20_000_000


@dataclass(frozen=True)
class Log:
    """`rows` has the columns of `tags.py`, and `file`. Files go by their short names."""

    rows: pd.DataFrame
    paths: dict[str, Path]
    types: dict[str, Counter[str]]
    torn_lines: dict[str, list[int]]
    logged_twice: int
    undated: int

    def error(self, rows: pd.DataFrame, cause: str) -> EvidenceError:
        return EvidenceError(self.paths[rows["file"].iloc[0]], int(rows["line"].iloc[0]), cause)

    def refusal(self, cause: str) -> EvidenceError:
        return EvidenceError(next(iter(self.paths.values())), None, cause)


def read_log(files: Sequence[EvidenceFile], options: ImportOptions) -> Log:
    files = sorted({file.path.resolve(): file for file in files}.values(), key=lambda file: file.path)
    paths = dict(zip(_short_names([file.path for file in files]), (file.path for file in files), strict=True))
    types: dict[str, Counter[str]] = {name: Counter() for name in paths}
    torn_lines: dict[str, list[int]] = {name: [] for name in paths}
    tables, numbers, total = [], [], 0
    for number, (name, file) in enumerate(zip(paths, files, strict=True)):
        for block in decoded_blocks(file, options):
            types[name].update(block.types)
            torn_lines[name] += block.torn_lines
            if (total := total + len(block.rows) + len(block.torn_lines)) > MAX_MESSAGES:
                cause = f"the logs have more than the limit of {MAX_MESSAGES:,} orders and reports"
                raise EvidenceError(file.path, None, cause)
            tables.append(block.rows)
            numbers.append(np.full(len(block.rows), number, np.int32))
        file.confirm_unchanged()
    if not any(types.values()):
        cause = "no complete FIX message (8=FIX... to tag 10, with delimiters) was found"
        raise EvidenceError(files[0].path, None, cause)

    columns = {name: [chunk for table in tables for chunk in table[name].chunks] for name in tables[0].column_names}
    tables.clear()
    heads = pd.DataFrame({name: to_series(_joined(name, columns[name])) for name in ("line", "time", "sender")})
    heads["file"] = labels(np.concatenate(numbers), list(paths))
    undated = _date_the_undated(heads, paths)

    def whole(name: str) -> pd.Series:
        if name in heads:
            return heads[name]
        if all(piece.type == pa.null() for piece in columns[name]):
            return to_series(blank(name, len(heads)))
        return to_series(_joined(name, columns.pop(name)))

    names, order = [*columns, "file"], _oldest_first(heads)
    in_order = whole if (order[1:] > order[:-1]).all() else lambda name: pick(whole(name), order)
    rows = pd.DataFrame(dict(zip(names, map_in_order(in_order, names), strict=True)), copy=False)
    if len(twice := _logged_twice(rows)):
        rows = rows.drop(twice).reset_index(drop=True)
    return Log(rows, paths, types, torn_lines, len(twice), undated)


def _joined(name: str, pieces: Sequence[pa.Array]) -> pa.Array:
    return joined([blank(name, len(piece)) if piece.type == pa.null() else piece for piece in pieces])


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell the files apart, so that the output is the same from any folder."""
    parts, depth = [path.absolute().parts for path in paths], 1
    while len({each[-depth:] for each in parts}) < len(parts):
        depth += 1
    return [printable("/".join(each[-depth:])) for each in parts]


def _date_the_undated(rows: pd.DataFrame, paths: dict[str, Path]) -> int:
    """A message without SendingTime takes its neighbour's."""
    undated = rows["time"] < 0
    if undated.all():
        cause = "no message has a SendingTime (52) such as 20260309-00:00:01.015"
        raise EvidenceError(paths[rows["file"].iloc[0]], int(rows["line"].iloc[0]), cause)
    if undated.any():
        rows["time"] = rows["time"].astype("Int64").mask(undated).ffill().bfill().astype("int64")
    return int(undated.sum())


def _oldest_first(rows: pd.DataFrame) -> Ints:
    """Rotated files come in any order, and a log search exports the newest line first."""
    times, senders, files = rows["time"].to_numpy(), rows["sender"].cat.codes.to_numpy(), []
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows["file"].cat.codes)) + 1):
        by_sender = own[np.argsort(senders[own], kind="stable")]
        steps = np.diff(times[by_sender])[np.diff(senders[by_sender]) == 0]
        files.append(own[::-1] if np.count_nonzero(steps < 0) > 2 * np.count_nonzero(steps > 0) + 1 else own)
    return np.concatenate(sorted(files, key=lambda own: int(times[own[0]])))


def _logged_twice(rows: pd.DataFrame) -> pd.Index:
    """Overlapping files, or two loggers in one file, hold the very same message twice."""
    alike = rows.take(possibly_alike(rows[["time", "seq", "sender", "target"]]))
    return alike.index[alike.drop(columns=["file", "line"]).duplicated()] if len(alike) else alike.index
