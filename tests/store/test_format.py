"""Format 2 as it lies on disk. If one of these fails, stored data needs a new version and a migration."""

import sqlite3
from contextlib import closing

import orjson
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import NOON, make_analysis, make_post
from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.clock import BEIJING
from tingchao.core.post import Post
from tingchao.core.record import Judged, Origin, Record
from tingchao.store.elastic.indices import TASK_FIELDS, document_id
from tingchao.store.encoding import decode, decode_mark, encode
from tingchao.store.facts import fingerprint
from tingchao.store.sqlite import blocks

STANCE = Stance("甲", "favor", {"favor": 1.0}, taught=True)
RECORD = Record(
    Post(id="1", created_at=NOON, text="好", conversation="9", voice="v", source="s", likes=3).matching("甲"),
    Analysis(
        "m",
        {
            "bullying": Prediction("other", {"gender": 0.25, "other": 0.5, "none": 0.25}),
            "退款": Prediction("是", {"是": 0.75, "否": 0.25}),
        },
        (STANCE,),
        "r",
    ),
    2.0,
    (Judged(STANCE, Origin(False, 1, 1.0)),),
)
MARK = [
    *("weibo:1", 1773460800.0, ["甲"], "9", "v", "s"),
    *('[0,["退款",["是","否"],[]]]', "10", "[0.25,0.5,0.25,0.75,0.25]"),
    [["甲", "favor", {"favor": 1.0}, True]],
]
DETAILS = [
    *("好", False, "post", "second", ["甲"], None, None, 3, None, None, "m", "r", 2.0),
    [[["甲", "favor", {"favor": 1.0}, True], [False, 1, 1.0]]],
]


def test_a_record_keeps_its_order_of_fields(sqlite_store, tmp_path):
    assert decode(MARK, DETAILS) == RECORD
    sqlite_store.upsert([RECORD])
    with closing(sqlite3.connect(tmp_path / "store.db")) as raw:
        row = raw.execute("SELECT facts, mark, details FROM posts JOIN marks USING (id)").fetchone()
    (_, *facts), mark, details = map(orjson.loads, row)
    assert (facts, mark, details) == ([True, 3, 0.25, fingerprint("1")], MARK, DETAILS)


def test_tasks_and_columns_keep_their_numbers():
    labels = {"danger": "none", "emotion": "sad", "category": "entertainment"}
    mark, _ = encode(Record(make_post(), make_analysis(**labels)))
    assert orjson.loads(mark)[6:8] == ["[0,3,4,1,2]", "23821"]
    assert blocks.BLOCK_SIZE == 4096
    assert blocks.STANCE_CODES == {"favor": 1, "against": 2, "none": 3}
    assert TASK_FIELDS == ("bullying", "danger", "emotion", "ethics", "category")


def test_hashes_stay_the_same():
    assert fingerprint("夜市") == 4681446480047766753
    assert document_id("live", "weibo:1") == "096f70edac6c6bdb8f541c58be9c46f4"


names = st.text('甲"\\[,\0', max_size=3)
predictions = st.builds(Prediction, names, st.dictionaries(names, st.floats(-1, 2)))
moments = st.datetimes(
    NOON.replace(1900, tzinfo=None), NOON.replace(2200, tzinfo=None), timezones=st.just(BEIJING)
)


@given(st.dictionaries(names, predictions), moments)
def test_any_tasks_scores_and_times_come_back_exactly(found, moment):
    record = Record(make_post(created_at=moment, crawled_at=moment), Analysis("m", found))
    mark, details = map(orjson.loads, encode(record))
    assert decode(mark, details) == record
    assert decode_mark(mark).scores == {task: prediction.scores for task, prediction in found.items()}
