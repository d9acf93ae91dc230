import json
from pathlib import Path

import pytest

from tingchao.models import load_analyzer

ROOT = Path(__file__).parents[2]
WRITTEN = ROOT / "models/recipe/written"


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="session")
def analyzer():
    return load_analyzer(backend="onnx")


@pytest.fixture(scope="session")
def posts():
    """The demo's invented posts, on which no model was trained."""
    return [row["text"] for row in rows_of(ROOT / "ops/tingchao/demo/posts.jsonl")]


@pytest.fixture(scope="session")
def written():
    return {task: rows_of(WRITTEN / f"{task}.jsonl") for task in ("bullying", "ethics", "stance")}


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, written):
    """Makes a folder like a hub's, with an untrained encoder of the given family."""
    import torch
    import transformers

    characters = {c for rows in written.values() for row in rows for c in row["text"]} | set(
        "句含义于主题态度立"
    )
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(characters)]

    def make(family, **settings):
        folder = tmp_path_factory.mktemp(family)
        transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokens),
            hidden_size=32,
            intermediate_size=64,
            num_attention_heads=2,
            num_hidden_layers=2,
            pad_token_id=0,
            **settings,
        )
        torch.manual_seed(0)
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
        return str(folder)

    return make
