"""`incident.html`: one file that needs nothing else, in every language at once."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version

import jinja2
import msgspec
import pandas as pd
from markupsafe import Markup

from replay_assets.analysis.facts import Facts
from replay_assets.analysis.timeline import Timeline
from replay_assets.analysis.trails import MAX_STEPS
from replay_assets.columns.printable import printable
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.reports import narrative, plot, procedure
from replay_assets.reports.blocks import Grid
from replay_assets.reports.files import actions_csv
from replay_assets.reports.page_evidence import evidence_grid
from replay_assets.reports.page_plan import plan_data, trail_data, withdrawn_blocks
from replay_assets.reports.plan_changes import compare_plans
from replay_assets.reports.text_files import Report
from replay_assets.reports.wording import HTML, LANGUAGES, say, template_text


def incident_html(
    facts: Facts,
    trails: pd.DataFrame,
    timeline: Timeline,
    all_files: Sequence[EvidenceFile],
    incident_name: str,
    previous_plan: pd.DataFrame | None,
) -> Report:
    book, zone = facts.book, facts.provenance.zone
    changes = None if previous_plan is None else compare_plans(previous_plan, book.plan)
    is_whole = len(book.plan) <= MAX_STEPS
    script, style = template_text("page.js"), template_text("page.css")

    def in_each_language(value: object) -> Markup:
        texts = {language: HTML[language].at(zone).tell(value) for language in LANGUAGES}
        if len(set(texts.values())) == 1:
            return Markup(texts["en"])
        return Markup("".join(f'<span lang="{language}">{text}</span>' for language, text in texts.items()))

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, optimized=False, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["grid"] = lambda block: isinstance(block, Grid)
    page = environment.from_string(template_text("page.html.j2")).render(
        tell=in_each_language,
        t=lambda key, **values: in_each_language(say(key, **values)),
        languages=LANGUAGES,
        name=printable(incident_name),
        facts=facts,
        book=book,
        narrative=narrative,
        procedure=procedure,
        plot=plot,
        timeline=timeline,
        changes=changes,
        withdrawn=withdrawn_blocks(changes, previous_plan) if changes and previous_plan is not None else [],
        evidence=evidence_grid(all_files, facts.provenance),
        version=version("replay-assets"),
        max_steps=None if is_whole else MAX_STEPS,
        plan_data=_embedded(plan_data(facts, changes, incident_name)),
        trail_data=_embedded(trail_data(trails, zone)),
        csv_data=_embedded(b"".join(actions_csv(book).chunks).decode() if is_whole else None),
        script=Markup(script),
        style=Markup(style),
        policy=f"default-src 'none'; img-src data:; script-src {_allowed(script)}; style-src {_allowed(style)}",
    )
    return Report([page.encode()], {"actions_total": len(book.plan)})


def _embedded(data: object) -> Markup:
    """Without a `<`, nothing in it can end its element."""
    return Markup(msgspec.json.encode(data, enc_hook=str).decode().replace("<", "\\u003c"))


def _allowed(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
