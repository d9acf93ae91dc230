"""What the stages of the recipe share."""

import logging
from pathlib import Path

import torch

from tingchao.models.network import Network

logger = logging.getLogger(__name__)


def restore(network: Network, weights: Path) -> Network:
    network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    return network.eval()


class Milestones:
    """Logs each tenth of a job."""

    def __init__(self) -> None:
        self.tenths = 0

    def __call__(self, share: float) -> None:
        if int(share * 10) > self.tenths:
            self.tenths = int(share * 10)
            logger.info("%d%%", 10 * self.tenths)
