import pytest

from tonegraph.cli.ui.layout import Frame
from tonegraph.cli.ui.past import View
from tonegraph.cli.ui.state import Board
from tonegraph.stream.events import (
    Alert,
    ModelIdentity,
    ModelVerdict,
    Moments,
    Motif,
    Status,
    Update,
    Utterance,
)

LABELS = ["angry", "disgusted", "fearful", "happy", "neutral", "sad"]


class Script:
    """Writes the events of one session by hand."""

    def __init__(self, session="a", source="USB microphone", labels=LABELS, live=True):
        self.common = {"session": session, "seq": 0, "source": source, "unix_time": 1.0 if live else None}
        self.labels = labels
        self.time = 0.0
        self.utterance = 0

    def status(self, state="listening", **fields):
        model = ModelIdentity("default", "0")
        return [Status(**self.common, state=state, time=self.time, model=model, labels=self.labels, **fields)]

    def alert(self, state, speaker="S1", start=1.0):
        return [
            Alert(**self.common, rule="angry:3", state=state, speaker=speaker, start=start, end=self.time)
        ]

    def speech(self, speaker, emotion, seconds, provisional=None, **fields):
        """Updates, an utterance and a motif, then a pause of 0.4 s."""

        def shares(top):
            rest = (1 - top) / max(len(self.labels) - 1, 1)
            return {label: top if label == emotion else rest for label in self.labels}

        models = {"forest": ModelVerdict(emotion, shares(0.45)), "gnn": ModelVerdict(emotion, shares(0.9))}
        estimate = self.common | {
            "utterance": self.utterance, "emotion": emotion, "confidence": 0.8 if emotion else None,
            "probabilities": shares(0.8), "dimensions": {"arousal": 0.75, "valence": -0.5}, "models": models,
        } | fields  # fmt: skip
        hops = [self.time + 0.2 * hop for hop in range(round(seconds / 0.2))]
        events = [Update(**estimate, speaker=provisional or speaker, start=t, end=t + 0.2) for t in hops]
        events.append(Utterance(**estimate, speaker=speaker, start=self.time, end=self.time + seconds))
        moments = {"visibility_degree": Moments(5.123, 0.31, -0.4, 2.5)}
        events.append(
            Motif(
                **self.common,
                speaker=speaker,
                utterances=1,
                moments=moments,
                baseline_distance=1.5,
                baseline_settled=0.4,
            )
        )
        self.time += seconds + 0.4
        self.utterance += 1
        return events


@pytest.fixture(scope="session")
def script():
    return Script


@pytest.fixture(scope="session")
def draw():
    """The rows of text that events give, `later` seconds after they came."""

    def rows(events, width=80, height=24, letters=False, later=0.0, **view):
        board = Board()
        for event in events:
            board.take(event, 0.0)
        lines = Frame(board, letters).draw(later, width, height, [], [], View(**view))
        return ["".join(text for text, _ in line) for line in lines]

    return rows
