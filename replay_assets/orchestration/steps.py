"""The kinds of step. A step's inputs are its function's parameters, so the lineage cannot drift from the code."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from replay_assets.model.table import Column

# Parameters that the workspace fills, and that name no step. A report is outdated when the evidence changes; a change
# of circumstances only makes the next run write it again.
EVIDENCE = ("files", "all_files", "is_growing")
CIRCUMSTANCES = ("published_id", "incident_name", "previous_plan")
# Where the step may leave a table for the next run, and its own key. Neither changes a result.
STORAGE = ("shelf", "key")
GIVEN = (*EVIDENCE, *CIRCUMSTANCES, *STORAGE)


@dataclass(frozen=True)
class Step:
    name: str
    compute: Callable[..., Any]
    description: str

    @property
    def parameter(self) -> str:
        """The name by which another step's function asks for this one's result."""
        return self.name.replace(".", "_")

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.compute).parameters)


@dataclass(frozen=True)
class SourceStep(Step):
    """Reads the evidence files that the survey finds under its name, which its function takes as `files`."""


@dataclass(frozen=True)
class DataStep(Step):
    pass


@dataclass(frozen=True)
class ReportStep(Step):
    """Its function gives a `Report`, which is written under the step's name."""

    columns: Sequence[Column] = ()
