"""Reads log files into one table of messages, oldest file first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints
from replay_assets.columns.parallel import map_in_order
from replay_assets.columns.rows import follow
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix._arrays import NONE, count, either, last_true, next_true, previous_equal
from replay_assets.evidence.fix._decoding import Decoded, codes, decode
from replay_assets.evidence.fix._framing import MAX_MESSAGE_BYTES, OversizedMessageError, blocks
from replay_assets.evidence.fix._messages import UNREADABLE, Log, Messages
from replay_assets.evidence.fix._text import all_printable, plain_number, printable, without_secrets


def read_logs(paths: Sequence[Path], offset_tag: int | None) -> tuple[Messages, Log]:
    paths = sorted({path.resolve(): path for path in paths}.values())
    files, parts = zip(*((n, part) for n, path in enumerate(paths) for part in _decoded(path, offset_tag)), strict=True)
    types: Counter[str] = Counter()
    for part in parts:
        types.update(part.types)
    if not types:
        raise EvidenceError(paths[0], None, "no complete FIX message (8=FIX... to tag 10, with delimiters) was found")

    columns: dict[str, Any] = {
        "file": np.repeat(np.array(files, np.int32), [len(part.values["line"]) for part in parts])
    }
    for name in list(parts[0].values):
        columns[name] = np.concatenate([part.values.pop(name) for part in parts])

    def share(names: str) -> pa.Array:
        pieces = [part.texts.pop(name) for name in names.split() for part in parts]
        indices, vocabulary = _share_vocabulary(pieces, *tidying[names])
        columns.update(zip(names.split(), np.split(indices, len(names.split())), strict=True))
        return vocabulary

    tidying: dict[str, tuple[Callable[[pa.Array], pa.Array], int]] = {
        "clordid orig_clordid order_id": (_tidy_text, NONE),
        "exec_id ref_exec_id": (_tidy_text, NONE),
        "sender target symbol side currency details": (lambda raw: _tidy_text(without_secrets(raw)), NONE),
        "qty price cum_qty": (_tidy_numbers, UNREADABLE),
        "reason": (_tidy_text, NONE),
    }
    ids, exec_ids, words, numbers, reasons = map_in_order(share, tidying)
    log = Log(
        paths=list(paths),
        names=_short_names(paths),
        ids=ids,
        exec_ids=exec_ids,
        words=words,
        numbers=numbers,
        reasons=reasons,
        types=types,
        incomplete=sum(part.incomplete for part in parts),
        undated=count(columns["time"] == NONE),
    )
    pa.default_memory_pool().release_unused()
    messages = Messages(position=np.arange(len(columns["file"]), dtype=np.int32), **columns)
    _date_the_undated(messages, log)
    _number_oldest_first(messages)
    return messages, log


def _decoded(path: Path, offset_tag: int | None) -> Iterator[Decoded]:
    try:
        yield from map_in_order(lambda block: decode(*block, offset_tag), blocks(path))
    except OversizedMessageError as error:
        raise EvidenceError(path, error.line, f"a message is longer than {MAX_MESSAGE_BYTES:,} bytes") from None


def _share_vocabulary(
    pieces: list[pa.Array], tidy: Callable[[pa.Array], pa.Array], refused: int
) -> tuple[Ints, pa.Array]:
    """Recode dictionary arrays into one vocabulary of tidied values. A value that `tidy` nulls becomes `refused`."""
    merged = tidy(pa.concat_arrays([piece.dictionary for piece in pieces])).dictionary_encode()
    recoded = merged.indices.fill_null(refused).to_numpy()
    tables = np.split(recoded, np.cumsum([len(piece.dictionary) for piece in pieces])[:-1])
    indices = [follow(table, codes(piece)).astype(np.int32) for table, piece in zip(tables, pieces, strict=True)]
    return np.concatenate(indices), merged.dictionary


def _tidy_text(raw: pa.Array) -> pa.Array:
    trimmed = pc.ascii_trim_whitespace(raw)
    blank = pc.equal(trimmed, "")
    return all_printable(pc.if_else(blank, None, trimmed) if blank.true_count else trimmed)


def _tidy_numbers(raw: pa.Array) -> pa.Array:
    distinct = pc.ascii_trim_whitespace(raw).dictionary_encode()
    numbers = pa.array([plain_number(text) for text in distinct.dictionary.to_pylist()], pa.string())
    return numbers.take(distinct.indices)


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell the files apart, so that the output is the same from any folder."""
    parts, depth = [path.resolve().parts for path in paths], 1
    while len({each[-depth:] for each in parts}) < len(parts):
        depth += 1
    return [printable("/".join(each[-depth:])) for each in parts]


def _date_the_undated(messages: Messages, log: Log) -> None:
    """A message without SendingTime takes its neighbour's. The venue refuses it, which must not stop the import."""
    dated = messages.time != NONE
    if not dated.any():
        raise log.error(messages, 0, "no message has a SendingTime (52) such as 20260309-00:00:01.015")
    if not dated.all():
        messages.time[:] = messages.time[either(last_true(dated), next_true(dated))]


def _number_oldest_first(messages: Messages) -> None:
    """Rotated files come in any order, and a log search exports the newest line first."""
    files = []
    for rows in np.split(np.arange(len(messages)), np.flatnonzero(np.diff(messages.file)) + 1):
        times, previous = messages.time[rows], previous_equal(messages.sender[rows])
        steps = (times - times[previous])[previous != NONE]
        files.append(rows[::-1] if count(steps < 0) > 2 * count(steps > 0) + 1 else rows)
    files.sort(key=lambda rows: int(messages.time[rows[0]]))
    messages.position[np.concatenate(files)] = np.arange(len(messages))
