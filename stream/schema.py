"""The events' JSON Schema. `python -m tonegraph.stream.schema > docs/events.schema.json` writes it."""

import json
from typing import Any

import msgspec

from .events import VERSION, Event


def event_schema() -> dict[str, Any]:
    """A JSON Schema, draft 2020-12, that every event of this release meets."""
    header = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"tonegraph event, v{VERSION}",
    }
    return header | msgspec.json.schema(Event)


if __name__ == "__main__":
    print(json.dumps(event_schema(), indent=1))
