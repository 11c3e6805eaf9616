"""What the user may tell the importer."""

import re

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from replay_assets.evidence.fix._times import parse_time

# Credentials, which must reach no output, even as an offset.
_SECRET_TAGS = (91, 96, 553, 554, 925, 1402, 1404)


class ImportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    crashed_at: str | None = None
    sender: str | None = None
    offset_tag: int | None = Field(default=None, ge=1, le=999_999_999)
    offset_pattern: str | None = Field(default=None, min_length=1, max_length=1000)

    @field_validator("crashed_at")
    @classmethod
    def _is_a_time(cls, text: str | None) -> str | None:
        if text is not None and parse_time(text) < 0:
            raise ValueError("write the time like 2026-03-09T09:02:48+09:00 or, in UTC, 20260309-00:02:48")
        return text

    @field_validator("offset_tag")
    @classmethod
    def _is_no_secret(cls, tag: int | None) -> int | None:
        if tag in _SECRET_TAGS:
            raise ValueError(f"tag {tag} holds credentials")
        return tag

    @field_validator("offset_pattern")
    @classmethod
    def _has_one_group(cls, pattern: str | None) -> str | None:
        try:
            compiled = re.compile(pattern or "")
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if compiled.groups > 1 and "offset" not in compiled.groupindex:
            raise ValueError("with several groups, name the offset's: (?P<offset>...)")
        return pattern

    @model_validator(mode="after")
    def _has_one_source_of_offsets(self) -> "ImportOptions":
        if self.offset_tag is not None and self.offset_pattern is not None:
            raise ValueError("give an offset tag or an offset pattern, not both")
        return self

    @property
    def has_offsets(self) -> bool:
        return self.offset_tag is not None or self.offset_pattern is not None
