"""The training loop: any loss, early stopping, and checkpoints to resume from."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader

from tingchao.models.batching import WINDOW

logger = logging.getLogger(__name__)

_WARM_UP = 0.06
_PATIENCE = 2  # epochs without a better score

Batch = dict[str, NDArray[Any]]
"""Token `ids`, their `mask`, and whatever else a loss needs."""
Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float = 5e-5
    head_learning_rate: float = 5e-4
    dropout: float = 0.1
    batch_tokens: int = 768
    characters: int = WINDOW
    workers: int = 0
    """Processes that prepare later epochs, so that a fast GPU does not wait for Python."""
    checkpoint_seconds: float = 0
    """The least time between checkpoints. They are taken at the end of an epoch."""


def descend(
    module: nn.Module,
    batches_of_epoch: Callable[[int], Sequence[Batch]],
    loss_of: Callable[[dict[str, Tensor]], Tensor],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Train whatever is not frozen. With `score`, stop when it stalls, and keep the best epoch.

    `loss_of` sums over a batch's rows. An existing `checkpoint` is resumed from.
    """
    module.to(training_device())
    for part in module.modules():
        if isinstance(part, nn.Dropout):
            part.p = schedule.dropout
    optimizer = _optimizer(module, schedule)
    peaks = [group["lr"] for group in optimizer.param_groups]
    scores: list[float] = []
    best = None
    if checkpoint and checkpoint.exists():
        weights, moments, scores, best = torch.load(checkpoint, training_device(), weights_only=True)
        module.load_state_dict(weights)
        optimizer.load_state_dict(moments)

    epochs, saved_at = range(len(scores), schedule.epochs), time.monotonic()
    for epoch, batches in zip(epochs, ahead(batches_of_epoch, epochs, schedule.workers), strict=True):
        torch.manual_seed(epoch)
        module.train()
        rows = sum(len(batch["ids"]) for batch in batches)
        total_loss, started = torch.zeros((), device=training_device()), time.monotonic()
        for step, batch in enumerate(batches):
            done = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * min(done / _WARM_UP, 1 - done)
            with mixed_precision():
                loss = loss_of(on_device(batch))
            # Divided by the mean batch size, so that a row counts the same among long rows as among short.
            (loss * len(batches) / rows).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(module.parameters(), 2.0)
            optimizer.step()
            optimizer.zero_grad()
            total_loss += loss.detach()
            on_progress(done)
        scores.append(score() if score else epoch)
        logger.info(
            "Epoch %d: loss %.3f%s, %.0f s",
            epoch + 1,
            total_loss.item() / rows,
            f", score {scores[-1]:.3f}" if score else "",
            time.monotonic() - started,
        )
        if score and np.argmax(scores) == epoch:
            best = {name: value.clone() for name, value in module.state_dict().items()}
        if epoch - np.argmax(scores) >= _PATIENCE:
            break
        if checkpoint and time.monotonic() - saved_at >= schedule.checkpoint_seconds:
            save_whole((module.state_dict(), optimizer.state_dict(), scores, best), checkpoint)
            saved_at = time.monotonic()
    if best:
        module.load_state_dict(best)
    module.eval()


def ahead(prepare: Callable[[int], Prepared], numbers: range, workers: int) -> Iterator[Prepared]:
    """`prepare` of each number in order, worked out a little ahead in forked processes, if any."""
    loader: DataLoader[Any] = DataLoader(
        numbers,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=prepare,  # type: ignore[arg-type]
        num_workers=min(workers, len(numbers)),
        multiprocessing_context="fork" if workers and numbers else None,
    )
    return iter(loader)


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_device(batch: Batch) -> dict[str, Tensor]:
    """Does not wait for a GPU, so that the next step is queued while the last one runs."""
    tensors = {name: torch.from_numpy(array) for name, array in batch.items()}
    if training_device().type == "cpu":
        return tensors
    return {name: tensor.pin_memory().cuda(non_blocking=True) for name, tensor in tensors.items()}


def mixed_precision() -> torch.autocast:
    """Where the hardware lacks bfloat16, it is emulated, and slower than float32."""
    if training_device().type == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and few batches share one
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda", torch.bfloat16, enabled=native)


def save_whole(state: object, path: Path) -> None:
    """Save so that an interruption leaves the old file or the new one."""
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def _optimizer(module: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    trained = {name: weights for name, weights in module.named_parameters() if weights.requires_grad}
    encoder = [weights for name, weights in trained.items() if "encoder." in name]
    heads = [weights for name, weights in trained.items() if "encoder." not in name]
    groups = [
        {"params": encoder, "lr": schedule.learning_rate},
        {"params": heads, "lr": schedule.head_learning_rate},
    ]
    return torch.optim.AdamW(groups, fused=True)
