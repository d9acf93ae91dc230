"""Version 1 as it lies on disk. If one of these fails, stored data needs a new version and a migration."""

import sqlite3
from contextlib import closing

import orjson

from tests.factories import NOON
from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.store.elastic.documents import Documents
from tingchao.store.elastic.indices import document_id
from tingchao.store.facts import RECORDS, fingerprint
from tingchao.store.sqlite import blocks

RECORD = Record(
    Post(
        id="1", created_at=NOON, text="好", topics=("甲",), conversation="9", voice="v", source="s", likes=3
    ),
    Analysis(
        "m",
        {
            "bullying": Prediction("other", {"gender": 0.25, "other": 0.5}),
            "ethics": Prediction("moral", {}),
            "category": Prediction("auto", {}),
        },
        (Stance("甲", "favor", {}),),
    ),
    2.0,
)
STORED = """{
    "post": {
        "id": "1", "platform": "weibo", "created_at": "2026-03-14T12:00:00+08:00", "precision": "second",
        "text": "好", "truncated": false, "kind": "post", "topics": ["甲"], "parent_id": null,
        "conversation": "9", "voice": "v", "source": "s", "crawled_at": null,
        "likes": 3, "reposts": null, "comments": null
    },
    "analysis": {
        "model": "m",
        "predictions": {"bullying": {"label": "other", "scores": {"gender": 0.25, "other": 0.5}},
        "ethics": {"label": "moral", "scores": {}}, "category": {"label": "auto", "scores": {}}},
        "stance": [{"target": "甲", "label": "favor", "scores": {}}]
    },
    "scored_at": 2.0
}"""


def test_a_stored_record_is_still_read():
    assert RECORDS.validate_json(f"[{STORED}]") == [RECORD]


def test_marks_keep_their_order_of_fields(sqlite_store, tmp_path):
    sqlite_store.upsert([RECORD])
    with closing(sqlite3.connect(tmp_path / "store.db")) as raw:
        _, _, *facts, mark = orjson.loads(raw.execute("SELECT mark FROM marks").fetchone()[0])
    assert facts == [True, 3, fingerprint("1")]
    assert mark[:6] == ["weibo:1", 1773460800.0, ["甲"], "9", "v", "s"]
    assert mark[6:] == ["other", 0.25, 0.5, "moral", "auto", [["甲", "favor"]]]


def test_columns_keep_their_codes():
    version_1 = {
        "bullying": "gender other none",
        "ethics": "moral immoral illegal none",
        "category": "finance real_estate education technology military auto sports games entertainment",
        "stance": "favor against none",
    }
    assert blocks.BLOCK_SIZE == 4096
    for task, labels in version_1.items():
        assert all(blocks.LABEL_CODES[task][label] == code for code, label in enumerate(labels.split(), 1))


def test_hashes_stay_the_same():
    assert fingerprint("夜市") == 4681446480047766753
    assert document_id("live", "weibo:1") == "096f70edac6c6bdb8f541c58be9c46f4"
    assert '"voice":"92"' in Documents(b"key").source(RECORD, "live", 0)["record"]
