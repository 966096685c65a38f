"""Other people's starting weights, which only training and the `liu` recipe need."""

import logging
import os
from pathlib import Path

from ..core.errors import TonegraphError
from ..core.extras import require_extra


def download_weights(repository: str, revision: str) -> Path:
    """The repository's model.safetensors, fetched once into the Hugging Face cache."""
    require_extra("train", repository)
    from huggingface_hub import constants, hf_hub_download

    # The client reads the variable on import, which the user's program may have done before we set it.
    constants.HF_HUB_DISABLE_TELEMETRY |= os.environ.get("HF_HUB_DISABLE_TELEMETRY") == "1"
    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        return Path(hf_hub_download(repository, "model.safetensors", revision=revision))
    # The client lets its HTTP libraries' errors through, and they share no base class.
    except Exception as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise TonegraphError(
            f"cannot download {repository} from {constants.ENDPOINT} ({cause}): "
            "check the network and the disk, and try again"
        ) from error
    finally:
        log.setLevel(level)
