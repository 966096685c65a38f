"""Estimates to events: ids, sequence numbers and seconds."""

from collections import Counter
from typing import Any

import numpy as np

from ...core.measures import MEASURES
from ...core.timing import RATE
from ...models.runtime import LoadedModel
from ..events import UNCERTAIN, Event, ModelIdentity, ModelVerdict, Moments, Motif, Status, Update, Utterance
from ..speakers.state import MotifSummary
from .pending import PendingEstimate

_PRECISION = 1e7


class EventBuilder:
    """One session's numbering. Times count from `start_s`."""

    def __init__(
        self, networks: LoadedModel, model: ModelIdentity, session: str, source: str, start_s: float
    ) -> None:
        self._labels, self._targets = networks.labels, networks.targets
        self._model, self._session, self._source, self._start_s = model, session, source, start_s
        self._counts: Counter[str] = Counter()
        self._open_utterances: dict[int, int] = {}

    def seconds(self, sample: int) -> float:
        """A sample count as time in the recording."""
        return round(self._start_s + sample / RATE, 4)

    def status(self, state: str, sample: int, **fields: Any) -> Status:
        """The next status event."""
        time, labels = self.seconds(sample), list(self._labels)
        return Status(
            **self._header("status"), state=state, time=time, model=self._model, labels=labels, **fields
        )

    def report(self, pending: PendingEstimate) -> list[Event]:
        """An update; or an utterance and its speaker's motif."""
        speaker, prediction, ending = pending.speaker, pending.prediction, pending.ending
        speaker.id = speaker.id or f"S{self._next('speaker') + 1}"
        if pending.channel_index not in self._open_utterances:
            self._open_utterances[pending.channel_index] = self._next("utterance index")
        # Rounding all at once takes half the time of rounding each.
        parts = prediction.probabilities, prediction.dimensions, *prediction.by_model.values()
        values = iter((np.rint(np.concatenate(parts, dtype=float) * _PRECISION) / _PRECISION).tolist())
        probabilities = dict(zip(self._labels, values, strict=False))
        dimensions = dict(zip(self._targets, values, strict=False))
        models = {}
        for name in prediction.by_model:
            own = dict(zip(self._labels, values, strict=False))
            models[name] = ModelVerdict(max(own, key=own.__getitem__) if own else None, own)
        emotion = confidence = None
        if pending.label is not None:
            confidence = probabilities[emotion := self._labels[pending.label]]
        elif probabilities:
            emotion, confidence = UNCERTAIN, max(probabilities.values())
        event = (Utterance if ending else Update)(
            session=self._session,
            seq=self._next("utterance" if ending else "update"),
            source=self._source,
            start=self.seconds(pending.start),
            end=self.seconds(pending.end),
            utterance=self._open_utterances[pending.channel_index],
            speaker=speaker.id,
            speaker_name=pending.name,
            channel=pending.channel,
            emotion=emotion,
            confidence=confidence,
            probabilities=probabilities,
            dimensions=dimensions,
            models=models,
            baseline=pending.baseline,
        )
        if not (ending and isinstance(event, Utterance)):
            return [event]
        del self._open_utterances[pending.channel_index]
        event.features = ending.features
        if ending.embedding is not None:
            event.embedding = ending.embedding.astype(float).round(5).tolist()
        if segment := ending.segment:
            event.start, event.end, event.utterance = float(segment.start), float(segment.end), ending.index
            event.text = segment.text
        return [event, self._motif(ending.motif, event)] if ending.motif else [event]

    def _motif(self, motif: MotifSummary, utterance: Utterance) -> Motif:
        moments = {
            name: Moments(*row) for name, row in zip(MEASURES, motif.moments.T.round(6).tolist(), strict=True)
        }
        distance = motif.baseline_distance and round(motif.baseline_distance, 3)
        return Motif(
            **self._header("motif"),
            speaker=utterance.speaker,
            speaker_name=utterance.speaker_name,
            channel=utterance.channel,
            utterances=motif.utterances,
            moments=moments,
            baseline_distance=distance,
            baseline_settled=round(motif.baseline_settled, 3),
        )

    def _header(self, kind: str) -> dict[str, Any]:
        return {"session": self._session, "seq": self._next(kind), "source": self._source}

    def _next(self, kind: str) -> int:
        self._counts[kind] += 1
        return self._counts[kind] - 1
