"""Made-up events, for showing a page exactly the session that a test needs."""

from collections import Counter

from tonegraph.stream.events import Alert, Mark, ModelIdentity, Motif, Status, Update, Utterance

LABELS = ["angry", "disgusted", "fearful", "happy", "neutral", "sad"]
DIMENSIONS = {"angry": (0.8, -0.7), "happy": (0.5, 0.6), "sad": (-0.5, -0.4), "fearful": (0.4, -0.4)}


class MadeUp:
    """One session. Each method gives the events that it adds to `events`."""

    def __init__(self, source="call.wav", session=None, **status):
        self.events = []
        self._ids = {"source": source, "session": session or source}
        self._counts = Counter()
        self._time = 0.0
        self.status("listening", **status)

    def status(self, state="listening", time=None, **fields):
        self._time = self._time if time is None else time
        model = ModelIdentity("default", "0123456789ab")
        return self._add(Status, state=state, time=self._time, model=model, labels=LABELS, **fields)

    def finish(self, time=None, **fields):
        return self.status("finished", time, **fields)

    def update(self, start, speaker="S1", emotion="neutral", **fields):
        return self._add(Update, **self._estimate(start, start + 0.2, speaker, emotion) | fields)

    def say(self, start, end, speaker="S1", emotion="neutral", updates=True, text=None, **fields):
        """An utterance, after its updates."""
        hops = range(round((end - start) / 0.2) if updates else 0)
        events = [event for hop in hops for event in self.update(start + hop / 5, speaker, emotion, **fields)]
        return events + self._add(
            Utterance, text=text, **self._estimate(start, end, speaker, emotion) | fields
        )

    def alert(self, state, start, end, speaker="S1", rule="angry"):
        return self._add(Alert, rule=rule, state=state, speaker=speaker, start=start, end=end)

    def mark(self, time):
        return self._add(Mark, time=time)

    def motif(self, speaker="S1", **fields):
        return self._add(Motif, speaker=speaker, utterances=1, moments={}, **fields)

    def _estimate(self, start, end, speaker, emotion):
        self._time = max(self._time, end)
        arousal, valence = DIMENSIONS.get(emotion, (0.0, 0.0))
        return {
            "start": round(start, 2),
            "end": round(end, 2),
            "utterance": self._counts[Utterance],
            "speaker": speaker,
            "emotion": emotion,
            "confidence": 0.8,
            "probabilities": {label: 0.8 if label == emotion else 0.04 for label in LABELS},
            "dimensions": {"arousal": arousal, "valence": valence},
        }

    def _add(self, kind, **fields):
        self.events.append(kind(seq=self._counts[kind], **self._ids, **fields))
        self._counts[kind] += 1
        return self.events[-1:]


def meeting(speakers, seconds, source="meeting.wav", outburst_at=None, updates=False):
    """Calm turns of 3 s that begin every 4 s, and go round the named speakers."""
    talk = MadeUp(source)
    for turn, start in enumerate(range(0, seconds, 4)):
        number, emotion = turn % len(speakers), "angry" if start == outburst_at else "neutral"
        talk.say(start, start + 3, f"S{number + 1}", emotion, updates, speaker_name=speakers[number])
    return talk
