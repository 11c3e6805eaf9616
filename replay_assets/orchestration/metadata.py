"""What the UI shows for each materialization."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from typing import Any
from urllib.parse import quote

import dagster as dg
import pandas as pd

from replay_assets import settings
from replay_assets.analysis import figures
from replay_assets.analysis.checks import Check
from replay_assets.analysis.exposure import measure_exposure, money_at_risk
from replay_assets.analysis.figures import Figure, Figures
from replay_assets.columns.arrays import pick, to_series
from replay_assets.columns.printable import printable
from replay_assets.evidence.errors import EvidenceError
from replay_assets.model import evidence, findings
from replay_assets.model.money import Totals, totals_by_currency
from replay_assets.model.recovery import RECOVERY
from replay_assets.model.table import Column, Table
from replay_assets.orchestration import previews
from replay_assets.orchestration.catalog import BOOK, IDS, SIGNALS
from replay_assets.orchestration.steps import ReportStep, SourceStep, Step
from replay_assets.orchestration.workspace import PAGE, PLAN_REPORT, Workspace, checks_of
from replay_assets.reports import markdown
from replay_assets.reports.check_texts import failure_sentence
from replay_assets.reports.formats import change_text, figure_text, time_text
from replay_assets.reports.plan_changes import compare_plans
from replay_assets.reports.plot import timeline_svg
from replay_assets.reports.wording import PLAIN
from replay_assets.store.report_folder import Written

Metadata = dict[str, Any]

_TABLES: tuple[Table[Any], ...] = (
    *(evidence.SIGNALS, evidence.MESSAGES, evidence.VENUE_EVENTS, evidence.INSTRUMENTS, RECOVERY),
    *(findings.PLAN, findings.BOOK, findings.EXCESS_FILLS, findings.OUTCOME),
)
_COLUMNS = [column for table in _TABLES for column in table.columns.values()]
# Numbers that tie tables together, and mean nothing to a reader.
_INTERNAL = ["row", "family", "first_send", "id_code", "message_no", "likeness"]
_STEPS_NAMED = 10

_tell = PLAIN["en"].tell


def of_definition(step: Step) -> Metadata:
    return _column_schema(step.columns) if isinstance(step, ReportStep) else {}


def of_step(step: Step, workspace: Workspace) -> Metadata:
    shown: Metadata = {"incident": printable(workspace.incident.name)}
    if pages := os.environ.get(settings.PAGES_PATH):
        # Without a host, so that it holds through a tunnel.
        shown["page"] = dg.MetadataValue.url(f"{pages}/{quote(workspace.incident.name, safe='')}/{PAGE}")
    if isinstance(step, ReportStep):
        return shown | _of_report(step, workspace.written[step.name], workspace)
    value = workspace.value(step.name)
    if isinstance(step, SourceStep):
        shown |= _of_files(step.name, value, workspace)
    shown |= {name: _figure(name, figure, workspace) for name, figure in _headline(step.name, workspace).items()}
    if checks := checks_of(step.name, value):
        failed = {check.name: failure_sentence(check) for check in checks if check.failures}
        shown |= {"failed_checks": len(failed), **failed}
    if step.name == IDS:
        value = workspace.value(SIGNALS)[["stream", "offset", "intent"]]
    return shown | _of_tables(step.name, value, workspace)


def _headline(name: str, workspace: Workspace) -> Figures:
    value = workspace.value(name)
    match name:
        case "crash":
            crashed_at = time_text(value.crashed_at, _zone(workspace))
            return {"cause": str(value.cause), "crashed_at": crashed_at, **figures.crash_figures(value)}
        case "provenance":
            read = ", ".join(f"{file.name} as {file.taken_for}" for file in value.files)
            return {"read": read, **{caveat.code: caveat.en for caveat in value.caveats}}
        case "book":
            at_risk = _tell(money_at_risk(value))
            return {"status": str(value.status), "money_at_risk": at_risk, **figures.plan_figures(value)}
        case "replay":
            return figures.replay_figures(value)
        case "duplicates":
            return figures.duplicate_figures(value) | figures.window_figures(value)
        case "broken_chains":
            return figures.broken_figures(value)
    return {}


def check_result(asset: str, check: Check) -> dg.AssetCheckResult:
    shown: Metadata = {"failures": check.failures}
    if check.examples:
        rows = [list(example.values()) for example in check.examples]
        shown["examples"] = dg.MetadataValue.md(markdown.table(list(check.examples[0]), rows))
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=check.name,
        passed=not check.failures,
        severity=dg.AssetCheckSeverity.WARN,
        description=failure_sentence(check) if check.failures else None,
        metadata=shown,
    )


def _column_schema(columns: Sequence[Column]) -> Metadata:
    described = [dg.TableColumn(column.name, column.kind.name.lower(), column.meaning) for column in columns]
    return {"dagster/column_schema": dg.TableSchema(described)} if columns else {}


def _of_files(name: str, value: object, workspace: Workspace) -> Metadata:
    paths = [file.path.absolute() for file in workspace.files_of(name)]
    if len(paths) != 1:
        return {"files": printable(", ".join(path.name for path in paths)) or "none"}
    shown: Metadata = {"path": dg.MetadataValue.path(printable(str(paths[0])))}
    # A log is shown only by the columns that were read: the rest of it may hold passwords.
    if not isinstance(value, evidence.Reading | pd.DataFrame):
        shown["preview"] = dg.MetadataValue.md(previews.text_preview(paths[0]))
    return shown


def _of_tables(name: str, value: object, workspace: Workspace) -> Metadata:
    tables = {part: frame for part, frame in _tables_in(value) if len(frame) or not part}
    shown: Metadata = {}
    for part, frame in tables.items():
        columns = next((list(t.columns.values()) for t in _TABLES if t.columns.keys() <= set(frame)), [])
        head = _readable(name, part, frame.head(previews.ROWS), workspace)
        preview = dg.MetadataValue.md(previews.frame_preview(head, len(frame), _COLUMNS, _zone(workspace)))
        if len(tables) == 1:
            shown |= {"dagster/row_count": len(frame), "preview": preview, **_column_schema(columns)}
        else:
            shown |= {f"{part}_rows": len(frame), part: preview}
    return shown


def _tables_in(value: object) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, pd.DataFrame):
        yield "", value
    elif is_dataclass(value):
        parts = ((field.name, getattr(value, field.name)) for field in fields(value))
        yield from ((name, part) for name, part in parts if isinstance(part, pd.DataFrame))


def _readable(name: str, part: str, head: pd.DataFrame, workspace: Workspace) -> pd.DataFrame:
    """The IDs and offsets that row numbers stand for."""

    def look_up(table: str, column: str, rows: str | None = None) -> Any:
        return pick(workspace.value(table)[column], (head[rows] if rows else head.index).to_numpy()).array

    match name, part:
        case "links", "messages":
            own = {column: look_up("messages", column) for column in ("clordid", "msg_type", "stream", "offset")}
            changes = look_up("messages", "clordid", "target")
            return pd.DataFrame(own).assign(verdict=head["verdict"], changes=changes, chain=head["chain"])
        case "links", "events":
            own = {column: look_up("venue_events", column) for column in ("file", "line", "time", "kind")}
            return pd.DataFrame(own).assign(about=look_up("messages", "clordid", "message"))
        case "links", "signals":
            own = {column: look_up("signals", column) for column in ("stream", "offset", "intent")}
            return pd.DataFrame(own).assign(refers_to=look_up("signals", "offset", "ref"))
        case "ids", _:
            return head.assign(clordid=to_series(workspace.value(IDS).at(head.index.to_numpy())))
        case "duplicates", "repeats":
            sent = {column: look_up("messages", column, "row") for column in ("clordid", "run_id", "sent_at")}
            head = head.drop(columns="delay_ns").assign(**sent)
    return head.drop(columns=_INTERNAL, errors="ignore")


def _zone(workspace: Workspace) -> str | None:
    try:
        zone: str | None = workspace.value("provenance").zone
    except EvidenceError:
        # Raised again when the step at fault has its turn.
        return None
    return zone


def _of_report(step: ReportStep, written: Written, workspace: Workspace) -> Metadata:
    path = workspace.reports.path_of(step.name)
    shown: Metadata = {name: _figure(name, figure, workspace) for name, figure in written.figures.items()}
    shown |= {"changed": _changed(step.name, written, workspace), **_column_schema(step.columns)}
    shown["path"] = dg.MetadataValue.path(printable(str(path.absolute())))
    if written.rows is not None:
        shown["dagster/row_count"] = written.rows
    match path.suffix:
        case ".html":
            return shown
        case ".md":
            # The UI cannot follow a link to a file, so the picture goes inline.
            picture = previews.inline_picture(b"".join(timeline_svg(workspace.value("timeline")).chunks))
            preview = path.read_text("utf-8").replace("(timeline.svg)", f"({picture})")
        case ".svg":
            preview = f"![Offset against time]({previews.inline_picture(path.read_bytes())})"
        case ".csv":
            preview = previews.csv_preview(path, written.rows or 0, step.columns)
        case _:
            preview = previews.text_preview(path, written.rows)
    return shown | {"preview": dg.MetadataValue.md(preview)}


def _figure(name: str, figure: Figure, workspace: Workspace) -> int | str:
    """A count is a number, which the UI can plot; other figures are text, which the browser cannot round."""
    if name in _MONEY:
        return _tell(_MONEY[name](workspace, name))
    return figure if isinstance(figure, int) and abs(figure) < 2**53 else figure_text(figure) or "unknown"


def _column_totals(table: pd.DataFrame, name: str) -> Totals:
    return totals_by_currency(table[name], table["currency"])


_MONEY: dict[str, Callable[[Workspace, str], Totals]] = {
    "window_notional_krw": lambda workspace, name: workspace.value("replay").notional,
    "dup_notional_krw": lambda workspace, name: workspace.value("duplicates").notional,
    **dict.fromkeys(
        ("excess_filled_notional", "surplus_live_notional", "worst_case_notional"),
        lambda workspace, name: _column_totals(measure_exposure(workspace.value(BOOK)), name),
    ),
    **dict.fromkeys(("fees", "realised"), lambda workspace, name: _column_totals(workspace.value(BOOK).outcome, name)),
}


def _changed(name: str, written: Written, workspace: Workspace) -> str:
    """Since the evidence before, so a run that finds nothing new says the same again."""
    if written.earlier is None:
        return "first run"
    if written.earlier.digest == written.digest:
        return "nothing"
    steps = list(_changed_steps(workspace)) if name in (PLAN_REPORT, PAGE) else []
    changes = [change_text(figure, *change) for figure, change in written.changes_since(written.earlier).items()]
    return "; ".join([*steps, *changes]) or "its content, but none of its figures"


def _changed_steps(workspace: Workspace) -> Iterator[str]:
    if workspace.previous_plan is None:
        return
    for how, steps in vars(compare_plans(workspace.previous_plan, workspace.value(BOOK).plan)).items():
        if steps:
            more = f" and {len(steps) - _STEPS_NAMED:,} more" * (len(steps) > _STEPS_NAMED)
            yield f"{how} {', '.join(steps[:_STEPS_NAMED])}{more}"
