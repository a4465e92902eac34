"""Runs independent jobs on every core. Threads suffice: numba, BLAS and FFmpeg all release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from lipwire_host.progress import Progress, quietly

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 8  # each holds one decoded recording in memory
CHUNKS = 4 * MAX_THREADS
PROGRESS_SECONDS = 0.1

_worker = threading.local()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = quietly, stage: str = ""
) -> list[Result]:
    """The results in order, or the first exception in order. A job may call this too."""
    if hasattr(_worker, "pool"):
        return _nested_map(function, list(items))
    cancelled = threading.Event()

    def enter() -> None:
        _worker.pool, _worker.cancelled = pool, cancelled

    pool = ThreadPoolExecutor(min(usable_cores(), MAX_THREADS), initializer=enter)
    try:
        futures, results = [pool.submit(function, item) for item in items], list[Result]()
        while len(results) < len(futures):
            progress(stage, len(results), len(futures))
            if wait([futures[len(results)]], PROGRESS_SECONDS).done:
                results.append(futures[len(results)].result())
        return results
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def chunked_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A `parallel_map` for many jobs of about a millisecond, which are not worth a hand-over each."""
    size = len(items) // CHUNKS + 1
    chunks = (items[at : at + size] for at in range(0, len(items), size))
    return list(chain.from_iterable(parallel_map(lambda own: [*map(function, cancellable(own))], chunks)))


def run_all(jobs: Iterable[Callable[[], Any]], progress: Progress, stage: str) -> list[Any]:
    return parallel_map(lambda job: job(), jobs, progress, stage)


def _nested_map(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """This thread runs each job that no idle thread has taken, so the pool cannot deadlock."""
    jobs = [partial(function, item) for item in items]
    futures: list[Future[Result]] = [_worker.pool.submit(lambda n: jobs[n](), n) for n in range(len(jobs))]
    own = {number: jobs[number]() for number, job in cancellable(enumerate(futures)) if job.cancel()}
    results = [own[number] if number in own else future.result() for number, future in enumerate(futures)]
    jobs.clear()  # a cancelled job stays in the pool's queue, and would keep its recording's pictures alive
    return results


def cancellable(items: Iterable[Item]) -> Iterator[Item]:
    """For the loop of a long job, so that Ctrl+C or another job's error ends it quickly."""
    for item in items:
        if hasattr(_worker, "pool") and _worker.cancelled.is_set():
            raise CancelledError
        yield item
