"""What the detection benchmarks share: the model's flags, cached by its version, and the default rules."""

import argparse
import json
from collections.abc import Iterable, Sequence
from hashlib import blake2s
from pathlib import Path
from typing import Any

import platformdirs

from tingchao.alerts.engine import TICK, advance
from tingchao.alerts.history import History
from tingchao.alerts.survey import tick_before
from tingchao.core.analysis import Passage
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.rules import DEFAULT_RULES, Rule
from tingchao.core.store import Mark
from tingchao.core.text import own_words
from tingchao.models import load_analyzer

SPIKE_RULES = [rule for rule in DEFAULT_RULES.values() if rule.kind == "spike"]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="tune on dev only")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("tingchao") / "flags")
    return parser


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def model_flags(texts: Iterable[str], cache: Path) -> tuple[str, dict[str, str]]:
    """The model's version, and its bullying label for each text that has words of its own."""
    analyzer = load_analyzer(None, backend="auto", threads=None)
    path = cache / f"{blake2s(analyzer.version.encode(), digest_size=8).hexdigest()}.json"
    known: dict[str, str] = json.loads(path.read_text("utf-8")) if path.exists() else {}
    words = {text: own for text in texts if (own := own_words(text))}
    if missing := sorted(set(words.values()) - known.keys()):
        analyses = analyzer.analyze([Passage(text) for text in missing])
        known |= {
            text: one.predictions["bullying"].label for text, one in zip(missing, analyses, strict=True)
        }
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(known), "utf-8")
    return analyzer.version, {text: known[own] for text, own in words.items()}


def make_mark(
    key: str, at: float, label: str | None, topic: str | None, conversation: str | None, voice: str | None
) -> Mark:
    labels = {"bullying": label} if label else {}
    return Mark(key, at, (topic,) if topic else (), conversation, voice, None, labels, {}, ())


def pages_of(marks: Sequence[Mark], rules: Sequence[Rule] = SPIKE_RULES) -> list[Incident]:
    """What `replay` would list for these posts, which are in time order."""
    since, until = tick_before(marks[0].at), tick_before(marks[-1].at) + TICK
    history = History(rules)
    history.learn(since, until, {Filter(): marks})
    return [incident for incident in advance(rules, history, [], since, until) if incident.would_page]
