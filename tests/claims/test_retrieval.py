"""Everything before the networks: the index, the gate, quoted rumours and the graph's shape."""

import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from tingchao.core.claims import Evidence
from tingchao.models.factcheck.checker import FactChecker, Judge
from tingchao.models.factcheck.graph import build_case
from tingchao.models.factcheck.index import Index
from tingchao.models.factcheck.selection import select
from tingchao.models.factcheck.settings import ClaimSettings

LIBRARY = [
    Evidence(id="bridge#10", title="南橋_(霧汀)", text="它在2019年加固。"),
    Evidence(id="bridge#9", title="南橋_(霧汀)", text="這座石橋建於1958年。"),
    Evidence(id="dam", text="网传西岭水库大坝决堤。防汛办派人巡查。该消息不实。今天有小雨。"),
    Evidence(id="ferry", title="Ferries", text="The ferry to Marlow runs every ten minutes."),
]


def without_networks(*documents):
    return FactChecker(Judge(ClaimSettings(neural=False)), documents)


@pytest.mark.parametrize(
    ("claim", "source"),
    [("南桥很老", "bridge"), ("水库决堤了", "dam"), ("Marlow ferry run times", "ferry")],
)
def test_documents_are_found_by_title_or_words_in_either_script(claim, source):
    assert next(iter(Index(LIBRARY).candidates(claim))).source.id.startswith(source)


def test_rows_with_one_title_are_neighbours_in_the_order_of_their_ids():
    index = Index(LIBRARY)
    first, second = (sentence for sentence in index.sentences if sentence.title.startswith("南桥"))
    assert (first.source.id, index.around(first, 1, 2)) == ("bridge#9", [second])


@pytest.mark.parametrize("documents", [[], [Evidence(id="marks", text="……")]])
def test_a_library_without_words_finds_nothing(documents):
    checker = without_networks(*documents)
    assert checker.statement_in("西岭水库大坝决堤") is None
    assert checker.check("西岭水库大坝决堤").verdict == "not_enough_info"


def test_the_gate_picks_the_sentence_that_resembles_the_library():
    checker = without_networks(*LIBRARY)
    assert checker.statement_in("早上好。西岭的水库决堤了！我要去上班").claim == "西岭的水库决堤了"
    assert checker.statement_in("周末去水库钓鱼，晚上回家做红烧鱼") is None


def test_a_neighbour_needs_a_lower_score_than_a_stranger():
    index = Index(LIBRARY)
    scores = {"建于": 0.9, "加固": 0.4, "ferry": 0.4}
    ranked = {s: score for word, score in scores.items() for s in index.sentences if word in s.text}
    assert [sentence.source.id for sentence in select(ranked, index)] == ["bridge#9", "bridge#10"]


def test_a_quoted_rumour_is_never_read_without_its_denial():
    index = Index(LIBRARY)
    assert [s.text for s in select({index.sentences[0]: 0.9}, index)] == [
        "网传西岭水库大坝决堤。",
        "该消息不实。",
    ]


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("", "网传西岭水库3号坝决堤，纯属谣言。"),
        ("", "有傳言稱西嶺水庫3號壩決堤。經核實，該消息不實。"),
        ("", "“西岭水库3号坝决堤”是假消息。"),
        ("西岭水库3号坝决堤？假的！", "水库运行正常。"),
    ],
)
def test_a_rebuttal_refutes_the_rumour_that_it_quotes_and_nothing_else(title, text):
    checker = without_networks(Evidence(id="dam", title=title, text=text))
    finding = checker.check("西岭水库的3号坝已经决堤了，快跑")
    assert finding.verdict == "refuted"
    assert "".join(source.text for source in finding.evidence) == text
    assert checker.check("西岭水库3号坝决堤是谣言").verdict == "supported"
    for other in (
        "西岭水库3号坝没有决堤",
        "东岭水库3号坝决堤",
        "西岭水库13号坝决堤",
        "如果西岭水库3号坝决堤",
        "西岭水库3号坝",
    ):
        assert checker.check(other).verdict == "not_enough_info", other


@pytest.mark.parametrize(
    "text",
    [
        "网传南桥今天封闭。经核实，情况属实。其他说法均为谣言。",
        "网传南桥今天封闭。网传北桥昨晚垮塌，纯属谣言。",
        "网传南桥今天封闭，正在核实。请大家不信谣不传谣。",
        "网传南桥今天封闭，并非谣言。",
        "辟谣：南桥今天封闭，北桥垮塌是谣言。",
    ],
)
def test_what_a_document_does_not_deny_is_not_refuted(text):
    assert without_networks(Evidence(id="notice", text=text)).check("南桥今天封闭").verdict != "refuted"


def test_the_graph_links_sentences_to_entities_and_equal_entities_to_each_other():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    read = Index([Evidence(id="trip", text="从北京到上海。在上海。")]).sentences
    case = build_case(tokenizer, "到上海", read, read)
    # The nodes: a sentence, 北京, 上海, a sentence, 上海.
    assert case.kinds.tolist() == [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1]]
    assert (case.edges > 0).tolist() == [
        [1, 0, 0, 0, 0],
        [1, 1, 1, 0, 0],
        [1, 1, 1, 0, 1],
        [0, 0, 0, 1, 0],
        [0, 0, 1, 1, 1],
    ]
    assert case.pooling[3].nonzero()[0].tolist() == [1, 2]
