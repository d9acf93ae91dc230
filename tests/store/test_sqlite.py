"""What the SQLite store promises beyond the contract."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.factories import make_record
from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.filter import Filter
from tingchao.store.sqlite import SqliteStore, blocks, database

WRITER = """
import sys
from tests.factories import make_record
from tingchao.store.sqlite import SqliteStore

path, topic, batches = sys.argv[1:]
sys.stdin.readline()
store = SqliteStore(path)
for batch in range(int(batches)):
    print(store.upsert([make_record(f"{batch}-{n}", topics=(topic,)) for n in range(500)]), flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def writer(path, pytestconfig):
    """Starts a process that, once it reads a line, writes batches of 500 and prints how many were new."""

    def start(topic, batches):
        command = [sys.executable, "-c", WRITER, path, topic, str(batches)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, cwd=pytestconfig.rootpath, text=True, **pipes)

    return start


def test_a_kill_keeps_every_acknowledged_batch_and_no_part_of_another(path, writer):
    with writer("甲", 10_000) as process:
        print(file=process.stdin, flush=True)
        acknowledged = sum(int(process.stdout.readline()) for _ in range(10))
        process.kill()
        acknowledged += sum(map(int, process.stdout))
    with closing(SqliteStore(path)) as store, closing(sqlite3.connect(path)) as raw:
        count = store.count(Filter(topic="甲", search="夜市"))
        assert count in (acknowledged, acknowledged + 500)
        assert len(list(store.scan(Filter()))) == count
        assert raw.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_processes_that_create_and_fill_one_file_together_lose_nothing(path, writer):
    processes = [writer(topic, 10) for topic in "甲乙丙"]
    for process in processes:
        print(file=process.stdin, flush=True)
    assert sum(int(new) for process in processes for new in process.communicate()[0].split()) == 5000
    assert [process.returncode for process in processes] == [0, 0, 0]
    with closing(SqliteStore(path)) as store:
        assert [tally.posts for tally in store.tally(Filter(), by="topic")] == [5000] * 3


def test_a_reader_sees_what_another_handle_wrote_and_deleted(sqlite_store, path):
    with closing(SqliteStore(path)) as other:
        other.upsert([make_record(1)])
        assert sqlite_store.count(Filter(search="夜市")) == 1
        other.delete(Filter())
        other.upsert([make_record(2, text="别的")])
        assert sqlite_store.count(Filter(search="夜市")) == 0


def test_answers_do_not_depend_on_what_fits_in_the_cache(sqlite_store, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 8)
    monkeypatch.setattr(blocks, "_CACHE_BYTES", 50)
    sqlite_store.upsert([make_record(n, topics=("甲", "乙")[: n % 3]) for n in range(30)])
    found = sqlite_store.tally(Filter(search="夜"), by="topic")
    assert [(tally.group, tally.posts) for tally in found] == [("甲", 20), ("乙", 10)]


def test_scattered_changes_leave_no_work_to_later_readers(path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 8)
    with closing(SqliteStore(path)) as store:
        store.upsert([make_record(n) for n in range(80)])
        store.upsert([make_record(n, topics=("甲",)) for n in range(0, 80, 8)])
    monkeypatch.delattr(blocks, "_derive")
    with closing(SqliteStore(path)) as store:
        assert store.count(Filter(topic="甲")) == 10


def test_deleted_text_is_in_no_file(sqlite_store, tmp_path):
    def on_disk():
        # Read by another process: closing the file here would drop this one's locks on it.
        return subprocess.run(["cat", *tmp_path.iterdir()], capture_output=True, check=True).stdout

    sqlite_store.upsert([make_record(n) for n in range(300)])
    sqlite_store.upsert([make_record(150, text="不该留下的话" * 500, topics=("不该留下的话题",))])
    assert "不该留下".encode() in on_disk()
    assert sqlite_store.delete(Filter(ids=("150",))) == 1
    assert "不该留下".encode() not in on_disk()


def test_only_its_owner_can_read_the_file(sqlite_store, tmp_path):
    sqlite_store.upsert([make_record()])
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_a_held_lock_is_an_outage_for_writers_alone(path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with closing(SqliteStore(path)) as store:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert store.count(Filter()) == 0
            with pytest.raises(Outage, match="locked"):
                store.upsert([make_record()])
        assert store.upsert([make_record()]) == 1


def test_a_full_disk_is_an_outage_that_writes_nothing(path, monkeypatch):
    monkeypatch.setattr(database, "_SETTINGS", database._SETTINGS + "PRAGMA max_page_count = 40;")
    with closing(SqliteStore(path)) as store:
        with pytest.raises(Outage, match="full"):
            store.upsert([make_record(n) for n in range(1000)])
        assert store.upsert([make_record(1)]) == store.count(Filter()) == 1


def test_a_newer_file_is_refused(path):
    SqliteStore(path).close()
    with closing(sqlite3.connect(path)) as raw:
        raw.execute(f"PRAGMA user_version = {database.SCHEMA_VERSION + 1}")
    with pytest.raises(TingchaoError, match="newer tingchao"):
        SqliteStore(path)


def test_a_file_of_another_kind_is_named_and_left_alone(path):
    path.write_text("id,text\n" * 100)
    with pytest.raises(TingchaoError, match=r"store\.db is damaged"):
        SqliteStore(path)
    assert path.read_text() == "id,text\n" * 100
