"""Invented posts, and what many tests need to wait for processes."""

import socket
import time
from datetime import datetime

from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.clock import BEIJING
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.tasks import BUILT_IN

NOON = datetime(2026, 3, 14, 12, tzinfo=BEIJING)


def make_post(id="1", text="今天的夜市真热闹", created_at=NOON, **fields):
    return Post(id=str(id), text=text, created_at=created_at, **fields)


def make_prediction(task, label):
    """`task` is a description, or the name of a built-in one."""
    names = BUILT_IN.get(task, task).label_names
    rest = round(0.1 / (len(names) - 1), 4)
    return Prediction(label, {name: 0.9 if name == label else rest for name in names})


def make_analysis(
    bullying="none",
    ethics="none",
    category=None,
    stance=None,
    model="fake",
    *,
    labels=None,
    taught=(),
    **more,
):
    """`stance` maps targets to labels, and `taught` names those that were taught. `labels` maps descriptions
    of tasks to labels. `emotion` and `danger` may be given too."""
    given = {"bullying": bullying, "ethics": ethics, "category": category, **more, **(labels or {})}
    return Analysis(
        model,
        {
            BUILT_IN.get(task, task).name: make_prediction(task, label)
            for task, label in given.items()
            if label
        },
        tuple(
            Stance(target, label, make_prediction("stance", label).scores, target in taught)
            for target, label in sorted((stance or {}).items())
        ),
    )


def make_record(id="1", *, scored_at=1.0, **fields):
    """Takes what `make_post` and `make_analysis` take. With `bullying=None`, a post that was not scored."""
    results = {name: fields.pop(name) for name in (*BUILT_IN, "model", "labels", "taught") if name in fields}
    if results.get("bullying", "none") is None:
        return Record(make_post(id, **fields))
    return Record(make_post(id, **fields), make_analysis(**results), scored_at)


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
            return next(
                (label for label in BUILT_IN[task].label_names if label in passage.text.split()), default
            )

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
