import csv
import json
from typing import get_args

import pytest

from tests.factories import make_record
from tingchao.cli.training import OnlyTask
from tingchao.core.analysis import Passage
from tingchao.core.errors import TingchaoError
from tingchao.core.reviews import Review, reviews
from tingchao.core.tasks import BUILT_IN
from tingchao.models import load_analyzer
from tingchao.models.bundle import load_bundle, save_bundle
from tingchao.models.training.adapting import Plan, adapt, split
from tingchao.models.training.examples import labelled
from tingchao.models.training.rows import labelled_row, read_examples
from tingchao.store.sqlite import SqliteStore

SLANG = "紫茄子"  # an insult that only these tests know


def json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def slang_rows(written):
    harmless = [row["text"] for row in written["stance"] if row["label"] == "none"]
    return [
        {"text": text + SLANG * (n % 2), "label": "other" if n % 2 else "none"}
        for n, text in enumerate(harmless[:160])
    ]


def test_a_sheet_as_excel_saves_it_scores_like_clean_json_lines(tingchao, tmp_path, written):
    rows = written["bullying"][::25]
    with (tmp_path / "sheet.csv").open("w", encoding="gb18030", newline="") as file:
        cells = [[f"<p>{row['text']}</p>", f" {row['label'].upper()} "] for row in rows]
        csv.writer(file, delimiter=";").writerows(
            [["三月的标注"], [], ["正文", "Label"], *cells, ["还没看", ""]]
        )
    clean = json.loads(tingchao("evaluate", json_lines(tmp_path / "clean.jsonl", rows), "--json").stdout)
    messy = tingchao("evaluate", tmp_path / "sheet.csv", "--json")
    assert json.loads(messy.stdout) == clean
    assert clean["tasks"]["bullying"]["rows"] == len(rows)
    assert "left out 1 rows" in messy.stderr
    assert "F1 of gender" in tingchao("evaluate", tmp_path / "sheet.csv").stdout


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [{"text": "甲", "label": "gender"}, {"text": "乙", "label": "gendre"}],
            "row 2: 'gendre' is not a bullying",
        ),
        ([{"text": "甲", "label": "none"}], "Give --task"),
        ([{"text": "甲", "label": 0}, {"text": "乙", "label": 1}], r"\(0, 1\) do not show"),
        ([{"text": "甲", "label": "favor"}], "row 1: a stance needs a target"),
        ([{"text": "甲", "label": "none", "task": "mood"}], "'mood' is not a task"),
        ([{"words": "甲", "verdict": "none"}], "Name its columns text and label"),
    ],
)
def test_unusable_rows_are_named(rows, message):
    with pytest.raises(TingchaoError, match=message):
        read_examples("a file", [labelled_row(f"row {n}", row) for n, row in enumerate(rows, 1)], None)


def test_a_row_keeps_its_label_as_written_beside_the_folded_one():
    row = labelled_row("row 1", {"text": "甲", "标签": " Real Estate "})
    assert (row.label, row.written_label) == ("real_estate", "Real Estate")


def test_the_task_option_takes_every_built_in_task():
    choices = get_args(get_args(get_args(OnlyTask)[0])[0])
    assert set(choices) == set(BUILT_IN)


def test_copies_of_a_text_are_never_on_both_sides_of_the_split():
    parts = split(
        [labelled(f"第{n % 40}条", "ethics", "none") for n in range(120)]
        + [labelled("一", "bullying", "none")]
    )
    assert [len({row.text for row in part}) for part in parts] == [28, 6, 6]
    with pytest.raises(TingchaoError, match="Label more"):
        split([labelled("同一句", "ethics", "none")] * 100)


def test_quick_training_on_reviews_learns_new_slang_and_keeps_the_rest(tingchao, home, slang_rows, analyzer):
    home.mkdir()
    store = SqliteStore(home / "store.db")
    store.upsert([make_record(id=str(n), text=row["text"]) for n, row in enumerate(slang_rows)])
    for n, row in enumerate(slang_rows):
        review = Review(id=str(n), bullying=row["label"])
        reviews(store.state).put(review.key, review)
    store.close()

    report = json.loads(tingchao("train", "--reviews", "--quick", "-o", "mine", "--json").stdout)
    assert report["new"]["bullying"]["accuracy"] > report["current"]["bullying"]["accuracy"] + 0.2

    post = json.dumps({"text": f"你就是个{SLANG}"})
    served = tingchao("classify", "-", input=post, env={"TINGCHAO_MODEL__BUNDLE": "mine"})
    assert json.loads(served.stdout)["bullying"]["label"] == "other"
    passages = [Passage("你这个脑残，赶紧滚", ("调休",))]
    (old,), (new,) = analyzer.analyze(passages), load_analyzer(home.parent / "mine").analyze(passages)
    assert (new.model, new.bullying.label) == (report["model"], "other")
    assert (new.ethics, new.stance) == (old.ethics, old.stance)
    assert len(load_bundle(home.parent / "mine").models) == 2

    assert "is not empty" in tingchao("train", "--reviews", "-o", "mine", check=False).stderr


@pytest.mark.parametrize("new_encoder", [False, True])
def test_full_training_adds_a_model_for_its_tasks(
    tmp_path, slang_rows, written, analyzer, tiny_encoder, new_encoder
):
    examples = [labelled(row["text"], "bullying", row["label"]) for row in slang_rows]
    plan = Plan(epochs=1)
    if new_encoder:
        examples += [labelled(r["text"], "stance", r["label"], r["target"]) for r in written["stance"][:40]]
        plan = Plan(encoder=tiny_encoder("ernie"), layers=1, paper_heads=True, epochs=1)
    save_bundle(adapt(load_bundle(), split(examples), plan, lambda *_: None), tmp_path, "mine")

    kinds = [{task: head.kind for task, head in m.design.heads.items()} for m in load_bundle(tmp_path).models]
    assert kinds[0] == {"ethics": "plain", "category": "plain"}
    assert kinds[1:] == (
        [{"bullying": "casc"}, {"stance": "pbmsv"}]
        if new_encoder
        else [{"stance": "plain"}, {"bullying": "plain"}]
    )
    passages = [Passage(f"你就是个{SLANG}", ("调休",))]
    for backend in ("onnx", "torch"):
        (found,) = load_analyzer(tmp_path, backend=backend).analyze(passages)
        assert found.bullying.label == "other"
        assert found.ethics.scores == pytest.approx(analyzer.analyze(passages)[0].ethics.scores, abs=0.05)
