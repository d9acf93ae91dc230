import json
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import eventually
from tests.ingest.reading import EXPECTED, EXPORTS, json_lines, merged, native, read, saved
from tingchao.core.filter import Filter
from tingchao.core.record import Record
from tingchao.dashboard.export import write_export
from tingchao.store.sqlite import SqliteStore

FOLDERS = sorted(path for path in EXPORTS.iterdir() if path.is_dir())
CRAWLED_AT = ("--crawled-at", "2026-01-06T00:03:00+08:00")
# Parts of every name, handle and uid in the samples, and of the hashes that stand for them.
PERSONAL = [
    "纸鸢",
    "薄荷味",
    "半糖不加",
    "橡皮鸭",
    "晚风数学",
    "虚构",
    "虚***",
    "9900000",
    "aa43e34a08cc1199",
    "example.invalid",
]


def counts(done):
    receipt = json.loads(done.stdout)
    return [receipt[name] for name in ("read", "accepted", "duplicates", "rejected", "skipped")]


def exported(tingchao):
    return [json.loads(line) for line in tingchao("export").stdout.split("\n") if line]


def test_all_samples_go_in_once_and_leave_nothing_personal(tingchao, home):
    first = tingchao("-v", "import", *FOLDERS, *CRAWLED_AT, "--json")
    again = tingchao("import", *FOLDERS, *CRAWLED_AT)
    times = {row["id"]: row["created_at"] for rows in EXPECTED.values() for row in rows}
    assert counts(first) == [90, len(times), 88 - len(times), 0, 2]
    assert again.stdout == "Read 90 rows: 0 accepted, 88 duplicates, 0 rejected, 2 skipped.\n"
    rows = exported(tingchao)
    assert {row["id"]: row["created_at"] for row in rows} == times
    assert all(bool(row["bullying"]) == bool(row["own_text"]) for row in rows)
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    kept += f"{first.stderr}{json.dumps(rows, ensure_ascii=False)}".encode()
    assert [word for word in PERSONAL if word.encode() in kept] == []


def test_every_rejected_row_is_reported_and_the_rest_goes_in(tingchao, tmp_path):
    path = saved(tmp_path / "张三.jsonl", json_lines(*[native(created_at="?")] * 1_200, native()))
    done = tingchao("import", path, "--topic", "夜市", "--json")
    assert counts(done) == [1_201, 1, 0, 1_200, 0]
    assert all(f"张三.jsonl, line {line}: the time" in done.stderr for line in range(1, 1_201))
    assert [row["topics"] for row in exported(tingchao)] == [["夜市"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "no file or folder"),
        ([EXPORTS / "weibo-crawler/薄荷味的周三_comments.csv"], "Pass --crawled-at"),
        ([EXPORTS, "--crawled-at", "soon"], "--crawled-at takes"),
        ([EXPORTS, "--encoding", "klingon"], "no encoding"),
    ],
)
def test_failures_name_their_cause(tingchao, arguments, cause):
    done = tingchao("import", *arguments, check=False)
    assert done.returncode == 1 and cause in done.stderr


def test_a_named_file_that_breaks_off_fails_after_its_rows_are_in(tingchao, tmp_path):
    done = tingchao(
        "import", saved(tmp_path / "a.json", json.dumps([native()] * 2)[:-9]), "--json", check=False
    )
    assert done.returncode == 1 and counts(done) == [2, 1, 0, 1, 0]


def test_an_import_that_is_killed_can_be_run_again(tingchao, home, tmp_path):
    rows = [native(str(number), f"第{number}个摊位") for number in range(1_500)]
    path = saved(tmp_path / "a.jsonl", json_lines(*rows))
    importing = tingchao.start(
        "import", path, env={"TINGCHAO_BATCH__TOKENS": "16"}, stdout=subprocess.DEVNULL
    )
    eventually(lambda: stored_so_far(home), ignoring=sqlite3.OperationalError)
    importing.kill()
    importing.wait()
    before = stored_so_far(home)
    assert counts(tingchao("import", path, "--json")) == [1_500, 1_500 - before, before, 0, 0]
    stored = {row["id"]: row["text"] for row in exported(tingchao) if row["bullying"]}
    assert stored == {row["id"]: row["text"] for row in rows}


def stored_so_far(home):
    with closing(sqlite3.connect(f"file:{home / 'store.db'}?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM posts").fetchone()[0]


@pytest.mark.cluster
def test_on_a_cluster_posts_go_to_kafka_without_a_model(tingchao, cluster_env, search_store, tmp_path):
    from tingchao.stream.kafka.producer import KafkaLog
    from tingchao.stream.settings import KafkaSettings

    tingchao("setup", env=cluster_env)
    path = saved(tmp_path / "a.jsonl", json_lines(*map(native, "12324")))
    search_store.upsert([Record(read(path)[0][0])])
    no_model = {"TINGCHAO_MODEL__BUNDLE": str(tmp_path / "missing"), "TINGCHAO_BATCH__TOKENS": "20"}
    assert counts(tingchao("import", path, "--json", env=cluster_env | no_model)) == [5, 3, 2, 0, 0]
    servers, prefix = (cluster_env[f"TINGCHAO_KAFKA__{name}"] for name in ("BOOTSTRAP_SERVERS", "PREFIX"))
    with closing(KafkaLog(KafkaSettings(bootstrap_servers=servers, prefix=prefix))) as log:
        assert log.backlog() == 5


def assert_round_trip(copies, file_format, folder):
    posts = merged(copies).values()
    with closing(SqliteStore(folder / "store.db")) as store, (folder / "export").open("wb") as file:
        store.upsert(list(map(Record, posts)))
        write_export(store, Filter(), file_format, file)
    again, receipt = read(folder / "export")
    assert receipt.problems == []
    assert merged(again) == {post.id: replace(post, voice=None, crawled_at=None) for post in posts}


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
def test_exported_samples_import_to_the_same_posts(file_format, tmp_path):
    assert_round_trip(read(*FOLDERS)[0], file_format, tmp_path)


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_round_ids_in_an_export_are_not_taken_for_rounded_ones(file_format, tmp_path):
    rows = json_lines(*(native(f"59000000000000{tens}0") for tens in range(9)))
    assert_round_trip(read(saved(tmp_path / "a.jsonl", rows))[0], file_format, tmp_path)


AWKWARD = [
    "=",
    "'",
    '"',
    "-",
    "@a",
    ";",
    ",",
    "\n",
    " ",
    "#",
    "1",
    "E",
    "0",
    "无",
    "&amp;lt;",
    "&lt;br&gt;",
    "_x0041_",
]
awkward = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=5).map("".join)
ids = st.from_regex(r"[=@a-z]{1,3}|0\d|1E\d{1,2}|\d{16}", fullmatch=True).filter(str.isascii)


@given(
    st.sampled_from(["jsonl", "csv", "xlsx"]),
    st.lists(st.tuples(ids, awkward, awkward), min_size=1, max_size=5),
)
def test_any_exported_post_imports_to_the_same(tmp_path_factory, file_format, rows):
    folder = tmp_path_factory.mktemp("export")
    lines = json_lines(*(native(post_id, text, topic=topic) for post_id, text, topic in rows))
    assert_round_trip(read(saved(folder / "awkward.jsonl", lines))[0], file_format, folder)
