"""The training loop: several tasks, hard or soft labels, early stopping, and a checkpoint each epoch."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tingchao.core.analysis import LABELS, Task
from tingchao.models.batching import WINDOW, Floats, Sequencer, of_like_length, pad
from tingchao.models.network import Network
from tingchao.models.training.examples import Example
from tingchao.models.training.metrics import macro_f1

logger = logging.getLogger(__name__)

_WARM_UP = 0.06
_PATIENCE = 2  # epochs without a better score


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float = 5e-5
    head_learning_rate: float = 5e-4
    final_rate: float = 0.0
    """The share of the learning rate that is left at the last step."""
    dropout: float = 0.1
    batch_tokens: int = 768
    characters: int = WINDOW


def fit(
    network: Network,
    examples_of_epoch: Callable[[int], Sequence[Example]],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Train whatever is not frozen. With `score`, stop when it stalls, and keep the best epoch.

    An existing `checkpoint` is resumed from.
    """
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = schedule.dropout
    optimizer = _optimizer(network, schedule)
    peaks = [group["lr"] for group in optimizer.param_groups]
    scores: list[float] = []
    best = None
    if checkpoint and checkpoint.exists():
        weights, moments, scores, best = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(weights)
        optimizer.load_state_dict(moments)

    for epoch in range(len(scores), schedule.epochs):
        if scores and epoch - np.argmax(scores) > _PATIENCE:
            break
        torch.manual_seed(epoch)
        examples = examples_of_epoch(epoch)
        examples = random.Random(epoch).sample(examples, len(examples))
        sequences = _sequences(network, examples, schedule.characters)
        batches = list(of_like_length([len(sequence) for sequence in sequences], schedule.batch_tokens))
        random.Random(epoch).shuffle(batches)
        network.train()
        total_loss, started = 0.0, time.monotonic()
        for step, batch in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * min(done / _WARM_UP, 1 - done * (1 - schedule.final_rate))
            loss = _loss(network, [examples[i] for i in batch], [sequences[i] for i in batch])
            # Divided by the mean batch size, so that a row counts the same among long rows as among short.
            (loss * len(batches) / len(examples)).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimizer.step()
            optimizer.zero_grad()
            total_loss += loss.item()
            on_progress(done)
        scores.append(score() if score else epoch)
        logger.info(
            "Epoch %d: loss %.3f%s, %.0f s",
            epoch + 1,
            total_loss / len(examples),
            f", score {scores[-1]:.3f}" if score else "",
            time.monotonic() - started,
        )
        if score and np.argmax(scores) == epoch:
            best = {name: value.clone() for name, value in network.state_dict().items()}
        if checkpoint:
            save_whole((network.state_dict(), optimizer.state_dict(), scores, best), checkpoint)
    if best:
        network.load_state_dict(best)
    network.eval()


def predict(network: Network, examples: Sequence[Example], task: Task) -> Floats:
    """The head's logits for the start of each text."""
    sequences = _sequences(network, examples, WINDOW)
    logits = np.zeros((len(examples), len(LABELS[task])), np.float32)
    network.eval()
    with torch.no_grad():
        for batch in of_like_length([len(sequence) for sequence in sequences], 1024):
            logits[batch] = _logits(network, [sequences[i] for i in batch])[task].cpu().numpy()
    return logits


def network_f1(network: Network, examples: Sequence[Example], task: Task) -> float:
    predicted = predict(network, examples, task).argmax(1)
    return macro_f1([row.label(task) for row in examples], predicted, len(LABELS[task]))


def save_whole(state: object, path: Path) -> None:
    """Save so that an interruption leaves the old file or the new one."""
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def _sequences(network: Network, examples: Sequence[Example], characters: int) -> list[list[int]]:
    sequencer = Sequencer(network.tokenizer, network.design.template)
    return sequencer([row.text[:characters] for row in examples], [row.target for row in examples])


def _optimizer(network: Network, schedule: Schedule) -> torch.optim.Optimizer:
    rates = ((network.encoder, schedule.learning_rate), (network.heads, schedule.head_learning_rate))
    groups = [
        {"params": [p for p in part.parameters() if p.requires_grad], "lr": rate} for part, rate in rates
    ]
    return torch.optim.AdamW(groups, fused=True)


def _logits(network: Network, sequences: Sequence[list[int]]) -> dict[Task, Tensor]:
    device = next(network.parameters()).device
    ids, mask = (torch.from_numpy(array).to(device) for array in pad(sequences, max(map(len, sequences))))
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        return {task: logits.float() for task, logits in network(ids, mask).items()}


def _loss(network: Network, examples: Sequence[Example], sequences: Sequence[list[int]]) -> Tensor:
    losses = []
    for task, logits in _logits(network, sequences).items():
        unknown = (0.0,) * len(LABELS[task])
        truth = logits.new_tensor([example.truth.get(task, unknown) for example in examples])
        weights = logits.new_tensor([example.weight for example in examples])
        losses.append(F.cross_entropy(logits, truth, reduction="none") @ weights)
    return torch.stack(losses).sum()


def _has_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks it, bfloat16 is emulated, and slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
