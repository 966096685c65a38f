import os
import signal
import socket
import threading
import time
from functools import partial
from itertools import count, islice
from pathlib import Path

import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.replay import parallel
from tonegraph.stream.replay.parallel import run_each


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_a_bad_item_stops_nothing(tmp_path, jobs):
    paths = [tmp_path / str(number) for number in range(50)]
    for path in paths[1:]:
        path.write_text(path.name)
    (_, error), *rest = run_each(Path.read_text, paths, jobs)
    assert isinstance(error, TonegraphError)
    assert rest == [(path, path.name) for path in paths[1:]]


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_a_bounded_number_of_items_is_taken_ahead(jobs):
    numbers = count()
    assert list(islice(run_each(abs, numbers, jobs), 3)) == [(0, 0), (1, 1), (2, 2)]
    assert next(numbers) < 100


def test_stopping_does_not_wait_for_work_in_progress():
    stop, done = threading.Event(), []
    for seconds, _ in run_each(time.sleep, [0, 3600, 3600], jobs=2, stop=stop):
        done.append(seconds)
        stop.set()
    assert done == [0]


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(TonegraphError, match="worker process died"):
        list(run_each(os._exit, [1, 1], jobs=2))


def test_a_bug_is_not_passed_off_as_bad_input():
    with pytest.raises(TypeError):
        list(run_each(abs, ["text"], jobs=2))


def test_a_scheduler_that_does_not_answer(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(TonegraphError, match="no Dask scheduler"):
            list(run_each(abs, [1], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}"))


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="needs signal masks")
def test_ctrl_c_cannot_reach_a_worker_even_as_it_starts():
    blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK)
    assert all(signal.SIGINT in mask for _, mask in run_each(blocked, [[], []], jobs=2))
    assert signal.SIGINT not in blocked([])
