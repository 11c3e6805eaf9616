"""`runbook.md` and `runbook.en.md`: two templates over one set of facts."""

import re
from decimal import Decimal
from functools import cache, partial

import jinja2
from markupsafe import Markup

from replay_assets.analysis.facts import Facts
from replay_assets.columns.amounts import plain
from replay_assets.reports import markdown
from replay_assets.reports.check_texts import example_text, failure_sentence
from replay_assets.reports.formats import grouped, time_text
from replay_assets.reports.text_files import Report

_HEADLINE = ("dup_accepted", "dup_notional_krw", "recommended_window_sec", "actions_total")


def runbook_md(facts: Facts) -> Report:
    return _runbook(facts, "ko")


def runbook_en_md(facts: Facts) -> Report:
    return _runbook(facts, "en")


def _runbook(facts: Facts, language: str) -> Report:
    text = (
        _templates()
        .get_template(f"runbook.{language}.md.j2")
        .render(
            **facts.figures,
            **vars(facts),
            time=partial(time_text, zone=facts.incident.zone),
            sentence=partial(failure_sentence, language=language),
            example=example_text,
        )
    )
    tidy = re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
    return Report([tidy.encode()], {name: facts.figures[name] for name in _HEADLINE})


def _as_markdown(value: object) -> str:
    """Whatever a template prints is escaped, unless a filter has already made it Markdown."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, Decimal):
        return plain(value)
    return "" if value is None else markdown.escaped(str(value))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("replay_assets.reports"),
        undefined=jinja2.StrictUndefined,
        finalize=_as_markdown,
        # Each template is rendered once, so optimising it costs more than it saves.
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code"] = markdown.code
    environment.filters["n"] = lambda number: None if number is None else grouped(number)
    return environment
