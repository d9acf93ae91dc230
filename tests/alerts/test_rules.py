import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.factories import make_post
from tingchao.alerts import statistics
from tingchao.alerts.settings import AlertSettings
from tingchao.alerts.timeline import Counts
from tingchao.core.errors import explain
from tingchao.core.rules import DEFAULT_RULES, Rule
from tingchao.core.waves import find_waves


def test_an_entry_named_like_a_default_rule_states_only_what_it_changes():
    settings = AlertSettings(
        rules=[{"name": "gender-bullying-spike", "sigmas": 4}, {"name": "source-silent"}]
    )

    assert settings.rules == [
        DEFAULT_RULES["gender-bullying-spike"].but(sigmas=4),
        DEFAULT_RULES["source-silent"],
    ]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"rules": [{"name": "r", "sigma": 3}]}, "sigma: Extra inputs"),
        ({"rules": [{"name": "r", "sigmas": float("nan")}]}, "finite"),
        ({"rules": [{"name": "r", "window_minutes": 0}]}, "window_minutes"),
        ({"rules": [{"name": "r", "group_by": "source"}]}, "groups by topic or conversation or all"),
        ({"rules": [{"name": "r", "label": "against"}]}, "stance-shift"),
        ({"rules": [{"name": "r", "kind": "stance-shift", "min_score": 0.5}]}, "does not go with a stance"),
        ({"rules": [{"name": "r", "label": "rude"}]}, "NAME=VALUE"),
        ({"rules": [{"name": "r", "label": "emotion=rude"}]}, "'rude' is not one of angry"),
        ({"rules": [{"name": "r", "label": "emotion=sad,danger=any"}]}, "labels of one task"),
        ({"rules": [{"name": "r", "where": {"since": "2026-01-01"}}]}, "no run and no times"),
        ({"rules": [{"name": "r"}, {"name": "r"}]}, "two rules are named 'r'"),
        ({"rules": [{"name": "r", "channels": ["typo"]}]}, "'typo', which is not a channel"),
        ({"channels": {"c": {"kind": "slack", "url": "hooks/TOKEN"}}}, "the url must be like https://"),
        ({"channels": {"c": {"kind": "slack", "url": "http://h:TOKEN"}}}, "the url must be like https://"),
        ({"channels": {"c": {"kind": "email", "url": "smtp://TOKEN@h"}}}, "needs `sender` and `to`"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is(settings, complaint):
    with pytest.raises(ValidationError) as caught:
        AlertSettings(**settings)
    assert complaint in explain(caught.value)
    assert "TOKEN" not in explain(caught.value)


@given(st.integers(1, 10_000), st.floats(0, 1), st.floats(0, 1))
def test_one_more_flagged_post_is_never_less_surprising(posts, share, tolerated):
    flagged = min(int(posts * share), posts - 1)

    less, more = (statistics.share_sigmas(Counts(posts, n), tolerated) for n in (flagged, flagged + 1))
    assert more >= less - 1e-6


@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 9999)), max_size=24), st.floats(1, 100))
def test_what_is_tolerated_lies_between_the_usual_and_everything(hours, ratio):
    usual = statistics.usual_share((Counts(*hour) for hour in hours), 0.04)

    assert 0 < usual <= statistics.tolerated_share(usual, Rule(name="r", ratio=ratio)) + 1e-9 < 1


COPIES = [
    "这家店的老板根本不讲道理大家别去",
    "這家店的老闆根本不講道理，大家別去！！",
    "#夜市# 这家店的老板根本不讲道理大家别去[怒] 37",
    "这家店的老板根本不讲道理大家都别去啊",
    "这家店的老板根本不讲道理大家别去//@用户:原话",
]
OTHERS = ["今天的晚霞很好看", "这家店的烤串味道还不错", "哈哈哈哈", "哈哈哈哈", "哈哈哈哈", "转发微博"]


@given(st.permutations(COPIES + OTHERS))
def test_near_copies_from_many_voices_are_one_wave_in_any_order(texts):
    (wave,) = find_waves(make_post(n, text, voice=str(n)) for n, text in enumerate(texts))

    assert {post.text for post in wave.posts} == set(COPIES)
    assert wave.voices == len(COPIES)


def test_one_voice_repeating_itself_is_no_wave():
    assert find_waves(make_post(n, COPIES[0], voice="one") for n in range(50)) == []
