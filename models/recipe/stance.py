"""The shipped stance model, and PBMSV as published, for comparison."""

import json
import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from recipe.corpus import WRITTEN, Corpus, read_rows
from recipe.stages import Milestones, restore
from recipe.teachers import BERT
from recipe.vocabulary import STANCE_LAYERS, small_encoder
from tingchao.models.network import Network
from tingchao.models.training.examples import Example, certainly, labelled
from tingchao.models.training.fitting import Schedule, fit, network_f1, predict, save_whole
from tingchao.models.training.metrics import nlpcc_score
from tingchao.models.training.pretrained import from_pretrained


def stance_network() -> Network:
    return small_encoder({"stance": "plain"}, STANCE_LAYERS)


def first_stance_model(corpus: Corpus, work: Path, result: Path) -> None:
    def rows(epoch: int) -> list[Example]:
        return corpus.train("cstance", "stance") + 2 * corpus.nlpcc()[0] + _comments(corpus, epoch, 300)

    schedule = Schedule(epochs=2, learning_rate=1.2e-4, head_learning_rate=1e-3, dropout=0, batch_tokens=1536)
    _train(stance_network(), corpus, rows, schedule, result)


def stance_model(corpus: Corpus, work: Path, result: Path) -> None:
    """A round with many posts that praise or blame something else, which the first model takes for a side."""

    def rows(epoch: int) -> list[Example]:
        public = random.Random(epoch).sample(corpus.train("cstance", "stance"), 2000) + corpus.nlpcc()[0][::2]
        return public + _comments(corpus, 2 + epoch, 1200) + _comments(corpus, 3 + epoch, 1200)

    network = restore(stance_network(), work / "first_stance_model.pt")
    _train(network, corpus, rows, Schedule(epochs=1, learning_rate=6e-5, dropout=0), result)


def _train(
    network: Network, corpus: Corpus, rows: Callable[[int], list[Example]], schedule: Schedule, result: Path
) -> None:
    dev = corpus.dev("stance")[::4] + corpus.nlpcc()[1] + corpus.written_stance()[1]
    fit(
        network,
        rows,
        schedule,
        score=lambda: network_f1(network, dev, "stance"),
        checkpoint=result.with_suffix(".checkpoint"),
        on_progress=Milestones(),
    )
    save_whole(network.state_dict(), result)


def _comments(corpus: Corpus, seed: int, strays: int) -> list[Example]:
    """The public sets hold long posts, all on their topic. Real comments are short, and many stray."""
    dice = random.Random(seed)
    public, written = corpus.train("cstance", "stance"), corpus.written_stance()[0]
    everyday_targets = sorted({row.target for row in written})
    targets = everyday_targets + [row.target for row in dice.sample(public, len(everyday_targets))]
    framed = [
        labelled(frame["text"].format(target), "stance", frame["label"], target)
        for frame in read_rows(WRITTEN / "stance_frames.jsonl")
        for target in dice.sample(targets, 7)
    ]
    naming = [row for row in framed + written if row.target in row.text]
    astray = dice.sample(naming, min(strays, len(naming)))
    astray += dice.sample(public, 200) + dice.sample(corpus.everyday()[0], 300)
    unrelated = [
        replace(row, truth=certainly("stance", "none"), target=target)
        for row in astray
        if not set(target := dice.choice(everyday_targets)) & set(row.target)
    ]
    return 2 * written + framed + unrelated


def pbmsv(corpus: Corpus, work: Path, result: Path) -> None:
    """As in the paper, but with one model for all five targets, and with the lower layers frozen."""
    network = from_pretrained(BERT, {"stance": "pbmsv"})
    network.encoder.freeze(6)
    train, dev = corpus.nlpcc()

    def score(rows: list[Example]) -> float:
        predicted = predict(network, rows, "stance").argmax(1)
        return nlpcc_score([row.label("stance") for row in rows], predicted, [row.target for row in rows])

    schedule = Schedule(
        epochs=2, learning_rate=7e-5, head_learning_rate=1e-4, batch_tokens=1280, characters=112
    )
    checkpoint = result.with_suffix(".checkpoint")
    fit(
        network,
        lambda _: train,
        schedule,
        score=lambda: score(dev),
        checkpoint=checkpoint,
        on_progress=Milestones(),
    )
    result.write_text(
        json.dumps({"dev": score(dev), "test": score(corpus.examples("nlpcc2016/test", "stance"))})
    )
