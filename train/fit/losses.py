"""Training losses that more than one recipe uses."""

from torch import Tensor


def ccc_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """One minus the concordance correlation of (rows, targets), averaged over targets. NaN means unrated."""
    rated = ~targets.isnan()
    shares = rated / rated.sum(0).clamp(min=1)
    targets = targets.nan_to_num()
    predicted_mean, target_mean = (predicted * shares).sum(0), (targets * shares).sum(0)
    predicted, targets = predicted - predicted_mean, targets - target_mean
    covariance = (predicted * targets * shares).sum(0)
    spread = ((predicted**2 + targets**2) * shares).sum(0) + (predicted_mean - target_mean) ** 2
    return (1 - 2 * covariance / (spread + 1e-8)).mean()
