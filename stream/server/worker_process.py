"""The server's end of a worker process."""

import asyncio
import os
import sys
from contextlib import suppress

import msgspec

from ...core.errors import TonegraphError
from .messages import HEADER_BYTES, Job, Ready, Result, Setup, pack

_STUCK_S = 120
# The workers are the parallelism: thread pools inside them would only spin.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_results = msgspec.msgpack.Decoder(list[Result])


class WorkerLost(TonegraphError):
    """The process died or hung, and its sessions with it."""


class WorkerProcess:
    """Starts on first use, and again after it is lost. `generation` counts its starts."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process: asyncio.subprocess.Process | None = None
        self._lock = asyncio.Lock()
        self.speed = 0.0
        self.generation = 0
        self._loaded = False

    @property
    def running(self) -> bool:
        """Whether it has loaded its model, and is still there."""
        return self._loaded and self._process is not None and self._process.returncode is None

    async def start(self) -> None:
        """Return once it runs. Raises TonegraphError for a model, device or alert that cannot be used."""
        if self.running:
            return
        async with self._lock:
            if self.running:
                return
            await self.close()
            self.generation += 1
            # -P keeps files in the current folder from standing in for libraries.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", f"{__package__}.worker",
                stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE, limit=1 << 22,
                env=_ONE_THREAD | dict(os.environ), start_new_session=True,
            )  # fmt: skip
            ready = msgspec.msgpack.decode(await self._ask(self._setup, None), type=Ready)
            if ready.error is not None:
                raise TonegraphError(ready.error)
            self.speed, self._loaded = ready.speed, True

    async def run(self, jobs: list[Job], generation: int) -> list[Result]:
        """The results of jobs whose sessions were opened in this `generation`. Callers take turns."""
        async with self._lock:
            if not self.running or generation != self.generation:
                raise WorkerLost("a worker stopped")
            return _results.decode(await self._ask(jobs, _STUCK_S))

    async def close(self) -> None:
        """End the process, which keeps nothing that needs saving."""
        process, self._process, self._loaded = self._process, None, False
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _ask(self, message: object, timeout_s: float | None) -> bytes:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            async with asyncio.timeout(timeout_s):
                process.stdin.write(pack(message))
                size = int.from_bytes(await process.stdout.readexactly(HEADER_BYTES))
                return await process.stdout.readexactly(size)
        except (OSError, EOFError) as error:
            await self.close()
            raise WorkerLost("a worker stopped") from error
