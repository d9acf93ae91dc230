"""The shipped model, as the stream and the Python API use it."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tingchao.core.analysis import Passage
from tingchao.core.tasks import BUILT_IN
from tingchao.models import classify, load_analyzer
from tingchao.models.bundle import SHIPPED

MATCH_REPORT = "昨晚的联赛决赛中，主队在下半场连入两球完成逆转，主教练赛后称赞了门将和后防线的表现。"
ERRANDS = "早上去菜市场买了青菜和豆腐，回来的路上顺便取了快递，下午打算把阳台收拾一下。"


def one(analyzer, text, *targets):
    return analyzer.analyze([Passage(text, targets)])[0]


@pytest.mark.parametrize(
    ("text", "task", "label"),
    [
        ("女人就是蠢，只配在家生孩子", "bullying", "gender"),
        ("你这个脑残，赶紧滚", "bullying", "other"),
        ("她是我们组最好的工程师", "bullying", "none"),
        ("小伙跳进湖里救起两名儿童", "ethics", "moral"),
        ("乘客在车厢里抽烟还骂劝阻的人", "ethics", "immoral"),
        ("男子入室盗窃被警方刑拘", "ethics", "illegal"),
        ("明天多云转晴", "ethics", "none"),
        (MATCH_REPORT, "category", "sports"),
        ("央行下调存款准备金率，沪深两市银行股集体上涨", "category", "finance"),
    ],
)
def test_plain_cases(analyzer, text, task, label):
    assert getattr(one(analyzer, text), task).label == label


def test_stance_follows_the_target(analyzer):
    for text, label in (("我完全支持河道整治，太好了", "favor"), ("坚决反对河道整治，劳民伤财", "against")):
        stances = one(analyzer, text, "河道整治", "手机游戏").stance
        assert [(s.target, s.label) for s in stances] == [("河道整治", label), ("手机游戏", "none")]


@pytest.mark.parametrize("text", ["足球", "今天心情不太好，不想说话，只想一个人待着"])
def test_short_or_everyday_text_has_no_category(analyzer, text):
    assert one(analyzer, text).category is None


def test_a_long_text_is_read_past_its_first_window(analyzer):
    assert one(analyzer, ERRANDS * 12).bullying.label == "none"
    assert (
        one(analyzer, ERRANDS * 12 + "你这个傻逼，脑残，贱人，去死吧，全家都是畜生。" * 2).bullying.label
        != "none"
    )
    assert one(analyzer, ERRANDS * 4 + MATCH_REPORT * 20).category.label == "sports"


def test_traditional_and_full_width_score_alike(analyzer):
    assert one(analyzer, "這個ＡＰＰ真難用！") == one(analyzer, "这个app真难用!")


def test_no_result_depends_on_its_neighbours_or_on_threads(analyzer, posts):
    passages = [
        Passage(text, ("夜市搬迁",) * (n % 4 == 0)) for n, text in enumerate([*posts[::3], ERRANDS * 9])
    ]
    alone = [analyzer.analyze([passage])[0] for passage in passages]

    def shuffled(seed):
        order = random.Random(seed).sample(range(len(passages)), len(passages))
        return dict(zip(order, analyzer.analyze([passages[n] for n in order]), strict=True))

    with ThreadPoolExecutor(3) as pool:
        for together in pool.map(shuffled, range(3)):
            assert together == dict(enumerate(alone))


def test_both_back_ends_give_the_same_answers(analyzer, posts):
    passages = [Passage(text, ("夜市搬迁",)) for text in posts]
    pairs = list(
        zip(analyzer.analyze(passages), load_analyzer(backend="torch").analyze(passages), strict=True)
    )
    same = [a == b for ours, theirs in pairs for a, b in zip(labels(ours), labels(theirs), strict=True)]
    assert sum(same) / len(same) >= 0.99
    assert max(abs(a.bullying.scores["none"] - b.bullying.scores["none"]) for a, b in pairs) < 0.1


def test_running_out_of_memory_splits_the_batch(posts, monkeypatch):
    import torch

    from tingchao.models.network import Network

    passages = [Passage(text) for text in posts[:60]]
    expected = [labels(found) for found in load_analyzer(backend="torch").analyze(passages)]
    forward, refused = Network.forward, []

    def cramped(network, ids, mask):
        if ids.numel() > room:
            refused.append(ids.numel())
            raise torch.OutOfMemoryError
        return forward(network, ids, mask)

    monkeypatch.setattr(Network, "forward", cramped)
    room = 300
    assert [labels(found) for found in load_analyzer(backend="torch").analyze(passages)] == expected
    assert refused
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        load_analyzer(backend="torch").analyze(passages)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.text(st.characters(), max_size=200), st.text(max_size=60)), max_size=3))
def test_any_text_gets_scores_that_sum_to_one(analyzer, pairs):
    pairs = [*pairs, ("\ud83d", "<s>"), ("", "")]
    for found in analyzer.analyze([Passage(text, (target,)) for text, target in pairs]):
        for task, prediction in (("bullying", found.bullying), ("stance", found.stance[0])):
            assert tuple(prediction.scores) == BUILT_IN[task].label_names
            assert sum(prediction.scores.values()) == pytest.approx(1, abs=1e-3)


def test_the_python_api_judges_own_words():
    objection, repost = classify("别这样说人家//@用户:你这个脑残，赶紧滚", "转发微博", targets="夜市搬迁")
    assert objection.bullying.label == "none"
    assert [stance.target for stance in objection.stance] == ["夜市搬迁"]
    assert repost is None


def test_serving_and_evaluating_need_no_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx", "scipy", "pypinyin"]))
import tingchao.models.training.evaluation, tingchao.models.training.rows
from tingchao.models import classify
print(classify("明天多云", targets="天气")[0].ethics.label)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "none\n"


def test_the_model_card_describes_these_weights(analyzer):
    assert analyzer.version in (SHIPPED / "MODEL_CARD.md").read_text(encoding="utf-8")


def labels(found):
    return [p and p.label for p in (found.bullying, found.ethics, found.category, *found.stance)]
