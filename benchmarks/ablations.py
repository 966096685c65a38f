"""What each vertex adds to the default GNN, and how a frozen encoder carries over to an unheard language.

Usage: python benchmarks/ablations.py DATA [--model DIR] [--only vertices|languages]
"""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
from accuracy import FOUR, hear, held_out
from reporting import header, parser, row

from tonegraph.models.bundle.format import Bundle
from tonegraph.models.bundle.settings import NetworkShape
from tonegraph.stream import Monitor
from tonegraph.train.data.cache import cache_folder
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.evaluate.cross_validation import Plan, evaluate_recipe
from tonegraph.train.evaluate.results import figures
from tonegraph.train.fusion.fit import Fitted
from tonegraph.train.recipe import Run
from tonegraph.train.shipped.assemble import DESIGN, assemble, gather_lessons
from tonegraph.train.shipped.corpora import allowed_clips, load_channels, load_recordings
from tonegraph.train.training import Data

LANGUAGES = {"English": "crema-d", "German": "emodb", "Bangla": "banglaser"}
# Keeps English from outweighing the others.
MAX_SPEAKERS = 16


def vertices(data, bundle, training, validation):
    """The GNN alone, trained again for each row on the shipped encoder, briefly and on two of the views."""
    files = {name: content for name, content in bundle.files.items() if name.startswith("encoder")}
    training, validation = ([x for x in side if x.heard.view < 2] for side in (training, validation))
    tests = (held_out(data, "crema-d"), bundle.manifest.labels), (held_out(data, "ravdess", FOUR), FOUR)
    every = NetworkShape().vertices
    choices = {"all": every, "only encoder": ("encoder",), "only graphs": ("graphs",)}
    choices |= {f"without {name}": tuple(v for v in every if v != name) for name in every}
    header("Vertices", "CREMA-D test UAR", "RAVDESS UAR")
    for name, kept in choices.items():
        model = msgspec.structs.replace(DESIGN.model, network=NetworkShape(kept))
        fitted = Fitted(training, replace(DESIGN, model=model, trees=0, epochs=3), Run())
        monitor = Monitor(assemble(fitted, training, validation, files))
        row(name, *(figures(hear(monitor, clips), labels).uar for clips, labels in tests))


def listing(path, clips):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ((clip.path.resolve(), clip.speaker, clip.label) for clip in clips)
        csv.writer(file).writerows([("file", "speaker", "emotion"), *rows])
    return path


def languages(data, folder):
    clips = {}
    for language, corpus in LANGUAGES.items():
        four = [clip for clip in read_corpus(data / corpus) if clip.label in FOUR]
        speakers = sorted({clip.speaker for clip in four})[-MAX_SPEAKERS:]
        clips[language] = [clip for clip in four if clip.speaker in speakers]
    header("Language left out", "Clips", "UAR")
    for language, test in clips.items():
        others = [clip for name, part in clips.items() if name != language for clip in part]
        plan = Plan("split", test=listing(folder / "test.csv", test))
        found = evaluate_recipe(Data(listing(folder / "train.csv", others)), "fusion", plan, {}, Run())
        row(language, found.summary.clips, found.summary.uar)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=("vertices", "languages"))
    options = arguments.parse_args()
    if options.only != "vertices":
        with tempfile.TemporaryDirectory() as scratch:
            languages(options.data, Path(scratch))
    if options.only != "languages":
        bundle, recordings = Bundle.load(options.model), load_recordings(allowed_clips(options.data))
        folder = cache_folder() / "features" / f"default-{bundle.manifest.sha256['encoder.onnx'][:12]}"
        lessons = gather_lessons(recordings, load_channels(options.data), bundle.files, folder, Run())
        vertices(options.data, bundle, *lessons)


if __name__ == "__main__":
    main()
