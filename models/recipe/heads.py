"""Plain heads against the papers', under the same encoder, rows and schedule. Scores are on `dev`."""

import json
import random
from collections.abc import Mapping
from pathlib import Path

from recipe.corpus import Corpus
from recipe.vocabulary import POST_LAYERS, small_encoder
from tingchao.core.analysis import Task
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.training.adapting import PAPERS
from tingchao.models.training.fitting import Schedule, fit, network_f1

PLAIN: dict[Task, HeadKind] = {"bullying": "plain", "ethics": "plain", "category": "plain"}


def compare_heads(corpus: Corpus, work: Path, result: Path) -> None:
    designs = {"plain": PLAIN, "papers": {task: PAPERS[task] for task in PLAIN}}
    scores = {name: dev_scores(corpus, trained(corpus, heads)) for name, heads in designs.items()}
    result.write_text(json.dumps(scores))


def trained(corpus: Corpus, heads: Mapping[Task, HeadKind]) -> Network:
    dice = random.Random(0)
    rows = corpus.balanced_comments(dice) + corpus.train("ethics_headlines", "ethics")
    rows += dice.sample(corpus.train("news_titles", "category"), 6000)
    rows += dice.sample(corpus.train("news_long", "category"), 1200)
    network = small_encoder(heads, POST_LAYERS)
    fit(network, lambda _: rows, Schedule(epochs=1, learning_rate=2e-4, head_learning_rate=2e-3, dropout=0))
    return network


def dev_scores(corpus: Corpus, network: Network) -> dict[Task, float]:
    return {task: network_f1(network, corpus.dev(task), task) for task in network.design.heads}
