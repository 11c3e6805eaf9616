"""The small JSON files, validated by pydantic. An error names the line of its key."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pyarrow as pa
from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from replay_assets.columns.arrays import TEXT
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.layout import MAX_SETTINGS_BYTES
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text import values
from replay_assets.evidence.text.blocks import read_text
from replay_assets.evidence.text.fields import Field, Names, shown
from replay_assets.evidence.text.json_text import RepeatedKey, decode_document, scalar_text
from replay_assets.model.id_rule import RuleError, normal_name

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]

_SEPARATOR = re.compile(r"[\s,]*")


def read_as(convert: values.Converter) -> Callable[[object], Any]:
    """A validator that reads a value as a log's cell is read."""

    def validate(value: object) -> Any:
        try:
            return convert(pa.array([scalar_text(value)], TEXT))[0].as_py()
        except values.BadValueError as error:
            raise ValueError(f"{shown(value)} {error}") from None

    return validate


Text = Annotated[str | None, BeforeValidator(read_as(values.text))]
Whole = Annotated[int | None, BeforeValidator(read_as(values.integer))]


def normal_keys(entries: object) -> object:
    """An object with its keys trimmed and in lower case."""
    if not isinstance(entries, dict):
        return entries
    normal: dict[str, object] = {}
    for key, value in entries.items():
        normal[normal_name(key)] = value if normal.get(normal_name(key), value) == value else RepeatedKey()
    return normal


@dataclass(frozen=True)
class Settings:
    path: Path
    source: str

    @classmethod
    def read(cls, file: EvidenceFile) -> "Settings":
        return cls(file.path, read_text(file, MAX_SETTINGS_BYTES))

    def document(self) -> Any:
        return decode_document(self.path, self.source)

    def validate(
        self, model: type[Model], entries: object, at: Location = (), columns: Mapping[str, str | None] | None = None
    ) -> Model:
        """`at` is where `entries` lie in the file, and `columns` maps the model's names to the firm's."""
        if not isinstance(entries := normal_keys(entries), dict):
            raise self.error(at, "expected an object, like {...}")
        theirs = {name: (columns or {}).get(name, name) for name in model.model_fields}
        mapped = {name: _follow(entries, path) for name, path in (columns or {}).items()}
        ours = {name: value for name, value in (entries | mapped).items() if name not in mapped or value is not None}
        try:
            return model.model_validate(ours)
        except ValidationError as failure:
            names = Names(self.path.name, [Field(name) for name in theirs], columns or {})
            errors = [self._explain(details, at, names, list(entries)) for details in failure.errors()]
            raise EvidenceError.of_all(errors) from None

    def line(self, location: Location) -> int:
        """The line of the last key that is found, each after the one before it."""
        position = 0
        for step in location:
            if isinstance(step, int):
                position = self._item_start(position, step)
            elif key := re.compile(rf'"\s*{re.escape(step)}\s*"\s*:', re.IGNORECASE).search(self.source, position):
                position = key.end()
        return self.source.count("\n", 0, position) + 1

    def error(self, location: Location, cause: str) -> EvidenceError:
        return EvidenceError(self.path, self.line(location), cause)

    def _item_start(self, position: int, index: int) -> int:
        position = self.source.find("[", position) + 1
        for skipped in range(index + 1):
            position = _SEPARATOR.match(self.source, position).end()  # type: ignore[union-attr]
            if skipped < index:
                position = json.JSONDecoder(parse_int=str).raw_decode(self.source, position)[1]
        return position

    def _explain(self, details: ErrorDetails, at: Location, names: Names, found: list[str]) -> EvidenceError:
        location = details["loc"]
        name = next((step for step in reversed(location) if isinstance(step, str)), "")
        if isinstance(details["input"], RepeatedKey):
            cause = f"{name} is given twice, with different values"
        elif details["type"] == "missing" and len(location) == 1:
            cause = names.lacks(name, found)
        elif isinstance(error := details.get("ctx", {}).get("error"), RuleError):
            location, cause = tuple(dict.fromkeys((*location, error.key))), str(error)
        elif error:
            cause = f"{name} {error}".strip()
        else:
            cause = f"{'.'.join(map(str, location))}: {details['msg']}"
        written = [names.mapping.get(str(key)) or str(key) for key in location]
        return self.error([*at, *written], cause)


def read_settings(file: EvidenceFile, model: type[Model]) -> Model:
    settings = Settings.read(file)
    return settings.validate(model, settings.document())


def _follow(entries: object, path: str | None) -> object:
    """The value at a dotted path, or under a key with dots in it."""
    if path is None or not isinstance(entries := normal_keys(entries), dict):
        return None
    key, dot, rest = path.partition(".")
    return entries[path] if path in entries else _follow(entries.get(key), rest) if dot else None
