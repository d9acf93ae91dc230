"""The classifiers: serving, training and evaluation."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tingchao.core.analysis import Analysis, Passage
from tingchao.core.text import own_words

if TYPE_CHECKING:
    from tingchao.models.analyzer import BundleAnalyzer

__all__ = ["classify", "load_analyzer"]


def load_analyzer(
    bundle: Path | None = None,
    *,
    backend: Literal["auto", "onnx", "torch"] = "auto",
    threads: int | None = None,
) -> "BundleAnalyzer":
    """The shipped model, unless a bundle is named. `auto` is torch where it sees a GPU. Thread-safe."""
    from tingchao.models.analyzer import BundleAnalyzer
    from tingchao.models.backends import choose_backend, core_pool
    from tingchao.models.bundle import load_bundle

    return BundleAnalyzer(load_bundle(bundle), choose_backend(backend), core_pool(threads))


def classify(
    *texts: str, targets: Iterable[str] | str = (), bundle: Path | None = None
) -> list[Analysis | None]:
    """Judge each writer's own words, and their stance toward each target. A bare repost gives None."""
    aims = (targets,) if isinstance(targets, str) else tuple(targets)
    words = [own_words(text) for text in texts]
    results = iter(_kept_analyzer(bundle).analyze([Passage(own, aims) for own in words if own]))
    return [next(results) if own else None for own in words]


_kept_analyzer = cache(load_analyzer)
