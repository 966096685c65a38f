"""Estimates to events: ids, sequence numbers and seconds."""

from collections import Counter
from typing import Any

from ...core.arrays import Array
from ...core.measures import MEASURES
from ...core.timing import RATE
from ...models.runtime import LoadedModel
from ..events import UNCERTAIN, Event, ModelIdentity, ModelVerdict, Moments, Motif, Status, Update, Utterance
from ..speakers.state import MotifSummary
from .pending import PendingEstimate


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
        speaker, prediction = pending.speaker, pending.prediction
        speaker.id = speaker.id or f"S{self._next('speaker') + 1}"
        if pending.channel_index not in self._open_utterances:
            self._open_utterances[pending.channel_index] = self._next("utterance index")
        probabilities = _named(self._labels, prediction.probabilities)
        models = {}
        for name, values in prediction.by_model.items():
            own = _named(self._labels, values)
            models[name] = ModelVerdict(max(own, key=own.__getitem__, default=None), own)
        emotion = UNCERTAIN if pending.label is None else self._labels[pending.label]
        who: dict[str, Any] = {
            "speaker": speaker.id,
            "speaker_name": pending.name,
            "channel": pending.channel,
        }
        estimate: dict[str, Any] = who | {
            "start": self.seconds(pending.start),
            "end": self.seconds(pending.end),
            "utterance": self._open_utterances[pending.channel_index],
            "emotion": emotion if probabilities else None,
            "confidence": probabilities.get(emotion, max(probabilities.values(), default=None)),
            "probabilities": probabilities,
            "dimensions": _named(self._targets, prediction.dimensions),
            "models": models,
            "baseline": pending.baseline,
        }
        if pending.ending is None:
            return [Update(**self._header("update"), **estimate)]
        del self._open_utterances[pending.channel_index]
        features = _named(MEASURES, pending.ending.measures)
        return [
            Utterance(**self._header("utterance"), **estimate, features=features),
            self._motif(pending.ending.motif, who),
        ]

    def _motif(self, motif: MotifSummary, who: dict[str, Any]) -> Motif:
        moments = {
            name: Moments(*row) for name, row in zip(MEASURES, motif.moments.T.round(6).tolist(), strict=True)
        }
        distance = motif.baseline_distance and round(motif.baseline_distance, 3)
        return Motif(
            **self._header("motif"),
            **who,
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


def _named(names: list[str] | tuple[str, ...], values: Array) -> dict[str, float]:
    return dict(zip(names, values.astype(float).round(7).tolist(), strict=True))
