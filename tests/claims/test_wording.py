import pytest
from hypothesis import given
from hypothesis import strategies as st

from tingchao.models.factcheck.wording import LONGEST_SENTENCE, sentences, simplify, statements

CLAIM = "西岭水库大坝决堤"
FRAGMENTS = [
    "网传",
    "是谣言",
    "，",
    "。",
    "？",
    "“",
    "”",
    "\n",
    " ",
    "Mr. ",
    "It is. ",
    "3.5",
    "水库",
    "假的",
    "#",
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=30).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("水位正常。他说：“没有险情！”请放心", ["水位正常。", "他说：“没有险情！”", "请放心"]),
        ("標題\n\n第一句。", ["標題", "第一句。"]),
        ("Dr. J. Voss paid 3.5 euros. It rained.", ["Dr. J. Voss paid 3.5 euros.", "It rained."]),
        ("。。。", []),
    ],
)
def test_sentences(text, expected):
    assert sentences(text) == expected


@given(texts, st.integers(1, 60))
def test_splitting_loses_no_word_and_bounds_each_sentence(text, repeats):
    pieces = sentences(text * repeats)
    assert [*filter(str.isalnum, "".join(pieces))] == [*filter(str.isalnum, text * repeats)]
    assert all(len(piece) <= LONGEST_SENTENCE for piece in pieces)


def test_simplifying_keeps_english_capitals():
    assert simplify("臺灣的ＡＢ Voss，１２") == "台湾的ab Voss,12"


@pytest.mark.parametrize(
    ("frame", "role"),
    [
        ("{}", "spreads"),
        ("紧急扩散！{}！", "spreads"),
        ("听说{}，大家快转[吃惊]", "spreads"),
        ("不是谣言，{}", "spreads"),
        ("{} https://t.cn/A6x", "spreads"),
        ("{}是谣言", "debunks"),
        ("“{}”的消息不实", "debunks"),
        ("網傳{}，純屬造謠", "debunks"),
        ("【辟谣】{}", "debunks"),
        ("别再传了，{}？假的！", "debunks"),
        ("有人说{}，其实并没有", "debunks"),
        ("网传{}。经核实，该消息不实。", "debunks"),
        ("{}？真的假的", "asks"),
        ("求证：{}", "asks"),
        ("{}是谣言吗？", "asks"),
    ],
)
def test_the_claim_is_read_out_of_its_frame(frame, role):
    assert (CLAIM, role) in [(found.claim, found.role) for found in statements(frame.format(CLAIM))]


def test_an_english_debunk():
    (found,) = statements("Posts online claim that the dam has burst, but this is false.")
    assert found == ("the dam has burst", "debunks", True)


@given(texts)
def test_an_objection_anywhere_means_that_nothing_is_spread(text):
    assert {found.role for found in statements(f"已经辟谣了。{text}")} <= {"debunks"}
