"""The shipped networks on the real encoder, which the first run downloads."""

import json

import numpy as np
import pytest

from tingchao.core.claims import Evidence
from tingchao.core.errors import TingchaoError
from tingchao.models.factcheck.checker import FactChecker, Judge
from tingchao.models.factcheck.pretrained import FILES, Weights, locate
from tingchao.models.factcheck.settings import ClaimSettings

LIBRARY = [
    Evidence(id="bridge", title="霧汀南橋", text="霧汀南橋是一座石拱橋，建於1958年。橋長六十米。"),
    Evidence(id="market", title="夜市公告", text="老街夜市将于十月搬到河东广场。搬迁后摊位费不变。"),
    Evidence(
        id="water",
        text="网传雾汀镇自来水被化工废水污染。经核实，该消息不实。水质各项指标合格，可以放心饮用。",
    ),
    Evidence(id="ferry", title="Marlow ferry", text="The Marlow ferry runs every day. It is free of charge."),
]


@pytest.fixture(scope="module")
def judge():
    return Judge(ClaimSettings())


@pytest.mark.parametrize(
    ("claim", "verdict", "source"),
    [
        ("雾汀南桥是1958年建成的石桥。", "supported", "bridge"),
        ("雾汀南桥建于2008年。", "refuted", "bridge"),
        ("雾汀南桥的设计师后来去了法国。", "not_enough_info", "bridge"),
        ("老街夜市要搬去河东广场了", "supported", "market"),
        ("搬迁后摊位费要翻倍", "refuted", "market"),
        ("The Marlow ferry runs daily.", "supported", "ferry"),
    ],
)
def test_a_verdict_comes_with_its_source(judge, claim, verdict, source):
    finding = FactChecker(judge, LIBRARY).check(claim)
    assert (finding.verdict, finding.evidence[0].id) == (verdict, source)


@pytest.mark.parametrize(
    "claim", ["雾汀镇的自来水有毒，不能喝了", "雾汀南桥长六百米", "The Marlow ferry never runs on Sundays."]
)
def test_a_falsehood_that_takes_some_reasoning_is_at_least_not_supported(judge, claim):
    assert FactChecker(judge, LIBRARY).check(claim).verdict != "supported"


def test_evidence_about_something_else_settles_nothing(judge):
    assert (
        FactChecker(judge, LIBRARY[:1], relevant=True).check("今年的苹果特别甜").verdict == "not_enough_info"
    )


def test_the_longest_claim_and_sentence_are_read(judge):
    evidence = [Evidence(id="long", title="桥" * 1000, text="南桥" + "很长" * 1000)]
    finding = FactChecker(judge, evidence, relevant=True).check("南桥" + "1,很长" * 249)
    assert sum(finding.scores.values()) == pytest.approx(1, abs=0.001)


def test_the_layers_that_serve_agree_with_those_that_were_trained(judge):
    torch = pytest.importorskip("torch")
    from recipe.factcheck.adapters import Stack

    encoder = judge.networks.encoder
    ids = np.array(encoder.tokenizer.encode(LIBRARY[2].text, "雾汀镇的自来水不能喝").ids)
    (trained,) = Stack(encoder, range(12)).encode([torch.from_numpy(encoder.embed(ids))])
    assert torch.cosine_similarity(trained.float(), torch.from_numpy(encoder.encode(ids))).median() > 0.98


def test_a_verdict_below_the_threshold_is_withheld():
    scores = {"supported": 0.05, "refuted": 0.9, "not_enough_info": 0.05}
    assert [Judge(ClaimSettings(threshold=t)).decide(scores) for t in (0.9, 0.91)] == [
        "refuted",
        "not_enough_info",
    ]


def test_newer_weights_are_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 2, "version": "next", "threshold": 0.5}))
    with pytest.raises(TingchaoError, match="newer"):
        Judge(ClaimSettings(), tmp_path)


def test_an_incomplete_copy_of_the_encoder_is_explained(tmp_path):
    (tmp_path / FILES[0]).touch()
    with pytest.raises(TingchaoError, match=r"has no model\.safetensors"):
        locate(tmp_path)
    with (locate() / FILES[1]).open("rb") as whole:
        (tmp_path / FILES[1]).write_bytes(whole.read(100_000))
    with pytest.raises(TingchaoError, match="damaged"):
        Weights(tmp_path)
