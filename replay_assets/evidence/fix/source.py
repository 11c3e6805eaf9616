"""From log files to the model's tables."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import labels
from replay_assets.columns.text_index import is_among
from replay_assets.evidence.fix.events import as_venue_events
from replay_assets.evidence.fix.instruments import list_instruments
from replay_assets.evidence.fix.log import Log, read_log
from replay_assets.evidence.fix.notes import describe_files, list_caveats
from replay_assets.evidence.fix.options import ImportOptions
from replay_assets.evidence.fix.orders import as_messages, list_orders
from replay_assets.evidence.fix.parties import Parties, find_parties
from replay_assets.evidence.fix.reports import list_reports, of_other_people, with_rejected_messages
from replay_assets.evidence.fix.session import disconnects, ended_by_logout, gap_filled, trace_outgoing
from replay_assets.evidence.fix.tags import LOGON, MASS_REQUESTS, ORDERS, REPORTS
from replay_assets.evidence.layout import FIX_OPTIONS_FILE
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text.settings import read_settings
from replay_assets.model.evidence import Reading, Said
from replay_assets.model.provenance import Notes

_SESSION_TYPES = "01245A"
_REFUSALS = (Said.REJECTED, Said.BOUNCED, Said.CHANGE_REJECTED)


def read_fix_logs(files: Sequence[EvidenceFile]) -> Reading:
    logs = [file for file in files if file.path.name != FIX_OPTIONS_FILE]
    stated = [read_settings(file, ImportOptions) for file in files if file.path.name == FIX_OPTIONS_FILE]
    return read_logs(logs, stated[0] if stated else ImportOptions()) if logs else Reading()


def read_logs(files: Sequence[EvidenceFile], options: ImportOptions) -> Reading:
    log = read_log(files, options)
    parties = find_parties(log, options)
    outgoing = trace_outgoing(log.rows, parties)
    sent = outgoing.sent
    orders = list_orders(log, parties, sent, options)
    reports, repeated = list_reports(log, parties)
    reports = with_rejected_messages(reports, log, parties, sent, orders)
    foreign = of_other_people(reports, orders)
    reports = reports.drop(foreign) if len(foreign) else reports

    faulty = orders[orders["is_unreadable"] | ~orders["has_terms"]]
    faulty = faulty[~is_among(faulty["clordid"], reports["clordid"][reports["kind"].isin(_REFUSALS)])]
    if faulty["is_unreadable"].any():
        raise log.error(faulty[faulty["is_unreadable"]], "the order's quantity (38) or price (44) is not a number")
    if termless := int((~orders["has_terms"]).sum()):
        if termless == len(orders):
            raise log.error(orders, "no order has a symbol (55 or 48), a side (54) and a quantity (38)")
        reports = reports[~reports["message_no"].isin(orders["message_no"][~orders["has_terms"]])]
        orders = orders[orders["has_terms"]].reset_index(drop=True)

    run_id, runs = _name_runs(orders)
    skipped = orders[orders["row"].isin(gap_filled(sent))]
    # Another client's unread orders are none of the desk's business.
    is_ours = parties.session.notna() | (options.sender is None)
    notes = Notes(
        files=describe_files(log, parties),
        caveats=list_caveats(
            log,
            gap_filled=skipped[~is_among(skipped["clordid"], reports["clordid"])] if len(skipped) else skipped,
            orders_left_out=faulty,
            of_other_people=log.rows[["file", "line"]].loc[foreign],
            order_types_unread=log.rows.loc[log.rows["is_unread"] & is_ours, ["file", "line", "type"]],
        ),
        alive_until=dict(zip(runs, sent["sent_at"].groupby(sent["run"]).max()[runs.index], strict=True)),
        orderly_runs=tuple(runs[1:][runs.index[:-1].isin(ended_by_logout(sent))]),
        crashed_at=options.crash_time,
        counts=_counts(log, parties)
        | {
            "logons": int((sent["type"] == LOGON).sum()),
            "retransmitted_orders": outgoing.retransmitted,
            "orders_only_resent": int(sent["is_late"].sum()),
            "repeated_reports": repeated,
            "of_other_people": len(foreign),
            "without_terms": termless,
        },
    )
    drops = disconnects(log.rows, parties, sent, options.crash_time).join(log.rows[["file", "line"]])
    return Reading(
        messages=as_messages(orders.assign(run_id=run_id)),
        venue_events=as_venue_events(reports, drops, orders),
        instruments=list_instruments(log.rows, orders, reports),
        notes=notes,
    )


def _name_runs(orders: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each order's run, and each run's name. Manual messages belong to none, so they start none."""
    codes, runs = pd.factorize(orders["run"].mask(orders["is_manual"]))
    names = [f"run-{number:0{max(len(str(len(runs))), 2)}}" for number in range(1, len(runs) + 1)]
    return labels(codes, names), pd.Series(names, np.asarray(runs, np.int64), "str")


def _counts(log: Log, parties: Parties) -> dict[str, int]:
    types = sum(log.types.values(), Counter[str]())
    session_messages = sum(types[name] for name in _SESSION_TYPES)
    trading = (*ORDERS, *REPORTS, *MASS_REQUESTS)
    return {
        "messages": types.total(),
        "session_messages": session_messages,
        "of_other_types": types.total() - session_messages - sum(types[name] for name in trading),
        "of_other_sessions": int((log.rows["type"].isin(trading) & parties.session.isna() & ~parties.drop_copy).sum()),
        "logged_twice": log.logged_twice,
        "incomplete": sum(map(len, log.torn_lines.values())),
        "undated": log.undated,
    }
