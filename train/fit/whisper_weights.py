"""OpenAI's Whisper weights, from huggingface.co, in our encoder."""

import torch
from safetensors import safe_open

from ...models.download import download_weights
from ...models.encoder.network import Encoder
from ...models.encoder.shape import EncoderShape

# The commits of OpenAI's repositories that the figures rest on.
REVISIONS = {
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
_LAYER_PARTS = {
    "attention_norm": "self_attn_layer_norm",
    "attention_out": "self_attn.out_proj",
    "feed_norm": "final_layer_norm",
    "expand": "fc1",
    "contract": "fc2",
}


def pretrained_encoder(shape: EncoderShape) -> Encoder:
    """Whisper's first layers, unchanged. The projection, which Whisper lacks, is untrained."""
    path = download_weights(f"openai/whisper-{shape.whisper}", REVISIONS[shape.whisper])
    weights = {}
    with safe_open(path, "pt") as file:

        def read(name: str) -> torch.Tensor:
            return file.get_tensor(f"model.encoder.{name}").float()

        for ours, theirs in (("first_convolution", "conv1"), ("second_convolution", "conv2")):
            weights[f"{ours}.weight"] = read(f"{theirs}.weight").transpose(1, 2).flatten(1)
            weights[f"{ours}.bias"] = read(f"{theirs}.bias")
        for index in range(shape.layers):
            layer = f"layers.{index}"
            for ours, theirs in _LAYER_PARTS.items():
                for kind in ("weight", "bias"):
                    weights[f"{layer}.{ours}.{kind}"] = read(f"{layer}.{theirs}.{kind}")
            query, value = (read(f"{layer}.self_attn.{part}_proj.bias") for part in "qv")
            weights[f"{layer}.query_key_value.bias"] = torch.cat((query, torch.zeros_like(query), value))
            weights[f"{layer}.query_key_value.weight"] = torch.cat(
                [read(f"{layer}.self_attn.{part}_proj.weight") for part in "qkv"]
            )
    encoder = Encoder(shape)
    encoder.load_state_dict(encoder.state_dict() | weights)
    return encoder.eval()
