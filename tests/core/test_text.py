import pytest
from hypothesis import given
from hypothesis import strategies as st

from tingchao.core.spreadsheet import guard_text, join_topics, split_topics, unguard_text
from tingchao.core.text import fold, own_words


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("别拿性别说事//@用户:难听的话", "别拿性别说事"),
        ("回复@用户:说得对 // @用户:原话", "说得对"),
        ("同意／／＠用户：原话", "同意"),
        ("//@用户:原话", ""),
        ("轉發微博。", ""),
        ("见 https://example.org/a", "见 https://example.org/a"),
    ],
)
def test_own_words_leave_out_what_is_quoted(text, own):
    assert own_words(text) == own


@given(st.text("好不@用户:/ ", max_size=20), st.text(max_size=20))
def test_what_follows_the_chain_never_matters(words, quoted):
    assert own_words(f"{words}//@用户:{quoted}") == own_words(f"{words}//@用户:")


def test_script_width_and_case_fold_away():
    assert fold("單車漲\u200b價，ＡＰＰ１") == fold("单车涨价,app1") == "单车涨价,app1"


@given(st.text("'=+-@＝ \t好1", max_size=6))
def test_a_guarded_cell_is_no_formula_and_reads_back(text):
    cell = guard_text(text)
    assert not cell.startswith(tuple("=+-@＝\t"))
    assert unguard_text(cell) == text


@given(st.lists(st.text('甲;", \n', min_size=1, max_size=4), max_size=4))
def test_topics_share_a_cell_whatever_they_hold(topics):
    assert split_topics(join_topics(topics)) == topics
