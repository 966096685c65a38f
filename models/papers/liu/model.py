"""A trained `liu` bundle, on a recording's features or on a stream."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ....core.arrays import Array
from ....core.timing import WINDOW_HOPS
from ...bundle.format import Bundle
from ...interface import Adaptation, Prediction, SpeakerHistory, Verdict
from ..hop_by_hop import PaperModel, PaperUtterance
from ..load import stored_arrays, stored_settings
from ..torch_support import load_weights, torch_device
from .features import STEPS_PER_HOP, SourceStream, codebook_shapes, window_features
from .network import BranchState, LiuNetwork
from .settings import FEATURE_VERSION, Design, sources_of

CODEBOOKS = "codebooks.safetensors"


class LiuModel(PaperModel):
    """Predicts the bundle's targets, and no label."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.design = stored_settings(bundle, Design, FEATURE_VERSION)
        self.torch_device = torch_device(device)
        self.device = self.torch_device.type
        self.codebooks = stored_arrays(bundle, CODEBOOKS, codebook_shapes(self.design))
        self._continuous = bool(bundle.manifest.settings.get("continuous"))
        self._network = LiuNetwork(self.design, len(bundle.manifest.targets))
        load_weights(self._network, bundle, self.torch_device)

    def predict(self, sources: Mapping[str, Array]) -> Array:
        """(steps, targets) for what a `SourceStream` made of a whole recording."""
        return self.advance(window_features(self.design, sources, self.codebooks), None)[0]

    @torch.inference_mode()
    def advance(
        self, features: Sequence[Array], states: list[BranchState] | None
    ) -> tuple[Array, list[BranchState]]:
        """(steps, targets) in -1..1 for the next steps' features, and the states after them."""
        inputs = [torch.tensor(vectors[None], device=self.device) for vectors in features]
        vertices, states = self._network.over_time(inputs, states)
        return self._network(vertices[0]).mean(0).clamp(-1, 1).cpu().numpy(), states

    def new_speaker(self, *, learns: bool) -> _LastUtterance:
        """The state of a stranger."""
        return _LastUtterance(self._continuous)

    def new_utterance(self) -> _LiuUtterance:
        """Fresh state for an utterance."""
        return _LiuUtterance(self)


class _LastUtterance(Adaptation):
    """A model of continuous ratings goes on from the speaker's last utterance; others start anew."""

    def __init__(self, continuous: bool) -> None:
        self._continuous = continuous
        self.running: _RunningState | None = None

    def learn(self, verdict: Verdict) -> None:
        self.running = verdict.evidence if self._continuous else None


class _RunningState:
    """The last 4 s of descriptors, and the LSTMs' states."""

    def __init__(self, model: LiuModel) -> None:
        self._model = model
        self._stream = SourceStream(model.design, sources_of(model.design.vertices), model.torch_device)
        self._recent: list[dict[str, Array]] = []
        self._states: list[BranchState] | None = None

    def push(self, hop: Array) -> Array:
        self._recent = [*self._recent[-WINDOW_HOPS:], self._stream.push(hop)]
        sources = {name: np.concatenate([past[name] for past in self._recent]) for name in self._recent[0]}
        features = window_features(self._model.design, sources, self._model.codebooks)
        steps, self._states = self._model.advance([f[-STEPS_PER_HOP:] for f in features], self._states)
        return steps


class _LiuUtterance(PaperUtterance):
    """An update is the newest step, and the verdict the mean of the steps."""

    def __init__(self, model: LiuModel) -> None:
        self._model = model
        self._running: _RunningState | None = None
        self._steps: list[Array] = []

    def predict(self, samples: Array, graphs: Array, speaker: SpeakerHistory) -> Prediction:
        if self._running is None:
            self._running = speaker.adaptation.running or _RunningState(self._model)
            # The utterance may yet prove to be someone else's, and two must not share it.
            speaker.adaptation.running = None
        self._steps.extend(self._running.push(samples))
        return Prediction(np.zeros(0), self._steps[-1])

    def verdict(self, speaker: SpeakerHistory, hops: int) -> Verdict:
        mean = np.mean(self._steps[: hops * STEPS_PER_HOP], axis=0)
        return Verdict(Prediction(np.zeros(0), mean), hops, self._running)


load = LiuModel
