"""Fits a network to labelled rows, for several tasks at once, and asks it about rows."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from tingchao.models.batching import WINDOW, Floats, Sequencer, of_like_length, pad
from tingchao.models.network import Network
from tingchao.models.training.descent import (
    Batch,
    Schedule,
    ahead,
    descend,
    mixed_precision,
    on_device,
    training_device,
)
from tingchao.models.training.examples import Example
from tingchao.models.training.metrics import macro_f1

_ROWS_AT_ONCE = 25_000
_PREDICTION_TOKENS = {"cpu": 1024, "cuda": 65_536}


def fit(
    network: Network,
    examples_of_epoch: Callable[[int], Sequence[Example]],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """`descend`, on the cross-entropy of each task that a row has a label for."""

    def batches(epoch: int) -> list[Batch]:
        examples = examples_of_epoch(epoch)
        truth = truth_table(network, examples)
        return [
            batch | {task: shares[batch["rows"]] for task, shares in truth.items()}
            for batch in in_batches(network, examples, schedule.batch_tokens, schedule.characters, epoch)
        ]

    def loss(batch: dict[str, Tensor]) -> Tensor:
        return cross_entropy(
            network(batch["ids"], batch["mask"]), {t: batch[t] for t in network.design.heads}
        )

    descend(network, batches, loss, schedule, score=score, checkpoint=checkpoint, on_progress=on_progress)


def in_batches(
    network: Network, examples: Sequence[Example], tokens: int, characters: int = WINDOW, seed: int = 0
) -> list[Batch]:
    """The start of each text, in shuffled batches of like length. `rows` numbers a batch's examples."""
    dice = random.Random(seed)
    order = np.array(dice.sample(range(len(examples)), len(examples)))
    sequences = Sequencer(network.tokenizer, network.design.template)(
        [examples[n].text[:characters] for n in order], [examples[n].target for n in order]
    )
    batches: list[Batch] = []
    for members in of_like_length([len(sequence) for sequence in sequences], tokens):
        ids, mask = pad([sequences[n] for n in members], len(sequences[members[-1]]))
        batches.append({"ids": ids, "mask": mask, "rows": order[members]})
    return dice.sample(batches, len(batches))


def truth_table(network: Network, examples: Sequence[Example]) -> dict[str, Floats]:
    """For each head, rows × classes. A row that has no label for it is all zeros, and so costs no loss."""
    table = {}
    for task, head in network.design.heads.items():
        unknown = (0.0,) * len(head.task.labels)
        table[task] = np.array([example.truth.get(task, unknown) for example in examples], np.float32)
    return table


def cross_entropy(logits: Mapping[str, Tensor], truth: Mapping[str, Tensor]) -> Tensor:
    losses = [
        F.cross_entropy(logits[task].float(), shares, reduction="sum") for task, shares in truth.items()
    ]
    return torch.stack(losses).sum()


def predict(
    networks: Sequence[Network], examples: Sequence[Example], outputs: Sequence[str], workers: int = 0
) -> dict[str, Floats]:
    """For the start of each text, the mean outputs of networks that share a tokenizer and a template."""
    device, widths = training_device(), networks[0].design.outputs
    sums = {name: torch.zeros(len(examples), widths[name], device=device) for name in outputs}
    for network in networks:
        network.to(device).eval()

    def batches(start: int) -> list[Batch]:
        part = examples[start : start + _ROWS_AT_ONCE]
        found = in_batches(networks[0], part, _PREDICTION_TOKENS[device.type])
        return [batch | {"rows": batch["rows"] + start} for batch in found]

    with torch.no_grad(), mixed_precision():
        for part in ahead(batches, range(0, len(examples), _ROWS_AT_ONCE), workers):
            for batch in map(on_device, part):
                for network in networks:
                    found = network(batch["ids"], batch["mask"])
                    for name, total in sums.items():
                        total.index_add_(0, batch["rows"], found[name].float())
    return {name: (total / len(networks)).cpu().numpy() for name, total in sums.items()}


def network_f1(network: Network, examples: Sequence[Example], task: str) -> float:
    logits = predict([network], examples, [task])[task]
    return macro_f1([row.label(task) for row in examples], logits.argmax(1), logits.shape[1])
