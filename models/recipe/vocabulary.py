"""The students' starting point: the lower layers of MiniLM, under a vocabulary that is made for comments."""

import json
import random
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

from recipe.workshop import Workshop, write_whole
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.training.pretrained import from_pretrained

_PIECES = 22_000
_TEXTS = 150_000
_SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")  # in MiniLM's order
_START, _SEPARATOR, _UNKNOWN = 0, 2, 3
_EMOTICON = r"\[[^\[\]\s]{1,6}\]"


def vocabulary(shop: Workshop, result: Path) -> None:
    """Slang and emoticons become single tokens, so a comment has fewer, which pays for more layers."""
    characters = Counter(character for text in shop.real_texts for character in text)
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(rf"{_EMOTICON}|[\p{{P}}\s]+"), "isolated")
    trainer = trainers.UnigramTrainer(
        vocab_size=_PIECES,
        special_tokens=list(_SPECIAL),
        unk_token="<unk>",
        initial_alphabet=[character for character, count in characters.items() if count > 1],
        max_piece_length=8,
        show_progress=False,
    )
    tokenizer.train_from_iterator(random.Random(0).sample(shop.real_texts, shop.share_of(_TEXTS)), trainer)
    pieces = json.loads(tokenizer.to_str())["model"]["vocab"]
    kept = [(piece, score) for piece, score in pieces if len(piece) > 1 or characters[piece] > 1]
    served = Tokenizer(models.Unigram(kept, _UNKNOWN))
    served.normalizer = normalizers.Replace(Regex(r"\s+"), " ")
    write_whole(served.to_str(), result)


def small_encoder(shop: Workshop, heads: Mapping[str, HeadKind]) -> Network:
    """A piece starts from MiniLM's vector for it, or from the mean of those that MiniLM spells it with."""
    whole = from_pretrained(shop.minilm, heads, shop.layers)
    tokenizer = (shop.work / "vocabulary.json").read_text(encoding="utf-8")
    theirs, weights = Tokenizer.from_str(whole.tokenizer), whole.state_dict()
    spellings = [
        [token.id for token in theirs.model.tokenize(p.replace(" ", "▁"))] for p in pieces_of(tokenizer)
    ]
    words = torch.stack([weights["encoder.words.weight"][spelling].mean(0) for spelling in spellings])
    # A closing token would be a twentieth of a comment's tokens, and say nothing.
    template = ((_START,), "target", (_SEPARATOR,), "text") if "stance" in heads else ((_START,), "text")
    shape = whole.design.shape.model_copy(update={"vocabulary": len(words), "mask_token": 0})
    network = Network(whole.design.model_copy(update={"shape": shape, "template": template}), tokenizer)
    network.load_state_dict(weights | {"encoder.words.weight": words})
    return network


def pieces_of(tokenizer: str) -> list[str]:
    return [piece for piece, _ in json.loads(tokenizer)["model"]["vocab"]]
