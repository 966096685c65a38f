"""The monitor: a model loaded once, and any number of streams through it."""

import functools
import importlib.metadata
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.grouping import group
from ..core.mel import CONTEXT
from ..core.timing import HOP, RATE
from ..models.backends.devices import resolve_device
from ..models.bundle.format import Bundle
from ..models.runtime import LoadedModel
from .events import Event, ModelIdentity
from .pipeline.event_builder import EventBuilder
from .pipeline.hop_features import FeatureExtractor
from .pipeline.intake import Intake
from .pipeline.utterance import OpenUtterance
from .session import Stream
from .speakers.clustering import MAX_SPEAKERS
from .speakers.enrolment import Enrolment, enrol
from .speakers.profiles import Voice, load_voice
from .speakers.state import Speaker
from .speakers.tracker import Tracker

if TYPE_CHECKING:
    from .replay.runner import AnalyseOptions

Baselines = str | os.PathLike[str] | Voice | Sequence[str | os.PathLike[str] | Voice]


class Monitor:
    """Loads a bundle: a folder made by `tonegraph train`, or the shipped one. Threads may share a Monitor.

    Raises TonegraphError if the bundle is damaged, or if `device` is "cuda" and there is no GPU.
    """

    def __init__(self, model: str | Path | Bundle | None = None, *, device: str = "auto") -> None:
        self.device = resolve_device(device)
        self.bundle = model if isinstance(model, Bundle) else Bundle.load(model)
        manifest = self.bundle.manifest
        self.identity = ModelIdentity(manifest.name, self.bundle.hash)
        self.labels, self.targets = list(manifest.labels), list(manifest.targets)
        # The papers' models are large enough for `auto` to mean a GPU, so they resolve it themselves.
        self._engine = LoadedModel(self.bundle, self.device, device)
        self._enrol = functools.lru_cache(16)(self._enrol_speech)

    def stream(
        self,
        sample_rate: float = RATE,
        session: str | None = None,
        speakers: int | str = "auto",
        *,
        source: str = "stream",
        baseline: Baselines = "auto",
        channels: int = 1,
        channel: int | None = None,
        split_channels: bool = False,
        encoding: str = "s16le",
        start_s: float = 0.0,
        duration_s: float | None = None,
    ) -> Stream:
        """Fresh state for one recording or call. docs/api.md describes each option."""
        intake = Intake(sample_rate, channels, encoding, channel, split_channels)
        count = _speaker_count(speakers)
        if split_channels and channels > 1:
            count = 1
        baselines = [baseline] if isinstance(baseline, str | os.PathLike | Voice) else list(baseline)
        if "off" in baselines and any(other != "off" for other in baselines):
            raise TonegraphError("--baseline off cannot be combined with another baseline: choose one")
        voices = [b if isinstance(b, Voice) else load_voice(b) for b in baselines if b not in ("auto", "off")]
        distinct = dict.fromkeys((voice.name, voice.speech.tobytes()) for voice in voices)
        enrolments = [self._enrol(*voice) for voice in distinct]
        engine = self._engine

        def make_tracker() -> Tracker:
            expected = [enrolment.speaker(engine) for enrolment in enrolments]
            return Tracker(lambda: Speaker(engine, learns="off" not in baselines), count, expected)

        settings = {
            "sample_rate": float(sample_rate) if sample_rate % 1 else int(sample_rate),
            "speakers": count or "auto",
            "baseline": [name for name, _ in distinct] or ("off" if "off" in baselines else "auto"),
            "channel": channel,
            "split_channels": split_channels,
            "device": self.device,
        }
        # The letter keeps a spreadsheet from reading the id as a number.
        session = f"s{uuid.uuid4().hex[:11]}" if session is None else str(session)
        reporter = EventBuilder(engine, self.identity, session, source, start_s)
        constants = {"device": self.device, "duration_s": duration_s}
        return Stream(
            engine, intake, reporter, make_tracker, {"version": _version(), "settings": settings}, constants
        )

    def analyse(
        self, audio: str | os.PathLike[str] | Array, **options: "Unpack[AnalyseOptions]"
    ) -> Iterator[Event]:
        """The events of a file or an array, as fast as they come. See `stream.replay.analyse`."""
        from .replay.runner import analyse

        return analyse(self, audio, **options)

    def listen(self, *arguments: Any, **options: Any) -> Iterator[Event]:
        """The events of a microphone, until the loop ends. See `stream.live.listen`."""
        from .live.listener import listen

        return listen(self, *arguments, **options)

    def warm_up(self) -> None:
        """Compile or load every kernel now, and not at the first speech."""
        stream = self.stream(channels=2)
        stream.push(np.zeros((HOP, 2), np.float32))
        hops = np.random.default_rng(0).standard_normal((2, CONTEXT + HOP), np.float32)
        hearing, speaker = OpenUtterance(self._engine), Speaker(self._engine, learns=False)
        group(np.ones((1, 1)), np.ones(1), 0.0, 0.0, 1)
        hearing.hear(
            FeatureExtractor(self._engine.encoder, self._engine.voice_encoder).push(hops, 0), [speaker] * 2
        )

    def _enrol_speech(self, name: str | None, speech: bytes) -> Enrolment:
        return enrol(self._engine, name, np.frombuffer(speech, np.float32))


def _speaker_count(speakers: int | str) -> int | None:
    if speakers == "auto":
        return None
    if not str(speakers).isdecimal() or not 1 <= int(speakers) <= MAX_SPEAKERS:
        raise TonegraphError(
            f"cannot track {speakers!r} speakers: give auto, or a number from 1 to {MAX_SPEAKERS}"
        )
    return int(speakers)


@functools.cache
def _version() -> str:
    return importlib.metadata.version("tonegraph")
