"""Trains a small network to answer as its teachers did."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from tingchao.models.manifest import VECTOR
from tingchao.models.network import Network
from tingchao.models.training.descent import Batch, Schedule, descend, training_device
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import cross_entropy, in_batches

# Softened, a teacher's scores also tell how near a harmless text comes to a rare label.
_TEMPERATURE = 2.0
_WEIGHTS = {"bullying": 2.0, "category": 0.5, VECTOR: 3.0}


def distil(
    network: Network,
    examples: Sequence[Example],
    answers: Mapping[str, Tensor],
    schedule: Schedule,
    *,
    chances: NDArray[np.float64],
    rows_an_epoch: int,
    respell: Callable[[str, random.Random], str] = lambda text, dice: text,
    checkpoint: Path,
) -> None:
    """Each epoch draws examples by `chances`. The student reads them respelled; the teachers did not."""
    tables = {name: table.to(training_device()).float() for name, table in answers.items()}
    shares = {task: (tables[task] / _TEMPERATURE).softmax(1) for task in network.design.heads}
    # What all texts have in common would hide their differences.
    centre = tables[VECTOR].mean(0) if VECTOR in tables else None

    def batches(epoch: int) -> list[Batch]:
        drawn = np.random.default_rng(epoch).choice(len(examples), rows_an_epoch, p=chances / chances.sum())
        dice = random.Random(epoch)
        rows = [replace(examples[n], text=respell(examples[n].text, dice)) for n in drawn]
        found = in_batches(network, rows, schedule.batch_tokens, seed=epoch)
        return [batch | {"rows": drawn[batch["rows"]]} for batch in found]

    def loss(batch: dict[str, Tensor]) -> Tensor:
        outputs, rows = network(batch["ids"], batch["mask"]), batch["rows"]
        softened = {task: outputs[task] / _TEMPERATURE for task in shares}
        truth = {task: _WEIGHTS.get(task, 1.0) * table[rows] for task, table in shares.items()}
        total = _TEMPERATURE**2 * cross_entropy(softened, truth)
        if centre is None:
            return total
        return (
            total
            + _WEIGHTS[VECTOR]
            * (1 - F.cosine_similarity(outputs[VECTOR], tables[VECTOR][rows] - centre)).sum()
        )

    descend(network, batches, loss, schedule, checkpoint=checkpoint)
