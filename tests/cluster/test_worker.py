import json

import httpx
import pytest

from tests.cluster.rig import PATIENCE, posts
from tests.factories import free_port, make_post
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter

pytestmark = pytest.mark.cluster

ALL_LANES = '["live", "replay", "claims"]'


def test_one_hot_topic_spreads_over_the_partitions(rig):
    rig.log.append(posts(4400))
    assert [1000 < extent.end < 1200 for extent in rig.log.topics.extents("live").values()] == [True] * 4


def test_a_record_that_kafka_refuses_is_not_taken_for_sent(rig):
    with pytest.raises(TingchaoError, match="MessageSizeTooLarge"):
        rig.log.send("live", [("key", b"x" * 2_000_000)])


def test_live_posts_pass_a_long_replay_and_stuck_fact_checking(rig):
    rig.log.append(posts(20_000), run="past")  # 200 s of work for the slow model
    rig.log.append(posts(5000), lane="claims")  # more than the reader's queues hold
    port = free_port()
    worker = rig.start_worker("slow lanes", kafka__lanes=ALL_LANES, metrics__port=port)
    rig.wait_for(lambda: rig.cue.exists() and rig.stored("past"), worker)
    assert rig.cue.read_text().startswith("live ")

    live = posts(300)
    rig.log.append(live)
    rig.assert_each_stored_once(live, worker)
    assert rig.log.backlog("replay") > 10_000
    assert rig.log.backlog("claims") == 5000

    def metrics():
        return httpx.get(f"http://127.0.0.1:{port}/metrics").text

    rig.wait_for(lambda: 'tingchao_lag_posts{lane="claims"} 5000.0' in metrics(), worker)
    for name in ("posts_processed_total", "batch_posts_count", "latency_seconds_count"):
        assert f"tingchao_{name} " in metrics()
        assert f"tingchao_{name} 0.0" not in metrics()


def test_a_worker_that_hears_nothing_ends_itself(rig):
    rig.log.append(posts(10))
    worker = rig.start_worker("deaf", kafka__stall_seconds=3)
    assert worker.wait(PATIENCE) == 1
    assert "has been stuck" in worker.output()


def test_a_record_that_the_client_drops_is_never_committed(rig):
    rig.use_kafka(partitions=1)
    rig.log.append(posts(50))
    worker = rig.start_worker("fetch skips")
    assert worker.wait(PATIENCE) == 1
    assert "from offset 7 to 8" in worker.output()
    assert rig.log.backlog() >= 43


def test_a_flood_of_bad_records_stops_the_worker_until_it_is_allowed(rig):
    rig.log.send("live", [(str(n), b"junk") for n in range(500)])
    worker = rig.start_worker()
    assert worker.wait(PATIENCE) == 1
    assert "DEAD_LETTER_SHARE" in worker.output()
    assert rig.log.backlog() >= 400
    rig.assert_each_stored_once([], rig.start_worker(kafka__dead_letter_share=1))
    assert len(rig.letters()) == 500


def test_dead_letters_are_listed_retried_and_cleared(rig, tingchao):
    sent = [make_post("mended", "crash 私事"), make_post("deleted", "crash")]
    rig.log.append(sent)
    rig.log.send("live", [("key", "张三的私事".encode())])
    broken = rig.start_worker()
    rig.assert_each_stored_once(sent, broken)
    broken.terminate()
    broken.wait(PATIENCE)

    listed = tingchao("dead-letters", "list", env=rig.env).stdout
    assert "weibo:mended" in listed
    assert "私事" not in listed + repr(rig.letters())

    rig.store.delete(Filter(ids=("deleted",)))
    worker = rig.start_worker("mended model")
    retried = json.loads(tingchao("dead-letters", "retry", "--json", env=rig.env).stdout)
    assert retried == {"resent": 1, "unreadable": 1, "gone": 1}
    rig.assert_each_stored_once(sent[:1], worker)
    assert rig.store.tally(Filter())[0].scored == 1
    assert [letter.post for letter in rig.letters()] == [None]

    tingchao("dead-letters", "clear", "--yes", env=rig.env)
    assert rig.letters() == []
