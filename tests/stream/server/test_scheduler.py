"""Who gets the worker's time. A stand-in worker and clock make the load exact."""

import asyncio
import time

import pytest

from tonegraph.stream.server import scheduler
from tonegraph.stream.server.hub import Hub
from tonegraph.stream.server.limits import Limits, Refusal
from tonegraph.stream.server.messages import Result, Setup
from tonegraph.stream.server.pool import Pool

OPTIONS = {"sample_rate": 8_000, "encoding": "mulaw", "channels": 1}
HOP = bytes(1_600)


class Worker:
    """Runs a round when the test says how long it takes."""

    running, speed, generation = True, 100.0, 1

    def __init__(self):
        self.now, self.rounds, self.replies = 0.0, asyncio.Queue(), asyncio.Queue()

    async def start(self):
        pass

    async def run(self, jobs, generation):
        self.rounds.put_nowait(jobs)
        await self.replies.get()
        return [Result(frames_wanted=len(HOP), done=job.end) for job in jobs]

    async def round(self, seconds):
        while self.rounds.empty():
            self.now += 0.02
            await asyncio.sleep(0)
        self.now += seconds
        self.replies.put_nowait(None)
        await asyncio.sleep(0)
        return {job.session: len(job.audio) / 8_000 for job in self.rounds.get_nowait()}


@pytest.fixture
def with_pool(monkeypatch):
    def run(test):
        async def main():
            worker = Worker()
            monkeypatch.setattr(scheduler, "WorkerProcess", lambda setup: worker)
            monkeypatch.setattr(time, "monotonic", lambda: worker.now)
            pool = Pool(Setup(speech=""), 1, Limits(), Hub(), print)
            await pool.start()
            await test(lambda name, **other: pool.open(name, OPTIONS | other, lambda *_: None), worker, pool)

        asyncio.run(main())
        monkeypatch.undo()

    return run


def test_fast_senders_share_only_the_spare_time(with_pool):
    async def test(open_session, worker, _):
        call, fast = open_session("call"), [open_session(f"fast{n}") for n in range(3)]
        await worker.round(0.01)
        for session in fast:
            session.feed(HOP * 500)
        began, got = worker.now, dict.fromkeys(("fast0", "fast1", "fast2"), 0)
        for _ in range(9):
            worker.now += 0.2
            call.feed(HOP)
            # The round that is under way, and the next.
            rounds = [await worker.round(0.01) for _ in range(2)]
            assert sum(served.pop("call", 0) for served in rounds) == 0.2
            for served in rounds:
                # At most a second that each is owed, and 15 ms of the worker's time among them.
                assert sum(served.values()) <= 3 + 1.5
                got = {name: seconds + served.get(name, 0) for name, seconds in got.items()}
        assert min(got.values()) > 2 * (worker.now - began)

    with_pool(test)


def test_no_more_is_admitted_than_the_worker_measured(with_pool):
    async def test(open_session, _, pool):
        # Half a core, at 10 ms of analysis and 4 ms of networking for each second of a call.
        assert pool.capacity == 36
        for index in range(pool.capacity - 1):
            open_session(f"s{index}")
        with pytest.raises(Refusal, match="full"):
            open_session("stereo", channels=2)
        open_session("last")

    with_pool(test)


def test_a_lagging_worker_refuses_new_sessions_and_then_sheds_the_newest(with_pool):
    async def test(open_session, worker, _):
        old, new = open_session("old"), open_session("new")

        async def rounds(count, seconds):
            for _ in range(count):
                old.feed(HOP), new.feed(HOP)
                await worker.round(seconds)

        await rounds(1, 5.0)
        open_session("after a single pause").end()
        await rounds(10, 0.3)
        with pytest.raises(Refusal, match="full"):
            open_session("refused")
        assert not new.done.done()
        await rounds(5, 1.0)
        assert new.done.result().code == 1013 and not old.done.done()

    with_pool(test)
