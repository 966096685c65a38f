"""A worker process. It answers each round of jobs on stdin with their results on stdout."""

import gc
import io
import math
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ...core.errors import TonegraphError
from ...core.timing import HOP_S
from ..events import Event
from ..monitor import Monitor
from ..session import Stream
from .limits import INTERNAL, MALFORMED, POLICY
from .messages import HEADER_BYTES, Job, Ready, Result, Setup, pack

# Calls are not in step, so a round holds only a few hops.
_TIMED_STREAMS, _TIMED_HOPS = 4, 20
_UPLOAD_NICENESS = 5


class Streams:
    """Live sessions, whose hops share network calls."""

    def __init__(self, monitor: Monitor, options: dict[str, Any]) -> None:
        self._monitor, self._options = monitor, options
        self.sessions: dict[str, Stream] = {}
        self._metered: set[str] = set()

    def run(self, jobs: list[Job]) -> list[Result]:
        results = [Result() if job.options is None else self._open(job.session, job.options) for job in jobs]
        pairs = list(zip(jobs, results, strict=True))
        self._push([(job, result) for job, result in pairs if job.audio and not result.done], flush=False)
        for job, result in pairs:
            if job.lost_s and not result.done:
                result.events += self.sessions[job.session].skip(job.lost_s)
        ending = [(job, result) for job, result in pairs if (job.end or result.error) and not result.done]
        self._push(ending, flush=True)
        for job, result in pairs:
            if result.done:
                self.sessions.pop(job.session, None)
                self._metered.discard(job.session)
                continue
            stream = self.sessions[job.session]
            result.frames_wanted = stream.frames_wanted
            if job.audio and job.session in self._metered:
                result.events.append(stream.status())
        return results

    def _open(self, session: str, options: dict[str, Any]) -> Result:
        if options.pop("meter", False):
            self._metered.add(session)
        try:
            self.sessions[session] = self._monitor.stream(session=session, **options, **self._options)
        except TonegraphError as error:
            return Result(done=True, error=(POLICY, str(error)))
        except Exception:
            return _failure()
        return Result([self.sessions[session].status()])

    def _push(self, pairs: list[tuple[Job, Result]], flush: bool) -> None:
        streams = [self.sessions[job.session] for job, _ in pairs]
        outcomes = self._monitor.push_many(streams, [None if flush else job.audio for job, _ in pairs])
        for (_, result), outcome in zip(pairs, outcomes, strict=True):
            result.done = flush
            if isinstance(outcome, TonegraphError):
                result.error = result.error or (MALFORMED, str(outcome))
            else:
                result.events += outcome


class Uploads:
    """Recordings, held in memory. A job with no audio analyses the next stretch, and `end` stops early."""

    def __init__(self, monitor: Monitor, options: dict[str, Any]) -> None:
        self._monitor, self._options = monitor, options
        self.sessions: dict[str, tuple[io.BytesIO, threading.Event, Iterator[list[Event]]]] = {}

    def run(self, jobs: list[Job]) -> list[Result]:
        (job,) = jobs
        if job.options is not None:
            file, stop = io.BytesIO(), threading.Event()
            self.sessions[job.session] = file, stop, self._analyse(file, stop, job.session, job.options)
        file, stop, batches = self.sessions[job.session]
        if job.audio:
            file.write(job.audio)
            return [Result()]
        try:
            if job.end:
                stop.set()
                result = Result([event for batch in batches for event in batch], done=True)
            else:
                result = Result(next(batches))
        except StopIteration:
            result = Result(done=True)
        except TonegraphError as error:
            result = Result(done=True, error=(MALFORMED, str(error)))
        if result.done:
            del self.sessions[job.session]
        return [result]

    def _analyse(
        self, file: io.BytesIO, stop: threading.Event, session: str, options: dict[str, Any]
    ) -> Iterator[list[Event]]:
        from ..replay.runner import Replay, ReplaySettings

        if not stop.is_set():
            file.seek(0)
            name = options.pop("source")
            replay = Replay(lambda: self._monitor, ReplaySettings(**options, **self._options), stop=stop)
            yield from replay.opened(io.BufferedReader(file), name, session)


def _failure() -> Result:
    traceback.print_exc()
    return Result(done=True, error=(INTERNAL, "the analysis failed"))


def measure_speed(monitor: Monitor, speech: str, options: dict[str, Any]) -> float:
    """Seconds of live speech analysed in a second of CPU time, which a busy machine does not distort."""
    from ..replay.decoder import Decoder

    with open(speech, "rb") as file, Decoder(file, speech, None) as decoder:  # noqa: PTH123
        samples, rate = next(decoder.blocks(_TIMED_HOPS * HOP_S, 0.0, None))[0], decoder.sample_rate
    hops = np.array_split(samples, _TIMED_HOPS)
    # The first pass loads whatever the warm-up did not.
    for count in (1, _TIMED_STREAMS):
        streams = [monitor.stream(rate, **options) for _ in range(count)]
        started = time.process_time()
        for hop in [*hops, None]:
            monitor.push_many(streams, [hop] * count)
    return _TIMED_STREAMS * len(samples) / rate / max(time.process_time() - started, math.ulp(1))


def main() -> None:
    """Run until the server closes stdin."""
    # A service manager signals every process, and the server still has sessions to flush.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # What a library prints must not land among the results.
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def reply(message: object) -> None:
        data = memoryview(pack(message))
        while data:
            data = data[replies.write(data) :]

    def receive() -> bytes:
        return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(HEADER_BYTES)))

    setup = msgspec.msgpack.decode(receive(), type=Setup)
    options = {"alerts": setup.alerts, "features": setup.features}
    try:
        monitor = Monitor(setup.model, device=setup.device)
        monitor.warm_up()
        speed = 0.0 if setup.uploads else measure_speed(monitor, setup.speech, options)
    except TonegraphError as error:
        return reply(Ready(error=str(error)))
    if setup.uploads and sys.platform != "win32":
        os.nice(_UPLOAD_NICENESS)
    # A full collection through all that was loaded would hold up every call.
    gc.freeze()
    reply(Ready(speed))
    analyser = (Uploads if setup.uploads else Streams)(monitor, options)
    decoder = msgspec.msgpack.Decoder(list[Job])
    while data := receive():
        jobs = decoder.decode(data)
        try:
            results = analyser.run(jobs)
        except Exception:
            # A shared network call leaves every stream of the round half-way through a hop.
            results = [_failure()] * len(jobs)
            for job in jobs:
                analyser.sessions.pop(job.session, None)
        reply(results)


if __name__ == "__main__":
    try:
        main()
    except BrokenPipeError, msgspec.DecodeError:
        sys.exit("tonegraph: a worker lost its server")
    # There is nothing to save, and tearing the libraries down is slow.
    os._exit(0)
