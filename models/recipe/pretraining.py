"""BERT learned from Wikipedia. Here it goes on to fill gaps in comments, and so meets slang and emoji."""

import random
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional as F

from recipe.workshop import Workshop, write_whole
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.training.descent import Batch, Schedule, descend, save_whole
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import in_batches
from tingchao.models.training.pretrained import from_pretrained

_SCHEDULE = Schedule(epochs=12, learning_rate=1.2e-4, head_learning_rate=1.2e-4, batch_tokens=16_384)
_ROWS_AN_EPOCH = 120_000
_FEWEST_SIGHTINGS = 5
_GAP_STARTS = 0.12  # half of the gaps are two tokens long, as most words are


def pretrained_bert(shop: Workshop, result: Path) -> None:
    network = _with_missing_characters(from_pretrained(shop.bert, {}), shop.real_texts)
    filler = _GapFiller(network, shop.bert)

    def batches(epoch: int) -> list[Batch]:
        texts = random.Random(epoch).sample(shop.real_texts, shop.share_of(_ROWS_AN_EPOCH))
        found = in_batches(network, [Example(text, {}) for text in texts], schedule.batch_tokens, seed=epoch)
        dice = np.random.default_rng(epoch)
        return [_with_gaps(batch, network.design.shape.mask_token, dice) for batch in found]

    schedule = shop.fitted(_SCHEDULE)
    descend(filler, batches, filler, schedule, checkpoint=result.with_suffix(".checkpoint"))
    write_whole(network.tokenizer, result.with_suffix(".tokenizer.json"))
    save_whole(network.encoder.state_dict(), result)


def comment_bert(shop: Workshop, heads: Mapping[str, HeadKind]) -> Network:
    """The result of `pretrained_bert`, under new heads."""
    weights = torch.load(shop.work / "pretrained_bert.pt", map_location="cpu", weights_only=True)
    tokenizer = (shop.work / "pretrained_bert.tokenizer.json").read_text(encoding="utf-8")
    return _rebuilt(from_pretrained(shop.bert, heads), tokenizer, weights)


class _GapFiller(nn.Module):
    def __init__(self, network: Network, bert: str) -> None:
        super().__init__()
        theirs = transformers.AutoModelForMaskedLM.from_pretrained(bert, dtype=torch.float32).cls.predictions
        self.encoder, self.transform = network.encoder, theirs.transform
        added = network.design.shape.vocabulary - len(theirs.bias)
        self.bias = nn.Parameter(F.pad(theirs.bias.detach(), (0, added), value=theirs.bias.mean().item()))

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        states = self.encoder(batch["ids"], batch["mask"])[-1].flatten(0, 1)[batch["gaps"]]
        logits = F.linear(self.transform(states), self.encoder.words.weight, self.bias)
        return F.cross_entropy(logits, batch["answers"], reduction="sum")


def _with_gaps(batch: Batch, mask_token: int, dice: np.random.Generator) -> Batch:
    """Some gaps keep their token, since the teacher will never see a mask."""
    ids, draws = batch["ids"], dice.random(batch["ids"].shape)
    chosen = ((draws < _GAP_STARTS) | (np.roll(draws, 1, 1) < _GAP_STARTS / 2)) & np.roll(
        batch["mask"], -1, 1
    )
    chosen[:, [0, -1]] = False
    hidden = chosen & (dice.random(ids.shape) < 0.88)
    return batch | {
        "ids": np.where(hidden, mask_token, ids),
        "gaps": np.flatnonzero(chosen),
        "answers": ids[chosen],
    }


def _with_missing_characters(network: Network, texts: list[str]) -> Network:
    vocabulary = Tokenizer.from_str(network.tokenizer).get_vocab()
    counts = Counter(character for text in texts for character in text if not character.isspace())
    missing = [c for c, count in counts.items() if count >= _FEWEST_SIGHTINGS and c not in vocabulary]
    vocabulary |= {character: len(vocabulary) + n for n, character in enumerate(missing)}
    # Its length is a multiple of 64, which a GPU multiplies several times faster.
    added = len(missing) + -len(vocabulary) % 64
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex("[^a-z0-9]"), "isolated")]
    )
    weights = network.encoder.state_dict()
    words = weights["words.weight"]
    torch.manual_seed(0)
    fresh = words.mean(0) + 0.5 * words.std() * torch.randn(added, words.shape[1])
    return _rebuilt(network, tokenizer.to_str(), weights | {"words.weight": torch.cat([words, fresh])})


def _rebuilt(network: Network, tokenizer: str, encoder: Mapping[str, Tensor]) -> Network:
    shape = network.design.shape.model_copy(update={"vocabulary": len(encoder["words.weight"])})
    rebuilt = Network(network.design.model_copy(update={"shape": shape}), tokenizer)
    rebuilt.encoder.load_state_dict(encoder)
    return rebuilt
