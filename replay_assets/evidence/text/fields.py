"""The fields that a file should have, and how their written names map onto ours."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeAlias

import pyarrow as pa

from replay_assets.evidence.text.values import Converter, text
from replay_assets.model.id_rule import normal_name

Columns: TypeAlias = dict[str, pa.Array]

# On every record that `import-fix` writes. Such a record may leave out what a firm's own must have.
EXPORT_MARK = "export_format"


@dataclass(frozen=True)
class Field:
    name: str
    convert: Converter = text
    # True: every record needs it. A tuple: the records whose first-named field has one of the values that follow.
    required: bool | tuple[str, ...] = False
    # The name under which it is read, where that is not `name`.
    source: str | None = None
    # Whether "1.50" in quotes means the same as 1.5.
    is_numeric: bool = False
    # A firm may use the name for a list or an object of its own, which is then ignored.
    is_extra: bool = False
    # The records in which it is read, given the fields before it. Elsewhere the name is the firm's own.
    only_in: Callable[[Columns], pa.Array | None] | None = None
    # A pattern of names that probably mean this field, in a file that lacks it.
    lookalikes: str | None = None

    @property
    def read_as(self) -> str:
        return self.source or self.name


@dataclass(frozen=True)
class Records:
    """A block's records, with our field names and the cells as written."""

    cells: Mapping[str, pa.Array]
    lines: pa.Array
    written_names: Sequence[str]
    torn_lines: Sequence[int] = ()
    # The field in which the file ends without a newline, so that its last value may have lost its end.
    open_field: str | None = None
    # Whether the file comes from a locale in which 117.000 may be a hundred and seventeen thousand.
    may_group_with_points: bool = False


def stream_name(topic: str | None, partition: str) -> str:
    return f"{topic}-{partition}" if topic else partition


def misspelt(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The names that are not known but nearly so, each with the one that it is near."""
    names = list(names)
    unused = [name for name in known if name not in names]
    near = {name: get_close_matches(name, unused, 1, 0.85) for name in names if name not in known}
    return {name: matches[0] for name, matches in near.items() if matches}


class Names:
    """One file's fields, and its part of the policy's `columns`, which maps our names to the firm's or to nothing."""

    def __init__(self, file_name: str, fields: Sequence[Field], mapping: Mapping[str, str | None]) -> None:
        self.file_name, self.mapping = file_name, mapping
        self.fields = {field.read_as: field for field in reversed(fields)}
        self._ours = {theirs: ours for ours, theirs in mapping.items()}
        # A name that the ID rule gives is taken to the letter.
        self._loose = {_letters(field.name): field.name for field in fields if field.source is None}

    def ours(self, written: str) -> str | None:
        """None for a field that is not read, also if it has one of our names that the policy maps to another."""
        name = normal_name(written)
        own = name if name in self.fields else self._loose.get(_letters(name))
        ours = self._ours.get(name, None if own in self.mapping else own)
        return ours if ours in self.fields else None

    def paths(self) -> list[list[str]]:
        """Where the mapped fields lie in nested objects."""
        return [theirs.split(".") for theirs in self._ours if theirs and "." in theirs and self.ours(theirs)]

    def problems(self, written: Sequence[str], *, is_header: bool, needed: Collection[str] = ()) -> list[str]:
        """All that is wrong with these names. A header has every field; records may leave out one that is empty."""
        found = [self.ours(name) for name in written]
        lacking = [field for name, field in reversed(self.fields.items()) if name not in found]
        absent = [
            field.read_as
            for field in lacking
            if field.required is True
            or field.read_as in needed
            or (self.mapping.get(field.read_as) and (is_header or field.lookalikes))
        ]
        problems = [self.absent(absent, written)] if absent else []
        for field in lacking:
            if field.lookalikes and field.name not in self.mapping:
                unread = (name for name in written if not self.ours(name))
                alike = [name for name in unread if re.fullmatch(field.lookalikes, normal_name(name).split(".")[-1])]
                problems += [self._lookalike(field.name, name.strip()) for name in alike[:1]]
        if is_header and (repeated := [name for name in self.fields if found.count(name) > 1]):
            problems.append(f"the header has more than one column for {', '.join(repeated)}")
        return problems + [
            f"columns in policy.json maps {shown(name)}, which is no field; do you mean {meant}?"
            for name, meant in misspelt(self.mapping, self.fields).items()
        ]

    def lacks(self, name: str, written: Sequence[str]) -> str:
        """The cause for a record without this field."""
        return f"{name} has no value" if name in map(self.ours, written) else self.absent([name], written)

    def absent(self, names: Sequence[str], found: Iterable[str]) -> str:
        """The message for fields that the file lacks."""
        wanted = ", ".join(f"{self.mapping[name]} (for {name})" if self.mapping.get(name) else name for name in names)
        listed = ", ".join(shown(name.strip()) for name in list(found)[:40]) or "nothing"
        advice = self.advice("columns", dict.fromkeys(names, "<its name in the file>"))
        return f"missing: {wanted}. Found: {listed}. If it has another name, {advice}"

    def advice(self, key: str, entry: object) -> str:
        return f'add to policy.json: "{key}": {json.dumps({self.file_name: entry}, ensure_ascii=False)}'

    def _lookalike(self, ours: str, theirs: str) -> str:
        advice = self.advice("columns", {ours: theirs})
        return f"there is no {ours}, but {shown(theirs)}. If that is it, {advice}; if it is not, map {ours} to null"


def _letters(name: str) -> str:
    """What "Sent At", sentAt and sent_at have in common."""
    return re.sub("[ _-]", "", name)


def shown(value: object) -> str:
    """A user's value for a message: quoted, short, and without control characters."""
    written = str(value)
    return repr(written if len(written) <= 60 else written[:60] + "…")
