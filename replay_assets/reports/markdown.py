"""Users' text in Markdown stays text."""

import re

from markupsafe import Markup

from replay_assets.columns.printable import printable

_SAFE_IN_CODE = re.compile(r"[\w.:;/@#+=, -]+")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "|": "&#124;"}
_ACTIVE = re.compile(r"[<>&|\\`*\[\]~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")


def escaped(text: str) -> Markup:
    return Markup(_ACTIVE.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(text)))


def code(text: str | None) -> Markup:
    """An ID that can be copied as it stands; escaped instead if it could break out of a code span or a table."""
    return Markup(f"`{text}`") if text and _SAFE_IN_CODE.fullmatch(text) else escaped(text or "")


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(escaped, cells))} |" for cells in lines)
