"""The files in the home folder: who can read them, what `delete` leaves, and what `doctor` finds."""

from contextlib import closing

import pytest

from tests.factories import make_record
from tingchao.app.doctor import examine
from tingchao.app.installation import Installation
from tingchao.app.removal import delete_posts
from tingchao.stream.embedded import SqliteLog


def test_a_deleted_text_is_in_no_file_while_another_process_has_them_open(home):
    record = make_record(1, text="要删掉的话")

    def holders():
        return {file.name for file in home.glob("*.db*") if "要删掉的话".encode() in file.read_bytes()}

    with Installation() as running, Installation() as deleting:
        running.log.append([record.post])
        running.store.upsert([record])
        running.embedded_log.acknowledge("live", 1)
        assert "log.db-wal" in holders()
        assert delete_posts(deleting, "weibo", ["1"]) == 1
        assert holders() == set()


def test_only_its_owner_can_read_the_log_even_if_others_once_could(tmp_path):
    def modes():
        return [file.stat().st_mode & 0o777 for file in tmp_path.glob("log.db*")]

    with closing(SqliteLog(tmp_path / "log.db")):
        assert modes() == [0o600] * 3
        for file in tmp_path.glob("log.db*"):
            file.chmod(0o644)
        SqliteLog(tmp_path / "log.db").close()
        assert modes() == [0o600] * 3


DAMAGE = {
    "overwritten": lambda content: b"not a database" * 100,
    "cut short": lambda content: content[: len(content) // 2],
    "a page lost": lambda content: content[: 30 * 4096] + bytes(4096) + content[31 * 4096 :],
}


@pytest.mark.parametrize("part", ["store", "log"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_doctor_finds_damage_and_its_remedy_works(home, part, damage, monkeypatch):
    monkeypatch.setenv(
        "TINGCHAO_MODEL__BUNDLE", str(home / "none")
    )  # loading it is slow, and beside the point

    def failures():
        return {check: detail for status, check, detail in examine() if status == "fail" and check != "model"}

    records = [make_record(number, text="夜市" * 50) for number in range(500)]
    with Installation() as installation:
        installation.store.upsert(records)
        installation.log.append([record.post for record in records])
    file = home / f"{part}.db"
    file.write_bytes(DAMAGE[damage](file.read_bytes()))

    ((check, detail),) = failures().items()
    assert check == part and f"{file} is damaged. Stop tingchao" in detail
    for file in home.glob(f"{part}.db*"):
        file.unlink()
    assert failures() == {}
