"""How a network in training stands on the `dev` files, for the log. It has no thresholds yet."""

import logging
from collections.abc import Sequence

from recipe.workshop import Workshop
from tingchao.models.network import Network
from tingchao.models.training.fitting import predict
from tingchao.models.training.metrics import f1_scores

logger = logging.getLogger(__name__)

_DEV_SETS = {
    "bullying": ("threads", "bullying_comments", "bullying_gendered"),
    "danger": ("danger",),
    "emotion": ("threads", "smp_emotion"),
    "ethics": ("ethics_headlines",),
    "category": ("news_long", "news_titles"),
    "stance": ("threads", "cstance"),
}


def log_dev_scores(shop: Workshop, networks: Sequence[Network]) -> None:
    for task in networks[0].design.heads:
        for dataset in _DEV_SETS[task]:
            rows = shop.corpus.examples(f"{dataset}/dev", task)
            rows = rows[: shop.share_of(len(rows))]
            truth, logits = [row.label(task) for row in rows], predict(networks, rows, [task])[task]
            scores = f1_scores(truth, logits.argmax(1), logits.shape[1])
            accuracy = (logits.argmax(1) == truth).mean()
            logger.info(
                "%s on %s: accuracy %.3f, F1 %.3f %s", task, dataset, accuracy, scores.mean(), scores.round(2)
            )
