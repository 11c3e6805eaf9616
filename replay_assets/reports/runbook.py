"""`runbook.md` and `runbook.en.md`: the same sentences in two languages."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from textwrap import indent

import jinja2
from markupsafe import Markup

from replay_assets.analysis.facts import Facts
from replay_assets.analysis.ids import Ids
from replay_assets.analysis.proof import FixProof
from replay_assets.columns.amounts import plain
from replay_assets.model.findings import Status
from replay_assets.reports import markdown, narrative, procedure
from replay_assets.reports.blocks import Block, Grid
from replay_assets.reports.formats import grouped
from replay_assets.reports.text_files import Report
from replay_assets.reports.wording import MARKDOWN, Voice, say

_HEADLINE = ("dup_accepted", "dup_notional_krw", "recommended_window_sec", "actions_total")


def runbook_md(facts: Facts, ids: Ids, fix_proof: FixProof, incident_name: str) -> Report:
    return _runbook(facts, ids, fix_proof, incident_name, "ko")


def runbook_en_md(facts: Facts, ids: Ids, fix_proof: FixProof, incident_name: str) -> Report:
    return _runbook(facts, ids, fix_proof, incident_name, "en")


def _runbook(facts: Facts, ids: Ids, proof: FixProof, name: str, language: str) -> Report:
    voice = MARKDOWN[language].at(facts.provenance.zone)
    sections = {
        "what": [*_written(narrative.what_happened(facts), voice), f"![{voice.tell(say('plot.title'))}](timeline.svg)"],
        "why": _written(narrative.why_twice(facts), voice),
        "cost": _written([*narrative.how_much(facts), *narrative.outcome(facts)], voice),
        "procedure": _numbered(procedure.instructions(facts, name), voice),
        "fix": [_fix(facts, ids, proof, language)],
    }
    parts = [f"# {voice.tell(say('title.runbook', name=name))}", *_opening(facts, ids, voice)]
    for title, texts in sections.items():
        parts += [f"## {voice.tell(say(f'title.{title}'))}", *texts]
    if result := voice.tell(narrative.result(facts.book.outcome)):
        parts += ["---", result]
    return Report([("\n\n".join(parts) + "\n").encode()], {key: facts.figures[key] for key in _HEADLINE})


def _opening(facts: Facts, ids: Ids, voice: Voice) -> Iterator[str]:
    book, checks = facts.book, [*facts.checks, ids.check]
    at_risk = say("status.at_risk", money=facts.at_risk) if facts.at_risk else None
    yield voice.tell([say("status.line", status=say(f"status.{book.status}")), *procedure.status_line(book), at_risk])
    yield voice.tell([say("now.label"), *procedure.first_thing(book, facts.crash, facts.provenance, checks)])
    doubts = (*procedure.warnings(facts, checks), *procedure.notes(facts.provenance))
    yield from (f"> {voice.tell(warning)}" for warning in doubts)
    page = None if book.status == Status.CLOSED else say("status.page")
    yield voice.tell([narrative.headline(facts), say("status.as_of", at=facts.provenance.as_of), page])


def _written(blocks: Iterable[Block], voice: Voice) -> list[str]:
    def written(block: Block) -> str:
        if isinstance(block, Grid):
            return markdown.grid([[*map(voice.tell, row)] for row in (block.header, *block.rows)], block.is_number)
        return voice.tell(block)

    return list(filter(None, map(written, blocks)))


def _numbered(instructions: Iterable[procedure.Instruction], voice: Voice) -> Iterator[str]:
    for number, instruction in enumerate(instructions, 1):
        label = f"{number}. "
        yield label + voice.tell(instruction.lead)
        yield from (indent(text, " " * len(label)) for text in _written(instruction.blocks, voice))


def _fix(facts: Facts, ids: Ids, proof: FixProof, language: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("replay_assets.reports"),
        undefined=jinja2.StrictUndefined,
        finalize=_as_markdown,
        # Each template is rendered once, so optimising it costs more than it saves.
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code"] = lambda text: Markup(markdown.code(text))
    environment.filters["n"] = lambda number: None if number is None else grouped(number)
    text = environment.get_template(f"fix.{language}.md.j2").render(
        **facts.figures,
        policy=facts.policy,
        proof=proof,
        order_signals=ids.order_signals,
        distinct_deterministic_ids=ids.order_signals - ids.surplus,
        count=lambda number, noun: f"{grouped(number)} {noun}{'' if number == 1 else 's'}",
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _as_markdown(value: object) -> str:
    """Whatever a template prints is escaped, unless a filter has already made it Markdown."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, Decimal):
        return plain(value)
    return "" if value is None else markdown.escaped(str(value))
