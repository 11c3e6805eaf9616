"""The kinds of step. A step's inputs are its function's parameters, so the lineage cannot drift from the code."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from replay_assets.analysis.figures import Figures
from replay_assets.reports.text_files import Column


@dataclass(frozen=True)
class Step:
    name: str
    compute: Callable[..., Any]
    description: str

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in inspect.signature(self.compute).parameters if name != "file")


@dataclass(frozen=True)
class EvidenceStep(Step):
    """Reads one evidence file, which its function takes as `file`."""

    file_name: str


@dataclass(frozen=True)
class DataStep(Step):
    figures: Callable[[Any], Figures] = lambda value: {}


@dataclass(frozen=True)
class ReportStep(Step):
    """Its function gives a `Report`, which is written under the step's name."""

    columns: Sequence[Column] = ()
