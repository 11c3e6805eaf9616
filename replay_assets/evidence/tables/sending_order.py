"""Puts a table's lines in the order of sending."""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, code_type
from replay_assets.evidence.pairing.keys import codes, has, offsets, times


def in_sending_order(sent: pd.DataFrame, saved_by: str | None) -> pd.DataFrame:
    """By time. Messages with one time stamp go by run and then offset, so that the order of lines does not matter.

    Without runs only the lines tell a replay from its original. `saved_by` is the run that saved the checkpoint.
    """
    sent_at = times(sent)
    if has(sent, "message_no").any():
        # The source knew the order, whatever its clock did. Lines that were added by hand follow.
        numbers = sent["message_no"].to_numpy(np.int64, na_value=np.iinfo(np.int64).max)
        return sent if (numbers[1:] > numbers[:-1]).all() else _taken(sent, np.lexsort((sent_at, numbers)))
    if (sent_at[1:] > sent_at[:-1]).all():
        return sent
    if sent_at[0] > sent_at[-1] and (sent_at[1:] <= sent_at[:-1]).all():
        return in_sending_order(sent.iloc[::-1].reset_index(drop=True), saved_by)
    is_chronological = bool((sent_at[1:] >= sent_at[:-1]).all())
    if not has(sent, "run_id").any():
        return sent if is_chronological else _taken(sent, np.argsort(sent_at, kind="stable"))

    run = _run_ranks(sent, saved_by, is_chronological)[codes(sent["run_id"])]
    offset, stream = offsets(sent), codes(sent["stream"])
    if sent["offset"].hasnans:
        offset = np.where(has(sent, "offset"), offset, np.iinfo(np.int64).max)
    goes_back = (run[1:] == run[:-1]) & (stream[1:] == stream[:-1]) & (offset[1:] < offset[:-1])
    if is_chronological and not ((sent_at[1:] == sent_at[:-1]) & (goes_back | (run[1:] < run[:-1]))).any():
        return sent
    return _taken(sent, np.lexsort((offset, run, sent_at)))


def _run_ranks(sent: pd.DataFrame, saved_by: str | None, is_chronological: bool) -> Ints:
    """By their first and last times. On a coarse clock those may tie, and then the checkpoint or the lines tell."""
    names, runs, sent_at = sent["run_id"].cat.categories, codes(sent["run_id"]), times(sent)
    edges = np.flatnonzero(runs[1:] != runs[:-1])
    rows = np.concatenate([[0], edges, edges + 1, [len(sent) - 1]]) if is_chronological else np.arange(len(sent))
    spans = pd.DataFrame({"time": sent_at[rows], "row": rows}).groupby(runs[rows])
    order = sorted(
        (first, last, names[code] != saved_by, row if is_chronological else 0, names[code], code)
        for code, first, last, row in spans.agg({"time": ["min", "max"], "row": "min"}).itertuples(name=None)
        if code >= 0
    )
    ranks = np.full(len(names) + 1, len(names), code_type(len(names)))
    ranks[[entry[-1] for entry in order]] = np.arange(len(order))
    return ranks


def _taken(sent: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    return sent.take(rows).reset_index(drop=True)
