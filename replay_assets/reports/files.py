"""One function per computed report file. Its parameters name the data assets that the file depends on."""

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.analysis import figures
from replay_assets.analysis.crash import Crash
from replay_assets.analysis.repeats import DedupWindow
from replay_assets.analysis.replay import order_signals
from replay_assets.columns.arrays import take_or_null, to_arrow
from replay_assets.reports import schemas
from replay_assets.reports.text_files import Report, csv_chunks, csv_report, pairs_report


def crash_txt(crash: Crash) -> Report:
    return pairs_report(figures.crash_figures(crash))


def replay_csv(replay_range: pd.DataFrame) -> Report:
    return csv_report(order_signals(replay_range), schemas.REPLAY, figures.replay_figures(replay_range))


def replay_txt(replay_range: pd.DataFrame) -> Report:
    return pairs_report(figures.replay_figures(replay_range))


def clordid_csv(signals: pd.DataFrame) -> Report:
    is_order, references = (signals["intent"] != "hold").to_numpy(), signals["ref_row"].to_numpy()
    offsets, intents, ids = (to_arrow(signals[name]) for name in ("offset", "intent", "clordid"))

    def cells_of(part: slice) -> list[pa.Array]:
        rows = part.start + np.flatnonzero(is_order[part])
        return [offsets.take(rows), intents.take(rows), ids.take(rows), take_or_null(ids, references[rows])]

    count = int(is_order.sum())
    return Report(csv_chunks(schemas.CLORDID, len(signals), cells_of), {"order_signals": count}, count)


def idcheck_txt(signals: pd.DataFrame, id_collisions: pd.DataFrame, repeats: pd.DataFrame) -> Report:
    return pairs_report(figures.id_figures(signals, id_collisions, repeats))


def dup_csv(duplicates: pd.DataFrame) -> Report:
    return csv_report(duplicates, schemas.DUP, figures.duplicate_figures(duplicates))


def dup_txt(duplicates: pd.DataFrame) -> Report:
    return pairs_report(figures.duplicate_figures(duplicates))


def modes_csv(commit_modes: pd.DataFrame) -> Report:
    return csv_report(commit_modes, schemas.MODES, figures.mode_figures(commit_modes))


def broken_csv(broken_chains: pd.DataFrame) -> Report:
    return csv_report(broken_chains, schemas.BROKEN, figures.broken_figures(broken_chains))


def broken_txt(broken_chains: pd.DataFrame, sent: pd.DataFrame) -> Report:
    return pairs_report(figures.chain_figures(broken_chains, sent))


def window_txt(dedup_window: DedupWindow) -> Report:
    return pairs_report(figures.window_figures(dedup_window))


def actions_csv(plan: pd.DataFrame) -> Report:
    return csv_report(plan, schemas.ACTIONS, figures.plan_figures(plan))


def exposure_csv(exposure: pd.DataFrame) -> Report:
    return csv_report(exposure, schemas.EXPOSURE, figures.exposure_figures(exposure))
