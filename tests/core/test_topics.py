import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import make_post
from tingchao.core.topics import Topic, Watchlist

latin = st.text(string.ascii_letters, min_size=1, max_size=6)
chinese = st.text("夜市搬迁老街摊位", min_size=1, max_size=4)
breaks = st.text(" ，。!#-_画图", max_size=3)
words = st.lists(latin | chinese, min_size=1, max_size=3)


def matches(keyword, text, exclude=()):
    watchlist = Watchlist([Topic(name="t", keywords=[keyword], exclude=exclude)])
    return watchlist.topics_of(make_post(text=text)) == ("t",)


@pytest.mark.parametrize(
    ("keyword", "text", "expected"),
    [
        ("AI", "still waiting", False),
        ("AI", "用AI画图", True),
        ("AI", "waiting for ＡＩ", True),
        ("iPhone", "iPhone15发布", True),
        ("5G", "只剩15G流量", False),
        ("315", "卖3150元", False),
        ("caf", "café", False),
        ("C++", "学C++11", True),
        ("a.c", "abc", False),
        ("夜市 搬迁", "搬遷以后的夜市", True),
        ("夜市\u3000搬迁", "夜市真热闹", False),
        ("\u200b", "夜市", False),
    ],
)
def test_keywords(keyword, text, expected):
    assert matches(keyword, text) == expected


@given(latin, breaks, breaks)
def test_a_word_matches_where_no_letter_touches_it(word, before, after):
    assert matches(word, before + word.swapcase() + after)


@given(latin, latin)
def test_a_word_does_not_match_inside_a_longer_one(word, more):
    assert not matches(word, f"用{word}{more}画图")
    assert not matches(word, f"用{more}{word}画图")


@given(words, st.lists(latin | chinese | breaks, max_size=5), st.data())
def test_words_with_a_space_between_must_all_occur_in_any_order(wanted, others, data):
    present = data.draw(st.lists(st.sampled_from(wanted)))
    text = "，".join(data.draw(st.permutations(present + others)))
    assert matches(" ".join(wanted), text) == all(matches(word, text) for word in wanted)
    assert matches(" ".join(wanted), "，".join(reversed(wanted)))


@given(words, st.lists(latin | chinese, max_size=5))
def test_an_exclusion_reads_as_a_keyword_does(excluded, others):
    text, phrase = "，".join(["话题", *others]), " ".join(excluded)
    assert matches("话题", text, [phrase]) != matches(phrase, text)


@given(st.text(string.punctuation + "a1夜", min_size=1, max_size=8))
def test_no_character_has_a_special_meaning(keyword):
    assert matches(keyword, f"话题{keyword}话题")
    assert not matches(keyword, "话题")
