import itertools
import threading
import weakref

import numpy as np
import pytest

from lipwire_host.training import parallel
from lipwire_host.training.parallel import cancellable, chunked_map, parallel_map


@pytest.mark.parametrize("cores", [1, 3])
def test_nested_jobs_give_their_results_in_order(cores, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: cores)
    table = parallel_map(lambda row: parallel_map(lambda column: 10 * row + column, range(10)), range(7))
    assert list(itertools.chain(*table)) == list(range(70))


@pytest.mark.parametrize("count", [0, 1, parallel.CHUNKS, 1001])
def test_chunked_jobs_give_their_results_in_order(count):
    assert chunked_map(str, range(count)) == [str(number) for number in range(count)]


def test_an_idle_thread_takes_a_nested_job(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    both = threading.Barrier(2, timeout=60)
    assert sorted(*parallel_map(lambda _: parallel_map(lambda _: both.wait(), "ab"), [None])) == [0, 1]


def test_an_interrupt_ends_the_running_jobs():
    started, workers = threading.Event(), set()

    def endless(_):
        workers.add(threading.current_thread())
        for _ in cancellable(itertools.count()):
            started.set()

    def interrupt(*_):
        assert started.wait(60)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parallel_map(endless, range(20), interrupt)
    assert not any(worker.is_alive() for worker in workers)


def test_a_finished_job_keeps_no_memory_while_others_wait(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)
    kept = []

    def job(_):
        alive = sum(earlier() is not None for earlier in kept)
        pictures = np.zeros(3)
        kept.append(weakref.ref(pictures))
        parallel.parallel_map(pictures.item, range(3))
        return alive

    # Nested, so that all the jobs are queued before the first one runs.
    assert parallel.parallel_map(lambda _: parallel.parallel_map(job, range(4)), [0]) == [[0] * 4]
