"""What kind of thing each of the venue's messages says, each once."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Mask, is_one_of, labels, take_rows
from replay_assets.columns.rows import flag_rows
from replay_assets.columns.text_index import is_among, possibly_alike
from replay_assets.evidence.fix.columns import quantities, relabelled
from replay_assets.evidence.fix.log import Log
from replay_assets.evidence.fix.orders import SIDES
from replay_assets.evidence.fix.parties import Parties
from replay_assets.evidence.fix.session import first_sent, last_sent_before
from replay_assets.evidence.fix.tags import MASS_REPORTS, MASS_REQUESTS, ORDERS, REJECTS, REPORTS, UNREADABLE
from replay_assets.evidence.text.times import NANOSECONDS
from replay_assets.model.evidence import Said

ONE_SECURITY, _ALL_ORDERS = "1", "7"
# ExecIDs may start again each trading day, so equal ones further apart than this prove nothing.
_TRADING_DAY = 12 * 3600 * NANOSECONDS


def list_reports(log: Log, parties: Parties) -> tuple[pd.DataFrame, int]:
    """The log's rows that say something, each once and with its `kind`, and how many were repeats."""
    rows = log.rows.assign(session=parties.session, time=first_sent(log.rows))
    reports = take_rows(rows, np.flatnonzero(parties.incoming & is_one_of(rows["type"], REPORTS) | parties.drop_copy))
    if (requests := parties.outgoing & rows["type"].isin(MASS_REQUESTS)).any():
        reports = _with_mass_scopes(reports, rows[requests])
    reports = reports.assign(kind=_kinds(reports))
    repeated = _repeated(reports)
    silent = reports.index[reports["kind"].isna()]
    if len(repeated) or len(silent):
        reports = reports.drop(silent.union(repeated))
    unreadable = reports["kind"].isin((Said.FILL, Said.CORRECTION)) & (reports["qty"] == UNREADABLE)
    if unreadable.any():
        raise log.error(reports[unreadable], "the fill's quantity (32) is not a number")
    return reports, len(repeated)


def _kinds(reports: pd.DataFrame) -> pd.Series:
    def has(column: str, codes: Iterable[str]) -> Mask:
        return is_one_of(reports[column], codes)

    def lacks(column: str) -> Mask:
        return reports[column].isna().to_numpy()

    def event(codes: str) -> Mask:
        """ExecType (150), or before FIX 4.1 OrdStatus."""
        return has("exec_type", codes) | lacks("exec_type") & has("order_status", codes)

    def says(pattern: str) -> Mask:
        reasons = reports["reason"].cat.categories
        return reports["reason"].isin(reasons[reasons.str.contains(pattern, case=False)]).to_numpy()

    mass, change_refused = has("type", MASS_REPORTS), has("type", "9")
    status = event("I") | has("trans_type", "3")
    unknown = has("reject_code", "5") | lacks("reject_code") & lacks("order_id") | says("unknown order")
    traded = quantities(reports["qty"], "0").notna() | has("qty", [UNREADABLE])
    of_security = has("scope", ONE_SECURITY) & ~lacks("symbol") & lacks("instrument")
    rules = (
        (has("type", REJECTS) & (lacks("ref_type") | has("ref_type", ORDERS)), Said.BOUNCED),
        (has("type", REJECTS), None),
        (mass & (has("scope", "0") | has("mass_response", "0") | has("mass_action", "12")), None),
        (mass & (~lacks("orig_clordid") | ~lacks("order_id")), Said.CLOSED),
        (mass & ((reports["affected"] == 0) | lacks("session")), None),
        (mass & (has("scope", _ALL_ORDERS) | of_security), Said.MASS_CANCELLED),
        # Which orders a product, a market or one contract covers is not known here, so they may have ended.
        (mass, Said.DISCONNECTED),
        ((change_refused | event("8") & ~status) & (has("reject_code", "6") | says("duplicate")), Said.BOUNCED),
        (change_refused, Said.CHANGE_REJECTED),
        # The legs of a spread's fill would count it again.
        (has("leg_type", "2"), None),
        (status & has("order_status", "8") & unknown, Said.NOT_FOUND),
        (status & has("order_status", "A"), Said.PENDING),
        (status, Said.STATUS),
        (event("H") | has("trans_type", "1"), Said.BUST),
        (event("G") | has("trans_type", "2"), Said.CORRECTION),
        (event("12F") & traded, Said.FILL),
        (event("0") | event("12F") & has("order_status", "0"), Said.ACCEPTED),
        (event("A6E"), Said.PENDING),
        (event("4"), Said.CANCELLED),
        (event("5"), Said.REPLACED),
        (event("8"), Said.REJECTED),
        (event("C"), Said.CLOSED),
        (event("12379BDFL"), Said.UPDATE),
    )
    kinds = list(Said)
    meanings = [np.int8(kinds.index(said) if said else -1) for _, said in rules]
    codes = np.select([rows for rows, _ in rules], meanings, np.int8(-1))
    return labels(codes, [kind.value for kind in kinds]).set_axis(reports.index)


def _with_mass_scopes(reports: pd.DataFrame, requests: pd.DataFrame) -> pd.DataFrame:
    """A mass cancel report need not repeat what its request was limited to."""
    mass, scope = reports[reports["type"].isin(MASS_REPORTS)], ["scope", "account", "symbol", "instrument", "side"]
    requests = requests.dropna(subset="clordid").reset_index()
    asked = pd.merge_asof(
        mass[["clordid"]].reset_index(),
        requests[["index", "clordid", *scope]],
        on="index",
        by="clordid",
        direction="nearest",
    )
    return reports.assign(**{name: reports[name].fillna(asked.set_index("index")[name]) for name in scope})


def _repeated(reports: pd.DataFrame) -> pd.Index:
    """A report that comes again. ExecID alone does not tell: venues start it anew, and give it to both sides."""
    flagged, unnamed = reports["poss_dup"] | reports["poss_resend"], reports["exec_id"].isna()
    has_twin = flag_rows(possibly_alike(reports[["exec_id", "sender", "target"]]), len(reports))
    suspects = np.where(unnamed, reports["seq"].isin(reports["seq"][flagged]), has_twin)
    if not suspects.any():
        return reports.index[:0]
    alike = reports[suspects].assign(flagged=flagged, seq=reports["seq"].where(unnamed, -1))
    same = ["sender", "target", "exec_id", "seq", "kind", "clordid", "orig_clordid", "order_id", "side", "qty", "price"]
    twins = alike.groupby([*same, "order_status", "cum_qty", "ref_seq"], dropna=False, observed=True, sort=False)
    is_recent = alike["exec_id"].notna() & (twins["time"].diff() < _TRADING_DAY)
    either_flagged = alike["flagged"] | twins["flagged"].shift(fill_value=False)
    return alike.index[(twins.cumcount() > 0) & (is_recent | either_flagged)]


def with_rejected_messages(
    reports: pd.DataFrame, log: Log, parties: Parties, sent: pd.DataFrame, orders: pd.DataFrame
) -> pd.DataFrame:
    """A session or business reject names its message by sequence number, which holds until the next reset."""
    is_reject = reports["type"].isin(REJECTS)
    reports = reports.assign(message_no=pd.Series(pd.NA, reports.index, "Int64"))
    if not is_reject.any():
        return reports
    numbered = reports[is_reject & (reports["ref_seq"] >= 0)]
    reached = last_sent_before(log.rows, parties, sent, log.rows.index.isin(numbered.index))
    named = reached[["numbering"]].assign(session=numbered["session"].cat.codes, seq=numbered["ref_seq"]).reset_index()
    ours = orders[["row", "message_no", "clordid"]].join(sent[["session", "numbering", "seq"]], on="row")
    latest = ours.groupby(["session", "numbering", "seq"])["row"].transform("last")
    found = named.merge(ours[ours["row"] == latest]).set_index("index")
    linked = reports.loc[found.index].assign(
        message_no=found["message_no"].astype("Int64").array, clordid=found["clordid"].array
    )
    unlinked = reports[~reports.index.isin(found.index) & (~is_reject | reports["clordid"].notna())]
    return pd.concat([unlinked, linked]).sort_index(kind="stable")


def of_other_people(reports: pd.DataFrame, orders: pd.DataFrame) -> pd.Index:
    """A drop copy's reports that have one of the desk's ClOrdIDs, but are about somebody else's order."""
    copied = reports["session"].isna()
    if not copied.any() or orders.empty:
        return reports.index[:0]
    ours = reports.loc[~copied, ["clordid", "order_id"]].dropna()
    doubtful = reports.loc[copied, ["clordid", "order_id", "symbol", "side", "account"]]
    doubtful = doubtful[~is_among(doubtful["order_id"], ours["order_id"])]
    doubtful = doubtful[is_among(doubtful["clordid"], orders["clordid"])]
    ours = ours[is_among(ours["clordid"], doubtful["clordid"])].drop_duplicates()
    sends = orders.loc[is_among(orders["clordid"], doubtful["clordid"]), ["clordid", "symbol", "side", "account"]]
    unplaced = sends["clordid"].value_counts().sub(ours["clordid"].value_counts(), fill_value=0)
    pairs = doubtful[[*sends, "order_id"]].assign(side=relabelled(doubtful["side"], SIDES)).reset_index()
    pairs = pairs.merge(sends.drop_duplicates(), on="clordid", suffixes=("", "_sent"))
    # An order whose OrderID the order session has told already cannot have another.
    fits = pairs["order_id"].isna() | (pairs["clordid"].map(unplaced) > 0)
    for name, width in (("symbol", None), ("account", None), ("side", len("sell"))):
        said, meant = (pairs[each].astype("str").str[:width] for each in (name, f"{name}_sent"))
        fits &= said.isna() | meant.isna() | (said == meant)
    return doubtful.index.difference(pd.Index(pairs["index"][fits]))
