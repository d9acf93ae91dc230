"""`teach`, and what `classify`, `export`, `delete` and retention make of it."""

import json
import subprocess
import sys
from datetime import timedelta

import pytest

from tests.factories import make_record
from tests.teaching.classroom import CHAT, MARKET, REFUND, REFUNDS, SIDES, refund_examples, write_rows
from tingchao.app.installation import Installation
from tingchao.app.removal import delete_posts, delete_replay, expire_posts
from tingchao.app.settings import Settings
from tingchao.core.clock import now
from tingchao.core.reviews import Review
from tingchao.core.runs import begin_run
from tingchao.core.teaching import head_revisions
from tingchao.demo.town import TOPICS, Town


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_label_goes_from_a_table_to_stored_posts_and_classify_and_is_forgotten(tingchao, tmp_path):
    texts = [REFUNDS[-1], CHAT[-1]]
    posts = [{"id": str(n), "created_at": "2026-03-14 12:00", "text": text} for n, text in enumerate(texts)]
    tingchao("import", file := write_rows(tmp_path / "posts.jsonl", posts))
    rows = [f"<b>{text}</b>,Wants Refund" for text in REFUNDS[:20]] + [f"{text},無關" for text in CHAT[:20]]
    (tmp_path / "rows.csv").write_text(
        "\n".join(["内容,标签", *rows, "转发微博,無關", "没有标签,"]), "gb18030"
    )

    assert "Wants Refund 20" in tingchao("teach", "退款", "rows.csv").stdout
    for found in (lines(tingchao("export")), lines(tingchao("classify", file))):
        assert [row["labels"]["退款"]["label"] for row in found] == ["Wants Refund", "無關"]
    (lesson,) = json.loads(tingchao("teach", "--json").stdout)["lessons"]
    assert (lesson["task"], lesson["examples"], lesson["in_use"]) == ("退款", 40, True)

    tingchao("teach", "退款", "--forget")
    assert [row["labels"] for row in lines(tingchao("export"))] == [{}, {}]
    assert "Nothing is taught" in tingchao("teach").stdout


def test_stance_is_taught_target_by_target(tingchao, tmp_path):
    rows = [{"text": one.text, "target": MARKET.target, "label": one.label.upper()} for one in SIDES]
    rows.append({"text": "支持", "target": "地铁", "label": "favor"})
    taught = tingchao("teach", "stance", write_rows(tmp_path / "rows.jsonl", rows))
    assert "地铁 needs 29 more" in taught.stderr
    asked = write_rows(tmp_path / "asked.jsonl", rows[-2:])
    assert [row["stance"][0]["taught"] for row in lines(tingchao("classify", asked))] == [True, False]
    tingchao("teach", "stance", "--forget", "--target", MARKET.target)
    assert [one["target"] for one in json.loads(tingchao("teach", "--json").stdout)["lessons"]] == ["地铁"]


def test_a_slip_a_useless_head_an_unknown_mix_and_an_idle_flag_are_pointed_out(tingchao, tmp_path):
    rows = [{"text": "同一句话", "label": label} for label in "是否" * 3]
    rows += [{"text": text, "label": "否否" if n == 0 else "否"} for n, text in enumerate(CHAT[:9])]
    said = tingchao("teach", "退款", write_rows(tmp_path / "rows.jsonl", rows)).stderr
    for advice in ("too few examples of '否否'", "no more accurate", "Run this again"):
        assert advice in said
    assert "--flag goes with a file" in tingchao("teach", "退款", "--flag", "是", check=False).stderr


GOOD = {"text": "好", "target": "甲", "label": "favor"}


@pytest.mark.parametrize(
    ("arguments", "row", "cause"),
    [
        (["stance"], GOOD | {"label": "maybe"}, "line 2: 'maybe' is not one of favor"),
        (["stance"], GOOD | {"target": ""}, "line 2: a stance needs a target"),
        (["bullying"], GOOD | {"label": "none"}, "built-in"),
        (["新"], GOOD, "2 to 100 labels"),
        (["新", "--forget"], GOOD, "one of a file"),
    ],
)
def test_a_wrong_file_is_refused_whole(tingchao, tmp_path, arguments, row, cause):
    failed = tingchao("teach", *arguments, write_rows(tmp_path / "rows.jsonl", [GOOD, row]), check=False)
    assert failed.returncode == 1
    assert cause in failed.stderr
    with Installation() as installation:
        assert installation.teacher.lessons() == []


def test_teaching_needs_no_extra(home, tmp_path):
    rows = [{"text": one.text, "label": one.label} for one in refund_examples(5)]
    blocked = "import sys; sys.modules |= dict.fromkeys(['torch', 'scipy', 'sklearn', 'pypinyin'])"
    program = f"{blocked}; from tingchao.cli.main import main; main()"
    file = write_rows(tmp_path / "rows.jsonl", rows)
    assert subprocess.run([sys.executable, "-c", program, "teach", "退款", file], check=False).returncode == 0


@pytest.fixture
def installation(classroom, tmp_path):
    with Installation(Settings(home=tmp_path / "home")) as installation:
        installation.store, installation.model = classroom.store, classroom.model
        yield installation


@pytest.mark.parametrize("by_retention", [False, True])
def test_a_removed_post_leaves_the_examples_and_the_head(classroom, installation, by_retention):
    secrets = ["蓝鲸路九号的玄武岩", "紫藤巷七弄的琥珀"]
    reviewed, copied = classroom.post(secrets, created_at=now() - timedelta(days=9))
    classroom.teacher.teach_label("退款", refund_examples(10))
    without = classroom.learner.head(REFUND).keys.tolist(), head_revisions(classroom.store.state)
    classroom.teacher.teach_label("退款", [refund_examples()[0]._replace(text=copied.text)])
    assert classroom.answer(REFUND, reviewed, "是").examples == 22

    if by_retention:
        expire_posts(installation, 7)
    else:
        delete_posts(installation, "weibo", [reviewed.id, copied.id])
    assert classroom.teacher.lesson(REFUND).examples == 20
    assert "琥珀" not in str(classroom.store.state.read_all("examples"))
    assert (classroom.learner.head(REFUND).keys.tolist(), head_revisions(classroom.store.state)) == without


def test_a_deleted_replay_leaves_the_heads_that_learned_from_it(classroom, installation):
    store = classroom.store
    classroom.teacher.teach_label("退款", refund_examples(5))
    without = classroom.learner.head(REFUND).keys.tolist(), head_revisions(store.state)
    begin_run(store.state, "trial")
    store.upsert([make_record(7, text="蓝鲸路九号的玄武岩")], "trial")
    classroom.teacher.answer(Review(id="7", run="trial", labels={"退款": "是"}))
    assert classroom.teacher.lesson(REFUND).examples == 11

    assert delete_replay(installation, "trial") == 1
    assert classroom.teacher.lesson(REFUND).examples == 10
    assert (classroom.learner.head(REFUND).keys.tolist(), head_revisions(store.state)) == without


def test_a_head_goes_out_of_use_with_its_last_examples(classroom, installation):
    examples = refund_examples(3)
    posts = classroom.post([example.text for example in examples])
    classroom.teacher.teach_label("退款", examples)
    delete_posts(installation, "weibo", [post.id for post in posts])
    assert classroom.labels("退款", REFUNDS[:1]) == [None]
    assert classroom.teacher.lesson(REFUND).latest is None
    assert classroom.store.state.read_all("heads") == {}


def test_the_demos_examples_teach_all_its_targets(local):
    town = Town(b"k" * 16, since=now(), pile_on_at=now())
    lessons = local.teacher.teach_stance(town.stance_examples)
    assert [lesson.subject.target for lesson in lessons if lesson.in_use] == [one.target for one in TOPICS]
