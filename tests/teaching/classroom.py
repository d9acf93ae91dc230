"""Invented texts to teach with, and one process's parts for teaching on a store."""

import json
import random
from itertools import count, product
from pathlib import Path

from tests.factories import make_post
from tingchao.app.teaching.analyzer import TaughtAnalyzer
from tingchao.app.teaching.examples import Example
from tingchao.app.teaching.learner import Learner
from tingchao.app.teaching.settings import LanguageModelSettings
from tingchao.app.teaching.teacher import StoreTeacher
from tingchao.core.analysis import Passage
from tingchao.core.teaching import Subject, review_of
from tingchao.models.training.examples import plain_words
from tingchao.stream.step import BatchStep


def _combined(*parts):
    texts = ["，".join(chosen) for chosen in product(*parts)]
    random.Random(0).shuffle(texts)
    return texts


_OPENINGS = ("说真的", "今天", "跟大家说一声", "刚刚", "唉", "话说", "路过", "记录一下", "顺便", "昨晚")
REFUNDS = _combined(
    _OPENINGS,
    ("申请退款半个月了", "退款一直不到账", "商家拒绝退款", "要求退款被拉黑", "退货之后不给退款"),
    ("客服不理人", "已经投诉了", "钱还没回来"),
)
CHAT = _combined(
    _OPENINGS,
    ("公园的花开了", "食堂的面很好吃", "这场球踢得漂亮", "新买的书到了", "小猫睡了一下午", "山顶能看到海"),
    ("周末再去", "心情不错", "拍了好多照片", "推荐给你们", "明天继续"),
)
REFUND = Subject("退款")
MARKET = Subject("stance", "夜市搬迁")

_ROWS = (Path(__file__).parents[2] / "ops/tingchao/demo/posts.jsonl").read_text("utf-8").splitlines()
TOWN = [json.loads(line) for line in _ROWS]
SIDES = [
    Example(plain_words(row["text"]), row["kind"].replace("ordinary", "none"))
    for row in TOWN
    if row["topic"] == MARKET.target and row["kind"] != "rude"
]


def refund_examples(each=20):
    return [
        Example(plain_words(text), label)
        for texts, label in ((REFUNDS, "是"), (CHAT, "否"))
        for text in texts[:each]
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


class Classroom:
    def __init__(self, store, model, /, **language_model):
        self.store, self.model = store, model
        self.learner = Learner(store, lambda: model)
        self.teacher = StoreTeacher(self.learner, LanguageModelSettings(**language_model))
        self.analyzer = TaughtAnalyzer(model, self.learner)
        self._ids = count()

    def post(self, texts, **fields):
        posts = [make_post(next(self._ids), text, **fields) for text in texts]
        BatchStep(self.analyzer, self.store).process(posts)
        self.store.refresh()
        return posts

    def review(self, subject, post, label, **fields):
        return review_of(subject, label, platform=post.platform, id=post.id, run="live", **fields)

    def answer(self, subject, post, label, **fields):
        self.teacher.answer(self.review(subject, post, label, **fields))
        return self.teacher.lesson(subject)

    def labels(self, task, texts):
        return [found.label_of(task) for found in self.analyzer.analyze([Passage(text) for text in texts])]

    def stance(self, text, target=MARKET.target):
        return self.analyzer.analyze([Passage(text, (target,))])[0].stance[0]
