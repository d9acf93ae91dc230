"""The shipped stance model: a guess at any target, which teaching then improves for one."""

import json
import random
from pathlib import Path

import numpy as np
import torch

from recipe.distilling import distil
from recipe.lessons import PLAIN
from recipe.pretraining import comment_bert
from recipe.progress import log_dev_scores
from recipe.stance_lessons import labelled_pairs
from recipe.teachers import TEACHERS
from recipe.vocabulary import small_encoder
from recipe.workshop import Workshop
from tingchao.models.network import Network
from tingchao.models.training.descent import Schedule, save_whole
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import fit, predict

_TEACHER = Schedule(epochs=3, learning_rate=5e-5, head_learning_rate=5e-4, batch_tokens=8192)
_STUDENT = Schedule(epochs=24, learning_rate=2.5e-4, head_learning_rate=1e-3, batch_tokens=16_384)
_ROWS_AN_EPOCH = 100_000


def stance_network(shop: Workshop) -> Network:
    return small_encoder(shop, {"stance": "plain"})


def untrained_stance_model(shop: Workshop) -> Network:
    """It starts from the post model, whose word vectors stay frozen so that the two store one table."""
    network = stance_network(shop)
    network.encoder = shop.restored(small_encoder(shop, PLAIN), "post_model.pt").encoder
    network.encoder.words.requires_grad_(False)
    return network


def stance_teacher(shop: Workshop, result: Path) -> None:
    """It starts from a teacher that already knows anger from praise."""
    epochs = [labelled_pairs(shop.corpus, random.Random(epoch)) for epoch in range(_TEACHER.epochs)]
    epochs = [random.Random(0).sample(rows, shop.share_of(len(rows))) for rows in epochs]
    network = comment_bert(shop, {"stance": "plain"})
    network.encoder = shop.restored(comment_bert(shop, PLAIN), TEACHERS[0]).encoder
    fit(network, epochs.__getitem__, shop.fitted(_TEACHER), checkpoint=result.with_suffix(".checkpoint"))
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])


def stance_answers(shop: Workshop, result: Path) -> None:
    teacher = shop.restored(comment_bert(shop, {"stance": "plain"}), "stance_teacher.pt")
    logits = predict([teacher], _transfer_pairs(shop), ["stance"], shop.workers)["stance"]
    save_whole({"stance": torch.from_numpy(logits).half()}, result)


def stance_model(shop: Workshop, result: Path) -> None:
    network, pairs = untrained_stance_model(shop), _transfer_pairs(shop)
    distil(
        network,
        pairs,
        torch.load(shop.work / "stance_answers.pt", weights_only=True),
        shop.fitted(_STUDENT),
        chances=np.ones(len(pairs)),
        rows_an_epoch=shop.share_of(_ROWS_AN_EPOCH),
        checkpoint=result.with_suffix(".checkpoint"),
    )
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])


def _transfer_pairs(shop: Workshop) -> list[Example]:
    pairs = json.loads((shop.work / "transfer_pairs.json").read_bytes())
    return [Example(text, {}, target) for text, target in pairs]
