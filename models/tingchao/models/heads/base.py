"""What every head is given, and the pooling that several share."""

from torch import Tensor, nn

from tingchao.models.manifest import Shape

# Low enough to vanish in a softmax, and still finite in half precision.
IGNORED = -1e4
RECENT_LAYERS = 4


class Head(nn.Module):
    """Turns token states into one logit a class. Padding must not alter the result."""

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__()

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        """`states` is the last layer and `recent` the mean of the last four: batch × tokens × width."""
        raise NotImplementedError


def max_over_time(features: Tensor, mask: Tensor) -> Tensor:
    return features.masked_fill(~mask[..., None], IGNORED).amax(1)


def softmax_over_time(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.masked_fill(~mask[..., None], IGNORED).softmax(1)
