"""Both models trained straight on the labels, with no teachers: the route that a CPU can finish."""

import random
from dataclasses import replace
from pathlib import Path

from recipe.disguises import Disguises
from recipe.lessons import PLAIN, Lessons, is_flagged
from recipe.progress import log_dev_scores
from recipe.sound_and_shape import sharing_sound_and_shape
from recipe.stance import untrained_stance_model
from recipe.stance_lessons import labelled_pairs
from recipe.variations import with_numbers_respelled
from recipe.vocabulary import small_encoder
from recipe.workshop import Workshop
from tingchao.models.network import Network
from tingchao.models.training.descent import Schedule, save_whole
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import fit

# An epoch here is only a slice of the rows, so that an interruption loses minutes.
_POSTS = Schedule(30, 3e-4, 2e-3, dropout=0, batch_tokens=2048, characters=120)
_STANCE = Schedule(12, 2e-4, 1e-3, dropout=0, batch_tokens=2048, characters=120)
_DISGUISED = 0.15
_LONG_STANCE_POSTS = 3000


def post_model(shop: Workshop, result: Path) -> None:
    disguises = Disguises(shop.lessons.comments)
    rows = [row for number in range(2) for row in _one_pass(shop.lessons, disguises, number)]
    network = small_encoder(shop, PLAIN)
    with sharing_sound_and_shape(network):
        _fit_in_slices(shop, network, rows, _POSTS, result)
    _finish(shop, network, result)


def stance_model(shop: Workshop, result: Path) -> None:
    dice, network = random.Random(0), untrained_stance_model(shop)
    rows = labelled_pairs(shop.corpus, dice, _LONG_STANCE_POSTS)
    _fit_in_slices(shop, network, dice.sample(rows, len(rows)), _STANCE, result)
    _finish(shop, network, result)


def _one_pass(lessons: Lessons, disguises: Disguises, number: int) -> list[Example]:
    """All that is flagged, and only some of the harmless rest, which teaches less for its time."""
    dice = random.Random(number)

    def chance(row: Example) -> float:
        return (0.6 if "emotion" in row.truth else 0.3) * (1 if len(row.text) < 70 else 0.5)

    def respelled(text: str) -> str:
        if dice.random() < _DISGUISED:
            return disguises.trained(text, dice)
        return with_numbers_respelled(text, dice) if number else text

    rows = [
        row
        for row in lessons.comments
        if is_flagged(row, "bullying") or is_flagged(row, "danger") or dice.random() < chance(row)
    ]
    rows += lessons.invented + lessons.headlines + dice.sample(lessons.posts, 2000)
    rows += dice.sample(lessons.titles, 9000) + dice.sample(lessons.articles, 1200)
    dice.shuffle(rows)
    return [replace(row, text=respelled(row.text)) for row in rows]


def _fit_in_slices(
    shop: Workshop, network: Network, rows: list[Example], schedule: Schedule, result: Path
) -> None:
    def slice_of(epoch: int) -> list[Example]:
        part = rows[epoch * len(rows) // schedule.epochs : (epoch + 1) * len(rows) // schedule.epochs]
        return part[: shop.share_of(len(part))]

    fit(network, slice_of, schedule, checkpoint=result.with_suffix(".checkpoint"))


def _finish(shop: Workshop, network: Network, result: Path) -> None:
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])
