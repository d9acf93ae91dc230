"""The model that reads every post: bullying, ethics and category from one pass of a small encoder."""

import logging
import random
from dataclasses import replace
from pathlib import Path

from recipe.corpus import Corpus
from recipe.disguises import Disguises
from recipe.heads import PLAIN, dev_scores
from recipe.stages import Milestones
from recipe.teachers import taught
from recipe.vocabulary import POST_LAYERS, small_encoder
from tingchao.core.analysis import LABELS, Task
from tingchao.models.network import Network
from tingchao.models.training.examples import Example, in_windows
from tingchao.models.training.fitting import Schedule, fit, save_whole

logger = logging.getLogger(__name__)

# The shares of a task's labels add up to the weight that the row has for it.
NO_SUBJECT: dict[Task, tuple[float, ...]] = {
    "category": (0.3 / len(LABELS["category"]),) * len(LABELS["category"])
}
_NOT_ABUSE: dict[Task, tuple[float, ...]] = {"bullying": (0, 0, 0.3)}
_NO_ACT: dict[Task, tuple[float, ...]] = {"ethics": (0, 0, 0, 0.1)}


def post_network() -> Network:
    return small_encoder(PLAIN, POST_LAYERS)


def post_model(corpus: Corpus, work: Path, result: Path) -> None:
    network = post_network()

    def score() -> float:
        scores = dev_scores(corpus, network)
        logger.info("Macro-F1 on dev: %s", scores)
        return sum(scores.values()) / len(scores)

    fit(
        network,
        lambda epoch: _rows(corpus, work, random.Random(epoch)),
        Schedule(epochs=3, learning_rate=3e-4, head_learning_rate=2e-3, dropout=0, batch_tokens=1536),
        score=score,
        checkpoint=result.with_suffix(".checkpoint"),
        on_progress=Milestones(),
    )
    save_whole(network.state_dict(), result)


def disguised(corpus: Corpus, comments: list[Example], dice: random.Random) -> list[Example]:
    """As many harmless comments as abusive ones, so that an odd spelling is no sign of abuse in itself."""
    disguises = Disguises.of(corpus)
    abusive = [row for row in comments if row.truth["bullying"][-1] == 0]
    harmless = dice.sample([row for row in comments if row.truth["bullying"][-1] == 1], len(abusive))
    return [replace(row, text=disguises.any(row.text, dice)) for row in abusive + harmless]


def _rows(corpus: Corpus, work: Path, dice: random.Random) -> list[Example]:
    """One epoch. Most rows are plainly harmless and teach little, so each epoch takes only some of those."""
    comments = corpus.comments()
    chatter = [row for row in comments if row.truth["bullying"][-1] == 0 or dice.random() < 0.6]
    chatter += corpus.written("bullying") + dice.sample(disguised(corpus, comments, dice), 4000)
    soft = [
        row
        for row in taught(work)
        if min(shares[-1] for shares in row.truth.values()) < 0.9 or dice.random() < 0.35
    ]
    news = dice.sample(corpus.train("news_titles", "category"), 10_000)
    news += dice.sample(in_windows(corpus.train("news_long", "category")), 2500)
    stories = [
        _also(row, _NOT_ABUSE | ({} if row.truth["ethics"][-1] else NO_SUBJECT))
        for row in corpus.headlines() + corpus.written("ethics")
    ]
    return [
        *(_also(row, NO_SUBJECT | _NO_ACT) for row in chatter),
        *(_also(row, _NOT_ABUSE | _NO_ACT) for row in news),
        *stories,
        *soft,
    ]


def _also(row: Example, truth: dict[Task, tuple[float, ...]]) -> Example:
    return replace(row, truth=truth | row.truth)
