"""One incident, opened for one run."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import filelock
import pandas as pd

from replay_assets.analysis.checks import Check, check_unwinds
from replay_assets.analysis.exposure import money_at_risk
from replay_assets.columns.parallel import map_in_order
from replay_assets.columns.printable import printable_lines
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.survey import Survey
from replay_assets.evidence.tables.signals import are_signals_stated
from replay_assets.orchestration.catalog import (
    BOOK,
    CHECKS,
    IDS,
    LINKS,
    REPORTS,
    SIGNALS,
    SOURCES,
    STEPS,
    inputs_of,
    with_upstream,
)
from replay_assets.orchestration.evaluation import Evaluation
from replay_assets.orchestration.publishing import published_incident_id
from replay_assets.orchestration.steps import CIRCUMSTANCES, EVIDENCE
from replay_assets.progress import PLAN_IS_READY, WAITING
from replay_assets.reports.check_texts import failure_sentence
from replay_assets.store.block_store import BlockStore
from replay_assets.store.fingerprint import content_fingerprint
from replay_assets.store.last_run import LastRun
from replay_assets.store.plan_history import PlanHistory
from replay_assets.store.report_folder import Draft, ReportFolder, Written
from replay_assets.store.storage import StateFolder
from replay_assets.store.versions import code_version, combine

SIGNAL_LOG, PLAN_REPORT, PAGE = "signals.jsonl", "actions.csv", "incident.html"
LONGEST_REPORT = "clordid.csv"
# The checks that need a slow step, and so are not among `checks`.
LATER_CHECKS = {"unwinds_match_excess": BOOK, "deterministic_ids_are_unique": IDS}


def running_order(names: Collection[str]) -> list[str]:
    """These steps and all that they need. Whatever can refuse the evidence comes first, then what someone waits for."""
    wanted = [name for name in (PLAN_REPORT, PAGE, *STEPS) if name in names]
    # The checks run beside the book.
    first = [LINKS, *([BOOK] if BOOK in with_upstream(names) else []), CHECKS]
    return list(dict.fromkeys(needed for name in (*first, *wanted) for needed in with_upstream([name])))


def checks_of(name: str, result: Any) -> list[Check]:
    """The checks that a step's result carries."""
    if name == BOOK:
        return [check_unwinds(result)]
    return list(result) if name == CHECKS else [result.check] if name == IDS else []


def _discard(made: Future[Written | Draft]) -> None:
    if not made.cancelled() and not made.exception() and isinstance(draft := made.result(), Draft):
        draft.close()


class Workspace:
    """Gives each step's result for the evidence that is on disk now, and holds the incident's lock meanwhile.

    A report is written under a key made from the content of its evidence, and is left alone only while that matches.
    """

    def __init__(
        self,
        incident: Path,
        out: Path | None = None,
        progress: Callable[[str], None] = lambda _: None,
        is_growing: bool = False,
    ) -> None:
        self.incident, self.out, self.is_growing = incident, out or incident, is_growing
        self.written: dict[str, Written] = {}
        # The reports that were already as this run would write them.
        self.reused: set[str] = set()
        self._progress = progress
        self._state = StateFolder(self.out)
        self._plans = PlanHistory(self._state)
        self._keys: dict[str, str] = {}
        self._made_ahead: dict[str, Future[Written | Draft]] = {}
        self._evidence = ""
        self._blocks = BlockStore(self._state)
        self._steps = Evaluation(self._given, self._announce)

    def __enter__(self) -> Self:
        if not (survey := Survey.of(self.incident)).paths and not self._state.path.is_dir():
            raise survey.error()
        with ExitStack() as stack:
            self._state.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self._state.path / "lock", thread_local=False)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except filelock.Timeout:
                self._progress(WAITING)
                stack.enter_context(lock.acquire())
            # Only now, as the evidence may have changed during the wait.
            self.survey = Survey.of(self.incident)
            self._state.clear_scratch()
            self.reports = ReportFolder(self.out, self._state, REPORTS, self._is_current, self.survey.paths)
            stack.callback(self._blocks.close)
            stack.callback(self._steps.close)
            # Before a report is replaced, since the record of what was published may need the old events.
            self._published_id = published_incident_id(self.out)
            with suppress(OSError):
                self._evidence = content_fingerprint(self.survey.paths)
            self._opened = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._opened, suppress(OSError):
            for unused in self._made_ahead.values():
                unused.add_done_callback(_discard)
            if self._steps.failures:
                self.reports.announce_outdated()
            if self._steps.failures or PLAN_REPORT in self.written:
                self._record_run()

    @property
    def results(self) -> dict[str, Any]:
        """Those computed so far. A copy, since another thread may add one."""
        return self._steps.results.copy()

    def expect(self, names: Collection[str]) -> None:
        """Say which steps will be asked for, so that the slow ones can start early."""
        self._steps.expect(names)

    def key(self, name: str) -> str:
        """Stands for the code and the evidence behind a step."""
        if name == SIGNALS and are_signals_stated(self.value(SIGNAL_LOG), self.value("messages")):
            # Later messages and reports do not change them.
            return combine(self.key(SIGNAL_LOG), *map(str, self.value(SIGNALS)["stream"].cat.categories))
        if name not in self._keys:
            given = (self._given_key(name, parameter) for parameter in STEPS[name].parameters if parameter in EVIDENCE)
            self._keys[name] = combine(code_version(), name, *given, *map(self.key, inputs_of(name)))
        return self._keys[name]

    def value(self, name: str) -> Any:
        return self._steps.value(name)

    def write_report(self, name: str) -> Written:
        if name not in self.written:
            # Bad evidence must show before the first report is replaced.
            self.value(CHECKS)
            with self._steps.attempt(name):
                if BOOK in with_upstream([name]):
                    self._plans.record(self.key(BOOK), self.value(BOOK).plan)
                self.written[name] = self._renewed(name)
                self.reports.announce_outdated()
                if name == PAGE:
                    self._record_run()
            if name == PLAN_REPORT:
                self._progress(f"{PLAN_IS_READY}{self.reports.path_of(name)}")
            self._make_ahead(LONGEST_REPORT)
        return self.written[name]

    def files_of(self, source: str) -> list[EvidenceFile]:
        shelf = self._blocks.shelf(source)
        return [self._pinned[path].stored_on(shelf) for path in self.survey.sources.get(source, [])]

    @cached_property
    def previous_plan(self) -> pd.DataFrame | None:
        """The last plan that came from other evidence."""
        return self._plans.before(self.key(BOOK))

    @cached_property
    def _pinned(self) -> dict[Path, EvidenceFile]:
        """Once, so that all steps of a run see the same content."""
        self.survey.require_usable()
        return {file.path: file for file in map_in_order(EvidenceFile.pin, self.survey.paths)}

    def _record_run(self) -> None:
        run = LastRun(at=datetime.now(UTC), evidence=self._evidence, outdated=self.reports.outdated())
        if self._steps.failures:
            run.error = printable_lines(str(next(iter(self._steps.failures.values()))))
        else:
            book = self.value(BOOK)
            checks = (check for name, result in self.results.items() for check in checks_of(name, result))
            run.status, run.steps, run.money_at_risk = book.status, len(book.plan), [*money_at_risk(book).items()]
            run.failed_checks = [failure_sentence(check) for check in checks if check.failures]
        run.write(self._state)

    def _renewed(self, name: str) -> Written:
        made = self._made_ahead.pop(name).result() if name in self._made_ahead else self._intact_or_draft(name)
        if isinstance(made, Draft):
            return self.reports.write(name, self.key(name), self._circumstances(name), made)
        self.reused.add(name)
        return made

    def _intact_or_draft(self, name: str) -> Written | Draft:
        written = self.reports.intact(name)
        if written and written.circumstances == self._circumstances(name):
            return written
        return self.reports.draft(self._steps.compute(name))

    def _circumstances(self, name: str) -> str:
        asked = {parameter for needed in with_upstream([name]) for parameter in STEPS[needed].parameters}
        return combine(*(self._given_key(name, given) for given in CIRCUMSTANCES if given in asked))

    def _make_ahead(self, name: str) -> None:
        """Beside the other reports, which leave a core idle. It still takes its place in its turn."""
        if self._steps.is_expected(name) and name not in self.written and name not in self._made_ahead:
            self._made_ahead[name] = self._steps.after_the_ids(partial(self._intact_or_draft, name))

    def _announce(self, name: str) -> None:
        if name not in SOURCES or self.survey.sources.get(name):
            self._progress(f"{'reading' if name in SOURCES else 'making'} {name}")

    def _given(self, name: str, parameter: str) -> Any:
        getters: dict[str, Callable[[], Any]] = {
            "files": lambda: self.files_of(name),
            "all_files": lambda: list(self._pinned.values()),
            "is_growing": lambda: self.is_growing,
            "published_id": lambda: self._published_id,
            "incident_name": lambda: self.incident.resolve().name,
            "shelf": lambda: self._blocks.shelf(name),
            "key": lambda: self.key(name),
            "previous_plan": lambda: self.previous_plan,
        }
        return getters[parameter]()

    def _given_key(self, name: str, parameter: str) -> str:
        if parameter == "previous_plan":
            return str(self._plans.key_before(self.key(BOOK)))
        given = self._given(name, parameter)
        return combine(*(f"{file.path.name} {file.digest}" for file in given)) if type(given) is list else str(given)

    def _is_current(self, name: str, key: str) -> bool:
        try:
            return key == self.key(name)
        except (EvidenceError, OSError):
            return False
