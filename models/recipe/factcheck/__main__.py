"""Each stage leaves its result in the work folder, so a run that is stopped goes on where it was."""

import argparse
import json
import logging
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

import numpy as np
import torch
from torch import Tensor

from recipe.factcheck.adapters import FROZEN_LAYERS, Stack, inference_head, train_adapters
from recipe.factcheck.claims import Claim, load_claims
from recipe.factcheck.exporting import export
from recipe.factcheck.graph import Inputs, Variant, train_graph
from recipe.factcheck.selector import train_selector
from tingchao.core.claims import VERDICTS
from tingchao.models.factcheck.encoder import LAYERS, Encoder
from tingchao.models.factcheck.graph import Case, build_case
from tingchao.models.factcheck.pretrained import locate
from tingchao.models.factcheck.selection import Selector, select

log = logging.getLogger("recipe.factcheck")

PRECISION = 0.86  # asked of the development claims, to leave room for their sampling error

Result = TypeVar("Result")


class Example(NamedTuple):
    case: Case
    label: int
    origin: str


def kept(path: Path, make: Callable[[], Result]) -> Result:
    if not path.exists():
        log.info("making %s", path.name)
        torch.save(make(), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    result: Result = torch.load(path, weights_only=False, mmap=True)
    return result


def examples(encoder: Encoder, selector: Selector, claims: list[Claim], *, fair: bool) -> Iterator[Example]:
    """With `fair`, a verdict whose evidence was not found is left out: it would teach guessing."""
    for claim in claims:
        if candidates := claim.index.candidates(claim.text):
            selected = select(selector.rank(claim.text, claim.index, candidates), claim.index)
            case = build_case(encoder.tokenizer, claim.text, selected, candidates)
            if not (fair and claim.gold and claim.gold.isdisjoint(s.source.id for s in case.sentences)):
                yield Example(case, VERDICTS.index(claim.label), claim.origin)


def labels_of(rows: list[Example]) -> Tensor:
    return torch.tensor([row.label for row in rows])


def fit_threshold(scores: Tensor, labels: Tensor) -> float:
    """The lowest at which supported and refuted verdicts are right often enough."""
    confidence, verdicts = scores[:, :2].max(1)
    for threshold in np.arange(0.5, 1, 0.01).round(2).tolist():
        if (verdicts == labels)[confidence >= threshold].float().mean() >= PRECISION:
            return float(threshold)
    raise SystemExit("No threshold is precise enough.")


def main(data: Path, work: Path) -> None:
    torch.manual_seed(0)
    bundle = work / "weights"
    bundle.mkdir(parents=True, exist_ok=True)
    folder = locate()
    encoder = Encoder(folder, {})
    claims = {"train": load_claims(data, "train"), "dev": load_claims(data, "dev")}
    if not (bundle / "selector.onnx").exists():
        train_selector(encoder, claims["train"], bundle / "selector.onnx")
    selector = Selector(encoder, bundle / "selector.onnx")
    train = kept(work / "train.pt", lambda: list(examples(encoder, selector, claims["train"], fair=True)))
    dev = kept(work / "dev.pt", lambda: list(examples(encoder, selector, claims["dev"], fair=False)))

    def embedded() -> list[Tensor]:
        return [torch.from_numpy(encoder.embed(row.case.ids)).half() for row in train + dev]

    lower = kept(work / "lower.pt", lambda: Stack(encoder, range(FROZEN_LAYERS)).encode(embedded()))
    adapters = kept(
        work / "adapters.pt", lambda: train_adapters(encoder, lower[: len(train)], labels_of(train))
    )
    np.savez(bundle / "adapters.npz", allow_pickle=False, **adapters)

    def graph_inputs() -> list[Inputs]:
        upper = Stack(Encoder(folder, adapters), range(FROZEN_LAYERS, LAYERS)).encode(lower)
        inputs = (
            row.case.inputs(states.float().numpy()) for row, states in zip(train + dev, upper, strict=True)
        )
        return [{name: torch.from_numpy(array) for name, array in arrays.items()} for arrays in inputs]

    inputs = kept(work / "graphs.pt", graph_inputs)
    chosen = [number for number, row in enumerate(dev) if row.origin == "cfever"]
    for variant in get_args(Variant):
        network = train_graph(inference_head(encoder), variant, inputs[: len(train)], labels_of(train))
        scores, labels = network.predict([inputs[len(train) + n] for n in chosen]), labels_of(dev)[chosen]
        threshold = fit_threshold(scores, labels)
        accuracy = (scores.argmax(1) == labels).float().mean()
        log.info("%s: accuracy %.3f on dev, threshold %.2f", variant, accuracy, threshold)
        result = bundle if variant == "whole" else work / variant.replace(" ", "-")
        if result != bundle:
            shutil.copytree(bundle, result, dirs_exist_ok=True)
        export(network, inputs[0], {"vectors": 1, "kinds": 1, "edges": 2}, result / "graph.onnx")
        manifest = {
            "format": 1,
            "version": f"cerm-1-{variant}".removesuffix("-whole"),
            "threshold": threshold,
        }
        (result / "manifest.json").write_text(json.dumps(manifest) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cfever/ and everyday/")
    parser.add_argument("work", type=Path, help="where to keep each stage's result")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(**vars(parser.parse_args()))
