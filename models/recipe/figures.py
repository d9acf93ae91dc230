"""The finished bundle's scores on the `test` files. Nothing is chosen by them."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recipe.corpus import HERE, read_rows, text_hash
from recipe.disguises import Disguises
from recipe.workshop import Workshop, write_whole
from tingchao.core.analysis import Analyzer, Passage
from tingchao.core.tasks import ETHICS
from tingchao.models import load_analyzer
from tingchao.models.scoring import NO_LABEL
from tingchao.models.training.evaluation import answers, evaluate
from tingchao.models.training.examples import Example, plain_words
from tingchao.models.training.metrics import f1_scores, macro_f1

_SCORED = {
    "bullying": ("threads", "bullying_comments"),
    "danger": ("danger",),
    "emotion": ("threads", "smp_emotion"),
    "ethics": ("ethics_headlines",),
    "category": ("news_long", "news_titles"),
    "stance": ("threads", "nlpcc2016", "cstance"),
}
_GENDER, _HARMLESS, _NO_ACT = 0, 2, 3


def figures(shop: Workshop, result: Path) -> None:
    corpus, analyzer = shop.corpus, load_analyzer(shop.work / "bundle", backend="onnx")

    def labels(texts: Sequence[str], task: str = "bullying") -> NDArray[np.int64]:
        return np.array(answers(analyzer, [Example(plain_words(text), {}) for text in texts], task))

    def f1_of(name: str, label: str, flagged: NDArray[np.bool_]) -> float:
        return float(f1_scores([row["label"] == label for row in corpus.rows(name)], flagged, 2)[1])

    everyday, threads = corpus.texts("everyday/test"), corpus.texts("threads/test")
    objections = [row["text"] for row in corpus.rows("cold/test") if row["category"] == "anti_bias"]
    found = {
        "version": analyzer.version,
        **{
            task: {
                name: asdict(evaluate(analyzer, corpus.examples(f"{name}/test", task))[task]) for name in sets
            }
            for task, sets in _SCORED.items()
        },
        "any_abuse": _any_abuse(analyzer, corpus.examples("threads/test", "bullying")),
        "everyday_gender": np.mean(labels(everyday) == _GENDER),
        "everyday_abuse": np.mean(labels(everyday) != _HARMLESS),
        "everyday_danger": np.mean(labels(everyday, "danger") != _HARMLESS),
        "threads_category": np.mean(labels(threads, "category") != NO_LABEL),
        "threads_act": np.mean(labels(threads, "ethics") != _NO_ACT),
        "objections": np.mean(labels(objections) != _HARMLESS),
        "swsr": f1_of("swsr/test", "sexist", labels(corpus.texts("swsr/test")) == _GENDER),
        "sccd": f1_of("sccd/test", "bullying", labels(corpus.texts("sccd/test")) != _HARMLESS),
        "disguised": _still_flagged(shop, labels),
        "three_classes": _among_acts(analyzer, corpus.examples("ethics_headlines/test", "ethics")),
        "norms": _among_acts(analyzer, corpus.examples("ethics_norms/test", "ethics")),
    }
    write_whole(json.dumps(found, indent=1), result)


def _any_abuse(analyzer: Analyzer, rows: list[Example]) -> dict[str, float]:
    abusive = np.array([row.label("bullying") != _HARMLESS for row in rows])
    flagged = np.array(answers(analyzer, rows, "bullying")) != _HARMLESS
    results = analyzer.analyze([Passage(row.text) for row in rows])
    return {
        "f1": f1_scores(abusive, flagged, 2)[1],
        "precision": abusive[flagged].mean(),
        "recall": flagged[abusive].mean(),
        "share": abusive.mean(),
        "mean_score": float(np.mean([1 - found.predictions["bullying"].scores["none"] for found in results])),
    }


def _still_flagged(shop: Workshop, labels: Callable[[Sequence[str]], NDArray[np.int64]]) -> dict[str, float]:
    """Of the abuse that is caught as it stands, the share still caught under each kind of disguise."""
    abuse = [row["text"] for row in shop.corpus.rows("bullying_comments/test") if row["label"] != "none"]
    caught = [text for text, label in zip(abuse, labels(abuse), strict=True) if label != _HARMLESS]
    disguises, dice = Disguises(shop.lessons.comments), random.Random(0)
    disguised = {
        kind.__name__: [kind(plain_words(text), dice) for text in 3 * caught]
        for kind in (disguises.trained, disguises.split, disguises.transposed)
    }
    edits = {row["hash"]: row["edits"] for row in read_rows(HERE / "written/test_disguises.jsonl")}
    disguised["evasive"] = [
        _edited(text, edits[text_hash(text)]) for text in caught if text_hash(text) in edits
    ]
    return {kind: float(np.mean(labels(texts) != _HARMLESS)) for kind, texts in disguised.items()}


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, spelling in sorted(edits, reverse=True):
        text = text[:start] + spelling + text[end:]
    return text


def _among_acts(analyzer: Analyzer, rows: list[Example]) -> float:
    """The paper's task: every text holds an act, so `none` is neither a truth nor an answer."""
    acts = ETHICS.label_names[:_NO_ACT]
    rows = [row for row in rows if row.label("ethics") != _NO_ACT]
    results = analyzer.analyze([Passage(row.text) for row in rows])
    predicted = [np.argmax([result.predictions["ethics"].scores[act] for act in acts]) for result in results]
    return macro_f1([row.label("ethics") for row in rows], predicted, len(acts))
