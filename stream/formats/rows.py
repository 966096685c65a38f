"""Events as the rows of a table, and the rows of utterances and updates."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from ..events import Estimate, Event, Status, Update, Utterance

Row = dict[str, Any]

_FIELDS = (
    "session", "source", "utterance", "start", "end", "speaker", "speaker_name", "channel",
    "emotion", "confidence", "baseline", "unix_time",
)  # fmt: skip
_fields_of = attrgetter(*_FIELDS)


class Rows:
    """Turns events into rows. A row lacks the columns for which it has no value."""

    # Whether `columns` is complete, if the later events come from the same model and settings.
    settled = False

    def push(self, events: Sequence[Event]) -> list[Row]:
        """The rows that these events complete."""
        raise NotImplementedError

    def flush(self) -> list[Row]:
        """The rest."""
        return []

    def columns(self, rows: Iterable[Row]) -> list[str]:
        """The header for these rows."""
        raise NotImplementedError


class EstimateRows(Rows):
    """A row for each utterance, or for each update."""

    def __init__(self, kind: type[Utterance | Update]) -> None:
        self._kind = kind
        self._model_columns: dict[str, None] = {}
        self._feature_columns: dict[str, None] = {}

    def push(self, events: Sequence[Event]) -> list[Row]:
        rows = []
        for event in events:
            if isinstance(event, self._kind):
                self.settled = self.settled or has_estimate(event)
                rows.append(_row(event))
            elif isinstance(event, Status):
                names = [
                    *(f"p_{label}" for label in event.labels),
                    *map(_dimension, listed(event, "dimensions")),
                ]
                self._model_columns |= dict.fromkeys(names)
                self._feature_columns |= dict.fromkeys(listed(event, "features"))
        return rows

    def columns(self, rows: Iterable[Row]) -> list[str]:
        names = dict.fromkeys([*_FIELDS, *self._model_columns])
        for row in rows:
            names |= row
        if self._kind is Update:
            return list(names)
        # What is not always there comes last, so that it moves no other column.
        last = dict.fromkeys(
            ["text", *self._feature_columns, *(n for n in names if n.startswith("embedding_"))]
        )
        return [*(name for name in names if name not in last), *last]


def has_estimate(event: Estimate) -> bool:
    """False for one of the user's segments that holds no speech."""
    return bool(event.probabilities or event.dimensions)


def listed(status: Status, setting: str) -> list[str]:
    """The names in one of a session's settings. Only its first status has them, and older logs have none."""
    names = (status.settings or {}).get(setting)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def measurements(utterance: Utterance) -> dict[str, float]:
    """Its features, and a column for each element of its embedding."""
    return utterance.features | {
        f"embedding_{at}": value for at, value in enumerate(utterance.embedding or ())
    }


def _dimension(name: str) -> str:
    return f"dimension_{name}" if name in _FIELDS or name == "text" or name.startswith("p_") else name


def _row(event: Estimate) -> Row:
    row: Row = {f"p_{label}": value for label, value in event.probabilities.items()}
    for name, value in event.dimensions.items():
        row[_dimension(name)] = value
    for name, verdict in event.models.items():
        row[f"{name}_emotion"] = verdict.emotion
    if isinstance(event, Utterance):
        row.update(measurements(event), text=event.text)
    row.update(zip(_FIELDS, _fields_of(event), strict=True))
    return row
