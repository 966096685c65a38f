from pathlib import Path

from tonegraph.cli.ui.score_tables import comparison_lines
from tonegraph.train.data.clip import Clip
from tonegraph.train.evaluate.comparison import compare
from tonegraph.train.evaluate.scoring import Score

# Speaker, label, corrected, and the verdicts before and after.
ROWS = [
    ("ann", "sad", "0", "sad", "sad"),
    ("ann", "sad", "1", "happy", "sad"),
    ("ann", "bored", "1", "sad", "bored"),
    ("bo", "sad", "0", "sad", "bored"),
    ("bo", "sad", "1", None, None),
    ("bo", "bored", "1", "sad", "bored"),
]


def test_before_and_after():
    clips = [Clip(Path("a"), f"own/{who}", label, extra={"corrected": mark}) for who, label, mark, *_ in ROWS]
    before, after = (
        {clip: Score({row[at]: 1.0} if row[at] else {}) for clip, row in zip(clips, ROWS, strict=True)}
        for at in (3, 4)
    )
    comparison = compare(before, after, ["happy", "sad"], ["bored", "happy", "sad"], seed=0)
    assert [" ".join(line.split()) for line in comparison_lines(comparison)] == [
        "On 2 held-out speakers (ann, bo), in percent:",
        "clips before after",
        "UAR 6 25.0 75.0 +50.0 (95% over speakers: +25.0 to +75.0)",
        "UAR without new labels 4 50.0 50.0",
        "sad 4 50.0 50.0",
        "bored 2 - 100.0",
        "corrected clips 4 0.0 75.0",
        "Warning: 2 of 6 labels are a model's own verdicts, uncorrected, which flatters that model.",
    ]
