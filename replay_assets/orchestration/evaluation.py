"""The steps' results for one run: each is computed once, and the slow ones start early."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from threading import RLock
from typing import Any, TypeVar

from replay_assets.columns.parallel import in_spare_time
from replay_assets.evidence.errors import EvidenceError
from replay_assets.orchestration.catalog import (
    CHECKS,
    DUPLICATES,
    FIX_PROOF,
    IDS,
    LINKS,
    MESSAGES,
    SIGNALS,
    SOURCES,
    STEPS,
    inputs_of,
    with_upstream,
)
from replay_assets.orchestration.steps import GIVEN

Result = TypeVar("Result")

# Once the first is there, the second starts in another thread. It is array work, and the book and the page are not.
_STARTS = {SIGNALS: IDS, LINKS: CHECKS, DUPLICATES: FIX_PROOF}


class Evaluation:
    """`given` fills a step's parameters that name no step."""

    def __init__(self, given: Callable[[str, str], Any], on_step: Callable[[str], None]) -> None:
        self.results: dict[str, Any] = {}
        self.failures: dict[str, Exception] = {}
        self._given, self._on_step = given, on_step
        self._expected: Collection[str] = ()
        self._started: dict[str, Future[Any]] = {}
        self._one_step_at_a_time, self._is_closed = RLock(), False
        # Two, so that one log is parsed while another's blocks are joined.
        self._beside, self._ahead = ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        # For what the plan does not wait for.
        self._behind = in_spare_time()

    def expect(self, names: Collection[str]) -> None:
        """Work towards these steps in other threads, while the caller loads Dagster."""
        self._expected = with_upstream([CHECKS, *names])
        # A failure is raised again when its step is asked for.
        with suppress(EvidenceError, OSError):
            for name in SOURCES:
                self._start(name, self._beside)
            # What was sent is put in order while the last log is still read.
            for name in dict.fromkeys([*with_upstream([MESSAGES]), *with_upstream([LINKS])]):
                self._ahead.submit(lambda name: self.failures or self.value(name), name)

    def is_expected(self, name: str) -> bool:
        return name in self._expected

    def after_the_ids(self, work: Callable[[], Result]) -> Future[Result]:
        return self._behind.submit(work)

    def close(self) -> None:
        """Let go of the results. An interrupted run does not wait for what it has started."""
        self._is_closed = True
        for threads in (self._beside, self._ahead, self._behind):
            threads.shutdown(wait=False, cancel_futures=True)
        self.results, self._started = {}, {}

    def value(self, name: str) -> Any:
        if started := self._started.get(name):
            # Waits without the lock, so that another thread may take a step meanwhile.
            started.exception()
        with self._one_step_at_a_time:
            if self._is_closed:
                raise CancelledError
            if name not in self.results:
                with self.attempt(name):
                    self.results[name] = self._read_source(name) if name in SOURCES else self.compute(name)
                if (following := _STARTS.get(name)) and following in self._expected:
                    self._start(following, self._behind if following == IDS else self._beside)
            return self.results[name]

    def compute(self, name: str) -> Any:
        """Unlike `value`, it does not keep the result."""
        started = self._started.pop(name, None)
        finish = started.result if started else self._call_of(name)
        self._on_step(name)
        return finish()

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A step that has failed is not tried again."""
        if name in self.failures:
            raise self.failures[name]
        try:
            yield
        except Exception as error:
            self.failures[name] = error
            raise

    def _read_source(self, name: str) -> Any:
        """After a refusal the other sources are still read, so that one run names all that must be mended."""
        try:
            return self.compute(name)
        except EvidenceError as first:
            refusals = {str(first): first}
            for other in SOURCES:
                if other != name and other not in self.results and self.results.keys() >= {*inputs_of(other)}:
                    try:
                        self.results[other] = self.compute(other)
                    except EvidenceError as error:
                        refusals.setdefault(str(error), error)
            raise EvidenceError.of_all(list(refusals.values())) from None

    def _start(self, name: str, threads: ThreadPoolExecutor) -> None:
        if name not in self._started and name not in self.results:
            self._started[name] = threads.submit(self._call_of(name))

    def _call_of(self, name: str) -> Callable[[], Any]:
        step = STEPS[name]
        inputs = {STEPS[needed].parameter: self.value(needed) for needed in inputs_of(name)}
        given = {parameter: self._given(name, parameter) for parameter in step.parameters if parameter in GIVEN}
        return partial(step.compute, **inputs, **given)
