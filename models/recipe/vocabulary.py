"""The student's starting point: the lower layers of MiniLM, with the vocabulary that Chinese posts use."""

import json
import re
from collections.abc import Mapping

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from tingchao.core.analysis import Task
from tingchao.core.text import fold
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.training.pretrained import from_pretrained

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
POST_LAYERS = 4
STANCE_LAYERS = 6
START, SEPARATOR, UNKNOWN = 0, 2, 3

_CHINESE = re.compile("[\u3400-\u9fff]")
_LONE_SYMBOL = re.compile("[ -~▁\u2010-\u2027\u2600-\u27bf\u3001-\u3011\U0001f300-\U0001f9ff]")
_LATIN_OR_NUMBER = re.compile("▁?[!-~]+")
_LATIN_PIECES = 1200


def small_encoder(heads: Mapping[Task, HeadKind], layers: int) -> Network:
    """Word vectors stay frozen, so that the post model and the stance model store one table between them."""
    whole = from_pretrained(MINILM, heads, layers)
    pieces = [tuple(piece) for piece in json.loads(whole.tokenizer)["model"]["vocab"]]
    kept = _useful([piece for piece, _ in pieces])
    tokenizer = Tokenizer(models.Unigram([pieces[number] for number in kept], UNKNOWN))
    tokenizer.normalizer = normalizers.Replace(Regex(r"\s+"), " ")
    # A leading space and a closing token would be a tenth of a comment's tokens, and say nothing.
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    template = ((START,), "target", (SEPARATOR,), "text") if "stance" in heads else ((START,), "text")
    shape = whole.design.shape.model_copy(update={"vocabulary": len(kept), "mask_token": 0})
    network = Network(
        whole.design.model_copy(update={"shape": shape, "template": template}), tokenizer.to_str()
    )
    weights = whole.state_dict()
    network.load_state_dict({**weights, "encoder.words.weight": weights["encoder.words.weight"][kept]})
    network.encoder.words.requires_grad_(False)
    return network


def _useful(pieces: list[str]) -> list[int]:
    """Pieces come commonest first. One that folding would change can never be met."""
    plain = [
        (number, piece) for number, piece in enumerate(pieces) if number > UNKNOWN and fold(piece) == piece
    ]
    chinese = [n for n, piece in plain if _CHINESE.search(piece) and not piece.startswith("▁")]
    symbols = [n for n, piece in plain if _LONE_SYMBOL.fullmatch(piece)]
    latin = [n for n, piece in plain if _LATIN_OR_NUMBER.fullmatch(piece)][:_LATIN_PIECES]
    return sorted({*range(UNKNOWN + 1), *chinese, *symbols, *latin})
