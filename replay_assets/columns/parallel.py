"""Work on slices of a table in threads; Arrow and NumPy release the GIL."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

# Small enough that a slice's temporaries stay in the processor's cache.
SLICE_ROWS = 1 << 16
# Handing a single slice to a thread would cost more than some work on it does.
_SLICES_PER_TASK = 8
_SPARE_TIME_NICENESS = 10
_THREADS = min(max(pa.cpu_count(), 2), 8)


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in threads, and never more than a few items ahead of the consumer."""
    items = iter(items)
    first_two = list(islice(items, 2))
    if len(first_two) < 2:
        yield from map(work, first_two)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[Result]] = deque()
        for item in chain(first_two, items):
            pending.append(pool.submit(work, item))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_spare_time() -> ThreadPoolExecutor:
    """A thread that gives way to the others, as do the threads that it starts."""

    def give_way() -> None:
        # Elsewhere the whole process would.
        if sys.platform == "linux":
            with suppress(OSError):
                os.nice(_SPARE_TIME_NICENESS)

    return ThreadPoolExecutor(1, initializer=give_way)


def side_by_side(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(second)
        return first(), beside.result()


def slices(rows: int, times_the_size: int = 1) -> Iterator[slice]:
    """Consecutive row ranges; one empty range if there are no rows."""
    step = SLICE_ROWS * times_the_size
    return (slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step))


def map_slices(work: Callable[[slice], Result], rows: int) -> Iterator[Result]:
    return map_in_order(work, slices(rows))


def by_slices(work: Callable[[slice], npt.NDArray[Any]], rows: int, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """A value for each row. Only the result is as long as the table, since fresh memory is slow."""
    made = np.empty(rows, dtype)

    def fill(task: slice) -> None:
        for start in range(task.start, task.stop, SLICE_ROWS):
            part = slice(start, min(start + SLICE_ROWS, task.stop))
            made[part] = work(part)

    deque(map_in_order(fill, slices(rows, _SLICES_PER_TASK)), 0)
    return made
