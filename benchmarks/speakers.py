"""Who is talking, on speakers unseen in training, through `Monitor`. Intervals are 95%.

Usage: python benchmarks/speakers.py DATA [--model DIR] [--only PART ...] [--split validation]
"""

import warnings
from collections import Counter
from functools import cache

import numpy as np
import soxr
from conversations import by_speaker, take_turns
from pyannote.core import Annotation, Segment
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from reporting import header, parser, row

from tonegraph.core.acoustics import AcousticStream
from tonegraph.core.timing import HOP, RATE
from tonegraph.core.voiceprint import EMBEDDING
from tonegraph.models.backends.calls import run
from tonegraph.models.speaker.model import SpeakerModel
from tonegraph.stream import Monitor, Update, Utterance
from tonegraph.stream.pipeline.segmentation import find_speech
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.stream.speakers.profiles import Voice
from tonegraph.train.data.augment import add_noise
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.speaker.verification import CLIP_S, equal_error_rate

CONVERSATIONS = 30
PAUSE = np.zeros(int(0.6 * RATE), np.float32)
# RAVDESS has test speakers only.
CORPORA = {"test": ("ordinary", "crema-d", "ravdess"), "validation": ("ordinary", "crema-d", "emotale")}


@cache
def held_out(corpus):
    return [clip for clip in read_corpus(options.data / corpus) if clip.split == options.split]


def share(counts):
    """The percentage for rows of (part, whole), with a bootstrap interval over the rows."""
    counts = np.array(counts, float)
    sums = counts[np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))].sum(1)
    low, high = np.percentile(100 * sums[:, 0] / sums[:, 1], (2.5, 97.5))
    return f"{100 * counts[:, 0].sum() / counts[:, 1].sum():.1f} ({low:.1f}-{high:.1f})"


def joined(clips):
    return np.concatenate([part for clip in clips for part in (clip.audio(), PAUSE)])


def utterances(audio, rate=RATE, **settings):
    return [e for e in monitor.analyse(audio, sample_rate=rate, **settings) if isinstance(e, Utterance)]


def annotation(turns):
    result = Annotation()
    for number, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), number] = speaker
    return result


def diarize(recordings, counted=False, **settings):
    """Shares of reference speech, with no collar and overlaps included; and ids shown for each person."""
    scores, ids, people = [], 0, 0
    for audio, truth in recordings:
        count = len(truth.labels())
        events = monitor.analyse(audio, sample_rate=RATE, speakers=count if counted else "auto", **settings)
        shown, found = set(), []
        for event in events:
            shown |= {event.speaker} if isinstance(event, Update | Utterance) else set()
            found += [(event.start, event.end, event.speaker)] if isinstance(event, Utterance) else []
        with warnings.catch_warnings(action="ignore"):
            scores.append(DiarizationErrorRate()(truth, annotation(found), detailed=True))
        ids, people = ids + len(shown), people + count
    right = share([(score["correct"], score["total"]) for score in scores])
    wrong = 100 * sum(score["confusion"] for score in scores) / sum(score["total"] for score in scores)
    error = share([(score["diarization error rate"] * score["total"], score["total"]) for score in scores])
    return right, wrong, error, f"{ids / people:.2f}"


def verification():
    """The network alone. Acted speech is compared across emotions. A jackknife gives the interval."""
    header("Clips of 2.5 s", "Equal-error rate %")
    model = SpeakerModel()
    for corpus in CORPORA[options.split]:
        heard = []
        for clip in held_out(corpus):
            if runs := find_speech(clip.audio()):
                rows = [run(model.stream().push(AcousticStream().push(hops, p.lead))) for p, hops in runs]
                voice = np.concatenate(rows)[: int(CLIP_S * RATE) // HOP, EMBEDDING:].sum(0)
                heard.append((voice, clip.speaker, clip.label))
        voices, speakers, labels = map(np.array, zip(*heard, strict=True))
        whole, *parts = (
            equal_error_rate(voices[kept], speakers[kept], () if corpus == "ordinary" else labels[kept])
            for kept in (speakers != left_out for left_out in ("", *np.unique(speakers)))
        )
        row(corpus, f"{whole:.1f} ± {1.96 * np.std(parts) * np.sqrt(len(parts) - 1):.1f}")


def conversations():
    header("Conversations", "Right speaker %", "Wrong %", "Diarization error %", "Ids a person")
    for corpus in CORPORA[options.split]:
        talks = [(x, annotation(turns)) for x, turns in take_turns(held_out(corpus), CONVERSATIONS)]
        row(corpus, *diarize(talks))
        row(f"{corpus}, count given", *diarize(talks, counted=True))
        row(f"{corpus}, hindsight", *diarize(talks, hindsight=True))


def meetings():
    header("Meetings", "Right speaker %", "Wrong %", "Diarization error %", "Ids a person")
    paths = sorted((options.data / "meetings").glob("*.flac"))
    talks = [(read_audio(path), *load_rttm(path.with_suffix(".rttm")).values()) for path in paths]
    row("live", *diarize(talks))
    row("hindsight", *diarize(talks, hindsight=True))


def background():
    """Six other readers talk all the time, in turn, 20 dB down."""
    header("Readers", "Right speaker %", "Wrong %", "Diarization error %", "Ids a person")
    talks = []
    for number, (audio, turns) in enumerate(take_turns(held_out("ordinary"), CONVERSATIONS // 2)):
        present = {speaker for _, _, speaker in turns}
        others = [clip for clip in held_out("ordinary") if clip.speaker not in present]
        talk = np.concatenate([x for x, _ in take_turns(others, 3, seed=number)][::2])
        # The speakers stop for a quarter of a minute, while the background goes on.
        audio = add_noise(np.concatenate((audio, np.zeros(15 * RATE, np.float32), audio)), talk, 20)
        later = (len(audio) + 15 * RATE) / 2 / RATE
        talks.append((audio, annotation(turns + [(a + later, b + later, who) for a, b, who in turns])))
    row("with talk 20 dB down", *diarize(talks))


def hours():
    """Four people. The corpora hold minutes of each, so their clips come again, cut and sped differently."""
    header("Two hours", "Ids", "Right speaker %", "In the second hour")
    for corpus in CORPORA[options.split][:2]:
        random, people = np.random.default_rng(0), by_speaker(held_out(corpus))
        names = [name for name in sorted(people) if not name.startswith("speechocean")]
        clips = [(name, clip.audio()) for name in random.choice(names, 4, False) for clip in people[name]]
        stream, turns, found, shown = monitor.stream(), [], [], set()
        while stream.time < 7200:
            name, samples = clips[random.integers(len(clips))]
            first, last = (int(len(samples) * random.uniform(*span)) for span in ((0, 0.25), (0.75, 1)))
            samples = soxr.resample(samples[first:last], RATE * random.uniform(0.99, 1.01), RATE)
            samples *= np.float32(random.uniform(0.03, 0.06) / (samples.std() + 1e-9))
            turns.append((stream.time, name))
            for event in stream.push(np.pad(samples, (0, int(random.uniform(0.1, 0.9) * RATE)))):
                shown |= {event.speaker} if isinstance(event, Update | Utterance) else set()
                found += [event] if isinstance(event, Utterance) else []
        starts, truth = zip(*turns, strict=True)
        ticks = [(t, e.speaker) for e in found for t in np.arange(e.start, e.end, 0.1)]
        whose = np.searchsorted(starts, [t for t, _ in ticks], "right") - 1
        pairs = [(truth[turn], speaker) for turn, (_, speaker) in zip(whose, ticks, strict=True)]
        ids = {}
        for (name, speaker), _ in Counter(pairs).most_common():
            if name not in ids and speaker not in ids.values():
                ids[name] = speaker
        right = np.array([ids.get(name) == speaker for name, speaker in pairs])
        row(corpus, len(shown), 100 * right.mean(), 100 * right[len(right) // 2 :].mean())


def acted(corpus):
    """Each actor's first four neutral clips, and last four angry ones: RAVDESS's at strong intensity."""
    people = by_speaker(held_out(corpus)).values()
    return [
        ([c for c in clips if c.label == "neutral"][:4], [c for c in clips if c.label == "angry"][-4:])
        for clips in (sorted(clips, key=lambda clip: clip.path) for clips in people)
    ]


def anger():
    """Each pair of calm people is tried once. In RAVDESS they are of one sex, and say the same words."""
    header("Four clips and four more", "Calm, then angry: one id %", "Two calm people: two ids %")
    for corpus in CORPORA[options.split][1:]:
        people = [(joined(calm), joined(angry)) for calm, angry in acted(corpus)]
        for name, rate in ((corpus, RATE), (f"{corpus}, 8 kHz", 8000)):

            def ids(first, second, rate=rate):
                found = utterances(soxr.resample(np.concatenate((first, second)), RATE, rate), rate)
                return len({utterance.speaker for utterance in found})

            kept = [(ids(calm, angry) == 1, 1) for calm, angry in people]
            pairs = [(calm, people[index - 2][0]) for index, (calm, _) in enumerate(people)]
            row(name, share(kept), share([(ids(*pair) == 2, 1) for pair in pairs]))


def profiles():
    """A profile of four calm clips. A stranger speaks before its owner, and another after; six clips each."""
    header("Utterances with the profile's name", "Its owner's %", "Strangers' %")
    for corpus in CORPORA[options.split]:
        random, owner, strangers = np.random.default_rng(0), [], []
        people = [clips for _, clips in sorted(by_speaker(held_out(corpus)).items())]
        for index, clips in enumerate(people):
            calm = [clip for clip in clips if clip.label in (None, "neutral")][:4]
            # An even step keeps to one sex in RAVDESS.
            parts = people[index - 2], [clip for clip in clips if clip not in calm], people[index - 4]
            if len(calm) == 4 and parts[1]:
                audio = [joined(random.permutation(part)[:6]) for part in parts]
                first, last = np.cumsum([len(part) / RATE for part in audio[:2]])
                found = utterances(np.concatenate(audio), baseline=Voice("Owner", joined(calm)))
                for tally, own in ((owner, True), (strangers, False)):
                    said = [e for e in found if (first <= (e.start + e.end) / 2 < last) == own]
                    tally.append((sum(e.speaker_name == "Owner" for e in said), len(said)))
        row(corpus, share(owner), share(strangers))


PARTS = {
    part.__name__: part
    for part in (verification, conversations, meetings, background, hours, anger, profiles)
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--split", choices=CORPORA, default="test")
    options = arguments.parse_args()
    monitor = Monitor(options.model)
    for name in options.only:
        PARTS[name]()
