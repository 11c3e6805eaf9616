"""One function per computed report file. Its parameters name the assets that the file depends on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.analysis import figures
from replay_assets.analysis.duplicates import Duplicates
from replay_assets.analysis.exposure import measure_exposure
from replay_assets.analysis.ids import Ids
from replay_assets.analysis.replay import Replay
from replay_assets.columns.arrays import to_arrow
from replay_assets.model.crash import Crash
from replay_assets.model.findings import Book, Links
from replay_assets.model.provenance import Provenance
from replay_assets.model.streams import Streams
from replay_assets.model.table import Column
from replay_assets.reports import schemas
from replay_assets.reports.text_files import Report, cells_of, csv_chunks, csv_report, pairs_report


def _with_stream(columns: Sequence[Column], crash: Crash) -> Sequence[Column]:
    return [*columns, schemas.STREAM] if len(crash.streams) > 1 else columns


def actions_csv(book: Book) -> Report:
    return csv_report(book.plan, schemas.ACTIONS, {"status": str(book.status), **figures.plan_figures(book)})


def book_csv(book: Book) -> Report:
    return csv_report(book.copies, schemas.BOOK, {"book_copies": len(book.copies)})


def exposure_csv(book: Book) -> Report:
    exposure = measure_exposure(book)
    return csv_report(exposure, schemas.EXPOSURE, figures.exposure_figures(exposure))


def outcome_csv(book: Book) -> Report:
    return csv_report(book.outcome, schemas.OUTCOME, figures.outcome_figures(book))


def broker_csv(book: Book, provenance: Provenance) -> Report:
    times = cells_of(book.excess_fills["time"], "Z" if provenance.zone else "").to_pandas()
    return csv_report(book.excess_fills.assign(time=times), schemas.BROKER, {"excess_fills": len(book.excess_fills)})


def crash_txt(crash: Crash) -> Report:
    return pairs_report(figures.crash_figures(crash))


def streams_csv(crash: Crash) -> Report:
    columns = {name: [getattr(at, name) for at in crash.streams] for name in ("stream", *figures.STREAM_FIGURES)}
    return csv_report(pd.DataFrame(columns), schemas.STREAMS, {"streams": len(crash.streams)})


def replay_csv(replay: Replay, crash: Crash) -> Report:
    orders = replay.signals[replay.signals["intent"] != "hold"]
    return csv_report(orders, _with_stream(schemas.REPLAY, crash), figures.replay_figures(replay))


def replay_txt(replay: Replay) -> Report:
    return pairs_report(figures.replay_figures(replay))


def modes_csv(replay: Replay, crash: Crash) -> Report:
    return csv_report(replay.modes, _with_stream(schemas.MODES, crash), figures.mode_figures(replay))


def dup_csv(duplicates: Duplicates, crash: Crash) -> Report:
    return csv_report(duplicates.accepted, _with_stream(schemas.DUP, crash), figures.duplicate_figures(duplicates))


def dup_txt(duplicates: Duplicates) -> Report:
    return pairs_report(figures.duplicate_figures(duplicates))


def window_txt(duplicates: Duplicates) -> Report:
    return pairs_report(figures.window_figures(duplicates))


def broken_csv(broken_chains: pd.DataFrame, crash: Crash) -> Report:
    return csv_report(broken_chains, _with_stream(schemas.BROKEN, crash), figures.broken_figures(broken_chains))


def broken_txt(broken_chains: pd.DataFrame, messages: pd.DataFrame, links: Links) -> Report:
    return pairs_report(figures.chain_figures(broken_chains, messages, links))


def idcheck_txt(ids: Ids, links: Links, duplicates: Duplicates) -> Report:
    return pairs_report(figures.id_figures(ids, links, duplicates))


def clordid_csv(signals: pd.DataFrame, ids: Ids) -> Report:
    index = Streams(signals)
    is_order, references = ids.is_order, index.references(signals)
    offsets, intents, streams = (to_arrow(signals[name]) for name in ("offset", "intent", "stream"))
    columns = [*schemas.CLORDID, schemas.STREAM] if len(index) > 1 else schemas.CLORDID

    def cells_at(part: slice) -> list[pa.Array]:
        rows = part.start + np.flatnonzero(is_order[part])
        cells = [offsets.take(rows), intents.take(rows), ids.at(rows), ids.at(references[rows])]
        return [*cells, streams.take(rows)] if schemas.STREAM in columns else cells

    count = ids.order_signals
    return Report(csv_chunks(columns, len(signals), cells_at), {"order_signals": count}, count)
