"""The monitor: a model loaded once, and any number of streams through it."""

import functools
import importlib.metadata
import operator
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.timing import HOP, RATE
from ..core.voice_statistics import VOICE_STATISTICS
from ..models.backends.calls import run
from ..models.bundle.format import Bundle
from ..models.runtime import LoadedModel
from .events import Event, ModelIdentity
from .options import StreamOptions
from .pipeline.alerts import AlertWatcher
from .pipeline.channels import Channels
from .pipeline.event_builder import EventBuilder
from .pipeline.hop_features import FeatureExtractor
from .pipeline.intake import Intake, Samples
from .pipeline.segmentation import cut_hops
from .pipeline.user_segments import UserSegments
from .pipeline.utterance import conclude_whole
from .session import Stream, push_many
from .speakers.enrolment import Enrolment, enrol
from .speakers.factory import TrackerFactory, warm_up_tracking
from .speakers.hindsight import Survey
from .speakers.profiles import Voice, load_voice
from .speakers.state import Speaker


class Monitor:
    """Loads "default", "fast", or a folder made by `tonegraph train`. Threads may share a Monitor.

    Raises TonegraphError if the bundle is damaged, or if `device` is "cuda" and there is no GPU.
    """

    def __init__(self, model: str | Path | Bundle | None = None, *, device: str = "auto") -> None:
        self.bundle = model if isinstance(model, Bundle) else Bundle.load(model)
        manifest = self.bundle.manifest
        self.identity = ModelIdentity(manifest.name, self.bundle.hash)
        self.labels, self.targets = list(manifest.labels), list(manifest.targets)
        self._networks, self._requested_device = LoadedModel(self.bundle, device), device
        self.device = self._networks.model.device
        self._enrol = functools.lru_cache(16)(self._enrol_speech)

    def __reduce__(self) -> tuple[Any, ...]:
        """Networks cannot be pickled, so another process opens the bundle's contents again."""
        return functools.partial(type(self), device=self._requested_device), (self.bundle,)

    def stream(
        self,
        sample_rate: float = RATE,
        session: str | None = None,
        speakers: int | str = "auto",
        *,
        source: str = "stream",
        channels: int = 1,
        channel_names: Sequence[str] = (),
        encoding: str = "s16le",
        duration_s: float | None = None,
        survey: Survey | None = None,
        hindsight: Survey | None = None,
        **keywords: Any,
    ) -> Stream:
        """Fresh state for one recording or call. The other keywords are those of `StreamOptions`."""
        options, networks = StreamOptions(speakers=speakers, **keywords), self._networks
        if isinstance(hindsight, bool):
            raise TonegraphError("hindsight needs the whole recording: use Monitor.analyse")
        rate = float(sample_rate) if sample_rate % 1 else int(sample_rate)
        intake = Intake(rate, operator.index(channels), encoding, options.channel, options.split_channels)
        alerts = AlertWatcher(options.alerts, self.labels)
        count = None if options.speakers == "auto" else int(options.speakers)
        if options.split_channels and channels > 1 and options.segments is None:
            count = 1
        given = [baseline for baseline in options.baselines if baseline not in ("auto", "off")]
        voices = [baseline if isinstance(baseline, Voice) else load_voice(baseline) for baseline in given]
        distinct = dict.fromkeys((voice.name, voice.speech.tobytes()) for voice in voices)
        enrolments = [self._enrol(*voice) for voice in distinct]
        learns = "off" not in options.baselines
        make_speaker = functools.partial(Speaker, networks.model, learns=learns)
        make_tracker = TrackerFactory(make_speaker, count, enrolments, survey, hindsight)
        settings = {
            "sample_rate": rate,
            "speakers": count or "auto",
            "baseline": [name for name, _ in distinct] or ("auto" if learns else "off"),
            "channel": options.channel,
            "split_channels": options.split_channels,
            "device": self.device,
            "alerts": [rule.name for rule in alerts.rules],
            "features": list(VOICE_STATISTICS) if options.features else [],
            "dimensions": list(self.targets),
            "hindsight": hindsight is not None,
            "segments": options.segments is not None,
        }
        # The letter keeps a spreadsheet from reading the id as a number.
        session = f"s{uuid.uuid4().hex[:11]}" if session is None else str(session)
        builder = EventBuilder(networks, self.identity, session, str(source), options.start_s)
        introduction = {"version": _version(), "settings": settings}
        constants = {"device": self.device, "duration_s": None if duration_s is None else float(duration_s)}
        pipelines = (
            Channels(networks, make_tracker, intake, channel_names, options.features)
            if options.segments is None
            else UserSegments(networks, make_tracker, intake, options)
        )
        return Stream(networks, intake, builder, pipelines, alerts, introduction, constants)

    def push_many(
        self, streams: Sequence[Stream], blocks: Sequence[Samples | None]
    ) -> list[list[Event] | TonegraphError]:
        """Push a block to each stream, or flush it for None, with their network calls in shared batches.

        Gives each stream's events, as `push` would; or, in their place, the error that `push` would raise.
        """
        return push_many(streams, blocks)

    def analyse(self, audio: str | os.PathLike[str] | Array, **options: Any) -> Iterator[Event]:
        """The events of a file or an array, as fast as they come. See `stream.replay.runner.analyse`."""
        from .replay.runner import analyse

        return analyse(self, audio, **options)

    def listen(self, *arguments: Any, **options: Any) -> Iterator[Event]:
        """The events of a microphone, until the loop ends. See `stream.live.listener.listen`."""
        from .live.listener import listen

        return listen(self, *arguments, **options)

    def warm_up(self) -> None:
        """Compile or load every kernel now, and not at the first speech."""
        self.stream(RATE // 2, channels=2).push(np.zeros((HOP, 2), np.float32))
        warm_up_tracking()
        model, noise = self._networks.model, np.random.default_rng(0).standard_normal(2 * HOP, np.float32)
        features = run(FeatureExtractor(model.encoder, self._networks.speaker_model).push(cut_hops(noise)))
        run(conclude_whole(model, features))

    def _enrol_speech(self, name: str | None, speech: bytes) -> Enrolment:
        return enrol(self._networks, name, np.frombuffer(speech, np.float32))


@functools.cache
def _version() -> str:
    return importlib.metadata.version("tonegraph")
