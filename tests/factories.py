"""Invented posts, and what many tests need to wait for processes."""

import socket
import time
from datetime import datetime

from tingchao.core.analysis import LABELS, Analysis, Prediction, Stance
from tingchao.core.clock import BEIJING
from tingchao.core.post import Post
from tingchao.core.record import Record

NOON = datetime(2026, 3, 14, 12, tzinfo=BEIJING)


def make_post(id="1", text="今天的夜市真热闹", created_at=NOON, **fields):
    return Post(id=str(id), text=text, created_at=created_at, **fields)


def make_prediction(task, label):
    rest = round(0.1 / (len(LABELS[task]) - 1), 4)
    return Prediction(label, {name: 0.9 if name == label else rest for name in LABELS[task]})


def make_analysis(bullying="none", ethics="none", category=None, stance=None, model="fake"):
    """`stance` maps targets to labels."""
    return Analysis(
        model=model,
        bullying=make_prediction("bullying", bullying),
        ethics=make_prediction("ethics", ethics),
        category=make_prediction("category", category) if category else None,
        stance=tuple(
            Stance(target, label, make_prediction("stance", label).scores)
            for target, label in sorted((stance or {}).items())
        ),
    )


def make_record(
    id="1", *, bullying="none", ethics="none", category=None, stance=None, model="fake", scored_at=1.0, **post
):
    """With `bullying=None`, a post that was not scored."""
    if bullying is None:
        return Record(make_post(id, **post))
    return Record(make_post(id, **post), make_analysis(bullying, ethics, category, stance, model), scored_at)


class FakeAnalyzer:
    """Gives each text the labels that it names, such as "gender" or "favor". Fails on "crash"."""

    def __init__(self, version="fake"):
        self.version = version
        self.seen = []

    def analyze(self, passages):
        if any("crash" in passage.text for passage in passages):
            raise RuntimeError("inference crashed")
        self.seen.extend(passages)
        return [self._analysis(passage) for passage in passages]

    def _analysis(self, passage):
        def named(task, default="none"):
            return next((label for label in LABELS[task] if label in passage.text.split()), default)

        stance = dict.fromkeys(passage.targets, named("stance"))
        return make_analysis(
            named("bullying"), named("ethics"), named("category", None), stance, self.version
        )


def eventually(check, timeout=90, ignoring=()):
    """The first true value that `check` returns. Exceptions in `ignoring` count as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := check():
                return result
        except ignoring as error:
            result = error
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
