"""The papers' heads, for comparison. None of this is shipped."""

import json
import random
from pathlib import Path

import torch

from recipe.stance_lessons import nlpcc
from recipe.vocabulary import small_encoder
from recipe.workshop import Workshop, write_whole
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.training.adapting import PAPERS
from tingchao.models.training.descent import Schedule
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import fit, network_f1, predict
from tingchao.models.training.metrics import nlpcc_score
from tingchao.models.training.pretrained import from_pretrained

_COMPARED = {"bullying": "bullying_comments", "ethics": "ethics_headlines", "category": "news_long"}
_COMPARING = Schedule(epochs=3, learning_rate=2e-4, head_learning_rate=2e-3, batch_tokens=8192)
_PBMSV = Schedule(epochs=8, learning_rate=3e-5, head_learning_rate=1e-4, batch_tokens=2048)


def compare_heads(shop: Workshop, result: Path) -> None:
    """Plain heads against the papers', under the same encoder, rows and schedule. Scores are on `dev`."""
    rows = [row for task, dataset in _COMPARED.items() for row in shop.corpus.train(dataset, task)]
    rows = random.Random(0).sample(rows, shop.share_of(len(rows)))
    plain: dict[str, HeadKind] = dict.fromkeys(_COMPARED, "plain")
    scores = {}
    for name, heads in (("plain", plain), ("papers", {task: PAPERS[task] for task in _COMPARED})):
        torch.manual_seed(0)
        network = small_encoder(shop, heads)
        fit(network, lambda _: rows, shop.fitted(_COMPARING))
        scores[name] = {
            task: network_f1(network, shop.corpus.examples(f"{dataset}/dev", task), task)
            for task, dataset in _COMPARED.items()
        }
    write_whole(json.dumps(scores), result)


def pbmsv(shop: Workshop, result: Path) -> None:
    """As published: bert-base-chinese, one model for each target, and its best epoch on 15% kept back."""
    parts = (*nlpcc(shop.corpus), shop.corpus.examples("nlpcc2016/test", "stance"))
    scores = {}
    for target in sorted({row.target for row in parts[0]}):
        train, dev, test = ([row for row in part if row.target == target] for part in parts)
        network = _pbmsv_for(shop, train[: shop.share_of(len(train))], dev)
        scores[target] = {"dev": _score(network, dev), "test": _score(network, test)}
    write_whole(json.dumps(scores, ensure_ascii=False), result)


def _pbmsv_for(shop: Workshop, train: list[Example], dev: list[Example]) -> Network:
    torch.manual_seed(0)
    network = from_pretrained(shop.bert, {"stance": "pbmsv"})
    fit(network, lambda _: train, _PBMSV, score=lambda: _score(network, dev))
    return network


def _score(network: Network, rows: list[Example]) -> float:
    predicted = predict([network], rows, ["stance"])["stance"].argmax(1)
    return nlpcc_score([row.label("stance") for row in rows], predicted, [row.target for row in rows])
