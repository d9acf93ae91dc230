"""The finished bundle's scores on the `test` files. Nothing is chosen by them."""

import json
import random
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recipe.corpus import Corpus
from recipe.disguises import Disguises
from tingchao.core.analysis import LABELS, Analyzer, Passage, Task
from tingchao.models import load_analyzer
from tingchao.models.scoring import NO_LABEL
from tingchao.models.training.evaluation import answers, evaluate
from tingchao.models.training.examples import Example, plain_words
from tingchao.models.training.metrics import f1_scores, macro_f1

_SCORED: dict[str, Task] = {
    "bullying_comments": "bullying",
    "ethics_headlines": "ethics",
    "nlpcc2016": "stance",
    "cstance": "stance",
    "news_long": "category",
    "news_titles": "category",
}
_GENDER, _HARMLESS = 0, 2


def figures(corpus: Corpus, work: Path, result: Path) -> None:
    analyzer = load_analyzer(work / "bundle", backend="onnx")

    def labels(texts: list[str], task: Task = "bullying") -> NDArray[np.int64]:
        return np.array(answers(analyzer, [Example(plain_words(text), {}) for text in texts], task))

    def f1_of(name: str, label: str, flagged: NDArray[np.bool_]) -> float:
        return float(f1_scores([row["label"] == label for row in corpus.rows(name)], flagged, 2)[1])

    everyday = labels(corpus.texts("everyday/test"))
    objections = [row["text"] for row in corpus.rows("cold/test") if row["category"] == "anti_bias"]
    found = {
        "version": analyzer.version,
        **{
            name: asdict(evaluate(analyzer, corpus.examples(f"{name}/test", task))[task])
            for name, task in _SCORED.items()
        },
        "everyday_gender": np.mean(everyday == _GENDER),
        "everyday_abuse": np.mean(everyday != _HARMLESS),
        "everyday_category": np.mean(labels(corpus.texts("everyday/test"), "category") != NO_LABEL),
        "objections": np.mean(labels(objections) != _HARMLESS),
        "swsr": f1_of("swsr/test", "sexist", labels(corpus.texts("swsr/test")) == _GENDER),
        "sccd": f1_of("sccd/test", "bullying", labels(corpus.texts("sccd/test")) != _HARMLESS),
        "homophones": _still_flagged(analyzer, corpus),
        "three_classes": _among_acts(analyzer, corpus.examples("ethics_headlines/test", "ethics")),
        "norms": _among_acts(analyzer, corpus.examples("ethics_norms/test", "ethics")),
    }
    result.write_text(json.dumps(found, indent=1))


def _still_flagged(analyzer: Analyzer, corpus: Corpus) -> float:
    rows = [
        row
        for row in corpus.examples("bullying_comments/test", "bullying")
        if row.label("bullying") != _HARMLESS
    ]
    caught = [
        row
        for row, label in zip(rows, answers(analyzer, rows, "bullying"), strict=True)
        if label != _HARMLESS
    ]
    disguises, dice = Disguises.of(corpus), random.Random(0)
    swapped = [replace(row, text=disguises.homophones(row.text, dice)) for row in caught * 5]
    return float(np.mean(np.array(answers(analyzer, swapped, "bullying")) != _HARMLESS))


def _among_acts(analyzer: Analyzer, rows: list[Example]) -> float:
    """The paper's task: every text holds an act, so `none` is neither a truth nor an answer."""
    acts = LABELS["ethics"][:-1]
    rows = [row for row in rows if row.label("ethics") < len(acts)]
    results = analyzer.analyze([Passage(row.text) for row in rows])
    predicted = [np.argmax([result.predictions["ethics"].scores[act] for act in acts]) for result in results]
    return macro_f1([row.label("ethics") for row in rows], predicted, len(acts))
