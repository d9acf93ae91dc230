import json
import os

import pytest

from tests.sources.servers import NAME, UID


@pytest.fixture
def folder(rig, tmp_path):
    (tmp_path / "drop" / NAME).mkdir(parents=True)
    rig.configure(kind="folder", path=tmp_path / "drop", topic="夜市")
    return tmp_path / "drop" / NAME


def rows(numbers, text="夜市要搬了"):
    posts = ({"id": n, "created_at": "2026-03-14 02:05:09", "author": UID, "text": text} for n in numbers)
    return "".join(json.dumps(post, ensure_ascii=False) + "\n" for post in posts)


def numbers(rig):
    return [int(post.id) for post in rig.log.posts]


def test_only_the_new_rows_of_a_growing_file_are_queued(rig, folder):
    file = folder / f"{UID}.jsonl"
    for total in (5, 5, 990, 2300):
        file.write_text(rows(range(1, total + 1)), "utf-8")
        rig.poll()
    assert numbers(rig) == list(range(1, 2301))
    assert (rig.log.posts[0].topics, rig.log.posts[0].source) == (("夜市",), "news")


def test_a_large_file_goes_on_where_the_log_failed(rig, folder):
    (folder / "posts.jsonl").write_text(rows(range(1, 2501)), "utf-8")
    rig.log.appends_left = 1
    rig.poll()
    rig.log.appends_left = 9
    rig.poll()
    assert numbers(rig) == list(range(1, 2501))


def test_a_rewritten_file_is_read_again(rig, folder):
    (folder / "posts.jsonl").write_text(rows([2, 3]), "utf-8")
    rig.poll()
    (folder / "posts.jsonl").write_text(rows([1, 2, 3]), "utf-8")
    rig.poll()
    assert set(numbers(rig)) == {1, 2, 3}


def test_a_half_written_row_waits(rig, folder, time):
    file = folder / "posts.csv"
    table = "text,created_at,id\n你好,2026-03-14 02:05,1001\n再见,2026-03-14 02:06,1002\n"
    file.write_text(table[:-3], "utf-8")
    os.utime(file, (time().timestamp(),) * 2)
    rig.poll(after=1)
    assert numbers(rig) == [1001]
    file.write_text(table, "utf-8")
    rig.poll()
    assert numbers(rig) == [1001, 1002]


def test_an_unreadable_file_is_reported_until_it_goes_and_holds_up_no_other(rig, folder):
    broken = folder / f"{UID}.csv.gz"
    broken.write_bytes(b"\x1f\x8b\x08 cut short")
    (folder / "photo.jpg").write_bytes(b"\xff\xd8")
    (folder / ".partial.jsonl").write_text(rows([9]), "utf-8")
    (folder / "z.jsonl").write_text(rows([1, 2]) + "not json\n", "utf-8")
    assert rig.poll().rejected == 1
    assert rig.poll().rejected == 0
    assert rig.is_("capped", "damaged or cut short")
    broken.unlink()
    rig.poll()
    assert rig.is_("ok")
    assert numbers(rig) == [1, 2]
    assert len(rig.state.read_all("source-cursors")) == 1


def test_a_missing_folder_is_blind(rig, tmp_path):
    rig.configure(kind="folder", path=tmp_path / NAME)
    rig.poll()
    assert rig.is_("blind", "No such file")
