import csv
import io
import json
import zipfile
from contextlib import closing

import pytest
from python_calamine import CalamineWorkbook

from tests.factories import make_record
from tingchao.cli.terminal import destination
from tingchao.core.filter import Filter
from tingchao.core.tasks import add_task, describe_task
from tingchao.dashboard import export
from tingchao.store.sqlite import SqliteStore

TEXTS = ["=1+1", "@用户 你好", "-_-", "'=撇号", '引号"和,逗号', "<r>像是标记&</r>", "666"]
IDS = [str(5900010140006915 + n) for n in range(len(TEXTS))]
# Named like a column that holds the post, and like one that an import would take for a topic.
TEXT, THEME = describe_task("text", ["=是", "否"]), describe_task("topic", ["甲", "乙"])
RESULTS = {
    "emotion": "angry",
    "danger": "threat",
    "labels": {TEXT: "=是", THEME: "乙"},
    "stance": {"搬迁": "favor", "涨价": "none"},
    "taught": ["搬迁"],
}


@pytest.fixture
def stored(home):
    home.mkdir()
    with closing(SqliteStore(home / "store.db")) as store:
        add_task(store.state, TEXT)
        add_task(store.state, THEME)
        store.upsert(
            [
                make_record(
                    id, text=text, topics=("=甲;乙", "丙"), conversation=id, voice="a-voice", **RESULTS
                )
                for id, text in zip(IDS, TEXTS, strict=True)
            ]
        )
        yield store


def exported(store, file_format):
    file = io.BytesIO()
    assert export.write_export(store, Filter(), file_format, file) == len(TEXTS)
    file.seek(0)
    return file


def test_csv_opens_in_excel_with_whole_ids_and_no_formula(stored):
    content = exported(stored, "csv").read().decode()
    assert content.startswith("\ufeffid,")
    rows = list(csv.reader(io.StringIO(content, newline="")))[1:]
    assert [row[0] for row in rows] == [f"{id}\t" for id in IDS]
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t"))]


def test_every_task_has_a_column_after_those_of_the_first_release(stored):
    row = next(csv.DictReader(io.StringIO(exported(stored, "csv").read().decode(), newline="")))
    assert list(row)[28:34] == ["model", "taught", "danger", "emotion", "labels.text", "labels.topic"]
    assert list(row.values())[29:34] == ["搬迁", "threat", "angry", "'=是", "乙"]
    assert (row["text"], row["emotion_angry"]) == ("'=1+1", "0.9")


def test_a_workbook_holds_text_as_text_and_goes_on_to_further_sheets(stored, monkeypatch):
    monkeypatch.setattr(export, "_ROWS_A_SHEET", 4)
    file = exported(stored, "xlsx")
    workbook = CalamineWorkbook.from_filelike(file)
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names]
    rows = [row for sheet in sheets for row in sheet.to_python()[1:]]
    assert [(row[0], row[3]) for row in rows] == list(zip(IDS, TEXTS, strict=True))
    assert len(workbook.sheet_names) == 2
    assert b"<f>" not in zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
def test_an_export_imports_to_the_same_posts(stored, tingchao, tmp_path, ending):
    def posts(env):
        rows = map(json.loads, tingchao("export", env=env).stdout.splitlines())
        return [[row[field] for field in ("id", "created_at", "text", "topics", "kind")] for row in rows]

    elsewhere = {"TINGCHAO_HOME": str(tmp_path / "elsewhere")}
    tingchao("export", "-o", f"posts.{ending}")
    tingchao("import", f"posts.{ending}", env=elsewhere)
    assert posts(elsewhere) == posts({})


def test_filters_apply_and_no_voice_leaves(stored, tingchao):
    output = tingchao("export", "--search", "你好", "--since", "2026-03-14 12:00").stdout
    assert json.loads(output)["id"] == IDS[1]
    assert "a-voice" not in output


def test_any_task_is_a_filter(stored, tingchao):
    stored.upsert([make_record("1", emotion="angry", labels={THEME: "甲"})])
    found = tingchao("export", "--emotion", "any", "--label", "topic=甲", "--label", "bullying=none").stdout
    assert json.loads(found)["labels"]["topic"]["label"] == "甲"
    assert len(tingchao("export", "--danger", "threat", "--taught").stdout.splitlines()) == len(IDS)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--run", "typo", "no run named"),
        ("--bullying", "rude", "not one of"),
        ("--since", "soon", "since"),
        ("--label", "退款=是", "no task named"),
    ],
)
def test_a_wrong_option_is_named(tingchao, option, value, cause):
    failed = tingchao("export", option, value, check=False)
    assert failed.returncode != 0
    assert cause in failed.stderr


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text("earlier")
    with pytest.raises(ZeroDivisionError), destination(path) as file:
        file.write(b"half" * (1 // 0))
    assert [(kept.name, kept.read_text()) for kept in tmp_path.iterdir()] == [("posts.csv", "earlier")]


def test_delete_shows_in_status(stored, tingchao):
    assert json.loads(tingchao("delete", IDS[0], "404", "--json").stdout) == {"deleted": 1}
    assert json.loads(tingchao("status", "--json").stdout)["total"] == len(IDS) - 1
    assert f"{len(IDS) - 1}, of which" in tingchao("status").stdout
