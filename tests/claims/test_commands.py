import json
import subprocess
import sys

import pytest

from tingchao.app.claim_files import Question, read_evidence
from tingchao.core.errors import TingchaoError

REBUTTAL = {"id": "dam", "title": "水库运行正常", "text": "网传西岭水库大坝决堤，纯属谣言。"}
NO_NETWORKS = {"TINGCHAO_CLAIMS__NEURAL": "false"}


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def saved(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return path


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.jsonl", lines(REBUTTAL), "utf-8-sig"),
        ("a.csv", "辟谣汇总\n\nID;Title;Text\n{id};{title};{text}\n;;\n".format(**REBUTTAL), "gbk"),
        ("a.tsv", "编号\t标题\t正文\n{id}\t{title}\t{text}\n".format(**REBUTTAL), "utf-16"),
    ],
)
def test_tables_are_read_however_they_were_saved(tmp_path, name, text, encoding):
    assert [found.model_dump() for found in read_evidence([saved(tmp_path / name, text, encoding)])] == [
        REBUTTAL
    ]


def test_a_text_file_is_a_document_titled_by_its_name(tmp_path):
    saved(tmp_path / "水库通报.txt", REBUTTAL["text"], "gbk")
    saved(tmp_path / "photo.png", "not evidence")
    assert [(found.title, found.text) for found in read_evidence([tmp_path])] == [
        ("水库通报", REBUTTAL["text"])
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [({"id": "empty"}, "line 2: text"), (REBUTTAL | {"text": "另一篇"}, "line 2: another document")],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(TingchaoError, match=cause):
        read_evidence([saved(tmp_path / "a.jsonl", lines(REBUTTAL, row))])


@pytest.mark.parametrize(
    "given", ["桥封了", ["桥封了"], {"text": "桥封了"}, [{"title": None, "text": "桥封了"}]]
)
def test_evidence_given_with_a_claim_takes_any_natural_shape(given):
    assert [found.text for found in Question(claim="桥", evidence=given).evidence] == ["桥封了"]


def test_from_evidence_to_exported_verdicts_and_back(tingchao, tmp_path):
    def run(*arguments, **options):
        return [
            json.loads(line) for line in tingchao(*arguments, env=NO_NETWORKS, **options).stdout.splitlines()
        ]

    texts = ["听说西岭水库大坝决堤了", "西岭水库大坝决堤是谣言", "今天的夜市真热闹"]
    posts = [{"id": str(n), "created_at": "2026-03-14 02:00", "text": text} for n, text in enumerate(texts)]
    run("import", saved(tmp_path / "posts.jsonl", lines(*posts)), "--json")
    evidence = saved(tmp_path / "evidence.jsonl", lines(REBUTTAL))
    counts = {"added": 1, "replaced": 0, "unchanged": 0, "rechecked": 2}
    assert run("evidence", "add", evidence, "--recheck", "--json") == [counts]
    assert run("evidence", "list", "--json") == [{"evidence": [REBUTTAL]}]
    assert [row["verdict"] for row in run("export")] == ["refuted", "supported", None]

    checked = run("check", "-", input=lines({"claim": texts[0]}, {"claim": texts[2]}))
    assert [(row["verdict"], row["evidence"]) for row in checked] == [
        ("refuted", [REBUTTAL]),
        ("not_enough_info", []),
    ]

    assert (
        "No document has the id 'typo'" in tingchao("evidence", "remove", "dam", "typo", check=False).stderr
    )
    assert run("evidence", "remove", "dam", "--json") == [{"removed": 1, "rechecked": 2}]
    assert [row["verdict"] for row in run("export")] == [None] * 3


def test_an_overlong_claim_is_refused_by_its_line(tingchao):
    done = tingchao("check", "-", input=lines({"claim": "桥"}, {"claim": "长" * 1001}), check=False)
    assert done.returncode == 1
    assert "standard input, line 2: claim" in done.stderr


def test_offline_the_missing_encoder_is_explained(tingchao, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    done = tingchao(
        "check", "-", input=lines({"claim": "桥封了", "evidence": "桥没封"}), env=offline, check=False
    )
    assert done.returncode == 1
    assert "TINGCHAO_CLAIMS__ENCODER" in done.stderr


def test_an_empty_library_imports_no_part_of_the_checker(home):
    program = """
import sys
from tingchao.app.installation import Installation
from tingchao.core.clock import now
from tingchao.core.post import Post
with Installation() as installation:
    installation.claim_lane.refer([Post(id="1", created_at=now(), text="西岭水库大坝决堤")], "live")
print(sorted({"rjieba", "onnx", "tingchao.models.factcheck.checker"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
