"""No post is lost and none is counted twice, whatever fails.

FULL_FAULTS=1 runs each fault with 20,000 posts, and keeps the search server away for 30 s.
"""

import os
import signal
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.cluster.rig import PATIENCE, Relay, posts
from tests.factories import eventually, make_post
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter

pytestmark = pytest.mark.cluster

COUNT, OUTAGE_SECONDS = (20_000, 30) if os.environ.get("FULL_FAULTS") else (1200, 3)
HALF = COUNT // 2


@pytest.fixture
def sent():
    return posts(COUNT)


def test_kill_9_during_a_write(rig, sent):
    # Until every partition has moved, batches go one at a time and none could overtake.
    rig.log.append(sent[:100])
    worker = rig.start_worker("write hangs")
    rig.assert_each_stored_once(sent[:100], worker)
    sent[100] = make_post("bad", "hang")
    rig.log.append(sent[100:])
    rig.wait_for(rig.cue.exists, worker)
    rig.wait_for(lambda: rig.stored() > HALF, worker)  # later batches have overtaken the hanging one
    worker.kill()
    assert rig.log.backlog() >= COUNT - rig.stored() > 0
    rig.assert_each_stored_once(sent, rig.start_worker())


def test_sigterm_finishes_and_commits_the_write(rig, sent):
    rig.log.append(sent[:HALF])
    worker = rig.start_worker("write is slow")
    rig.wait_for(rig.cue.exists, worker)
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert "Traceback" not in worker.output()
    assert rig.log.backlog() == HALF - rig.stored()
    assert rig.log.topics.workers("live") == 0
    assert not list(rig.folder.glob("*-data"))
    rig.log.append(sent[HALF:])
    rig.assert_each_stored_once(sent, rig.start_worker())


def test_sigterm_gives_up_on_a_write_that_hangs(rig, sent):
    sent[HALF] = make_post("bad", "hang")
    rig.log.append(sent)
    worker = rig.start_worker("write hangs")
    rig.wait_for(rig.cue.exists, worker)
    worker.terminate()
    assert worker.wait(PATIENCE) == 1
    assert "It will be redone" in worker.output()
    rig.assert_each_stored_once(sent, rig.start_worker())


def test_an_exception_in_the_first_batch_of_a_new_group(rig, sent):
    rig.log.append(sent)
    worker = rig.start_worker("first write raises")
    assert worker.wait(PATIENCE) == 1
    assert "RuntimeError: injected" in worker.output()
    rig.assert_each_stored_once(sent, rig.start_worker())


def test_an_exception_in_a_batch_of_one(rig, sent):
    rig.log.append(sent[:HALF])
    worker = rig.start_worker("write raises")
    rig.assert_each_stored_once(sent[:HALF], worker)
    alone = make_post("alone", "raise")
    rig.log.append([alone])
    assert worker.wait(PATIENCE) == 1
    assert rig.log.backlog() == 1
    rig.log.append(sent[HALF:])
    rig.assert_each_stored_once([*sent, alone], rig.start_worker())


def test_a_worker_joins_and_another_leaves(rig, sent):
    rig.log.topics.create_missing()
    unsent = iter(sent)

    def trickle_until(check, worker):
        def step():
            rig.log.append([post for _, post in zip(range(COUNT // 200), unsent, strict=False)])
            return check()

        rig.wait_for(step, worker)

    first = rig.start_worker()
    trickle_until(rig.stored, first)
    second = rig.start_worker()
    trickle_until(lambda: rig.log.topics.workers("live") == 2, second)
    shared_from = rig.stored()
    trickle_until(lambda: rig.stored() >= min(COUNT, shared_from + COUNT // 10), first)
    rig.log.append(list(unsent))
    first.terminate()
    assert first.wait(PATIENCE) == 0
    rig.assert_each_stored_once(sent, second)


def test_the_search_server_goes_away(rig, sent):
    server = urlsplit(rig.env["TINGCHAO_ELASTICSEARCH__URL"])
    rig.log.append(sent[:HALF])
    with closing(Relay((server.hostname, server.port))) as relay:
        worker = rig.start_worker(elasticsearch__url=f"http://127.0.0.1:{relay.port}")
        rig.wait_for(rig.stored, worker)
        with relay.cut():
            rig.log.append(sent[HALF:])
            rig.wait_for(lambda: "Trying again" in worker.output(), worker)
            time.sleep(OUTAGE_SECONDS)
            assert rig.log.backlog() >= COUNT - rig.stored() >= HALF
        rig.assert_each_stored_once(sent, worker)


def test_the_broker_restarts_and_then_stays_away(rig, own_broker, sent):
    own_broker("up")
    rig.use_kafka(bootstrap_servers=f"127.0.0.1:{own_broker.port}", timeout_seconds=6)

    def append(some):
        eventually(lambda: rig.log.append(some) is None, ignoring=Outage)

    append(sent[:HALF])
    worker = rig.start_worker("write is slow")
    rig.wait_for(rig.cue.exists, worker)
    own_broker("stop")
    with pytest.raises(Outage, match="Kafka at"):
        rig.log.append(sent[HALF:])
    own_broker("up")
    append(sent[HALF:])
    eventually(lambda: rig.log.backlog() >= 0, ignoring=Outage)
    rig.assert_each_stored_once(sent, worker)

    own_broker("stop")
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert "Traceback" not in worker.output()


def test_poison_records(rig, sent):
    poison = [b"\xff\xfe", b"", '{"version": 1, "screen_name": "张三"}'.encode(), b'{"version": 2}']
    rig.log.append(sent[:HALF])
    rig.log.send("live", [(str(n), value) for n, value in enumerate(poison)])
    rig.log.append([make_post("refused", likes=2**70), *sent[HALF:]])
    rig.assert_each_stored_once(sent, rig.start_worker())
    letters = rig.letters()
    assert len(letters) == len(poison) + 1
    assert [letter.post for letter in letters if letter.post] == ["weibo:refused"]
    assert "张三" not in repr(letters) + rig.workers[0].output()


def test_a_post_that_always_raises_in_inference(rig, sent):
    sent[HALF] = make_post("bad", "crash")
    rig.log.append(sent)
    rig.assert_each_stored_once(sent, rig.start_worker())
    assert rig.store.tally(Filter())[0].scored == COUNT - 1
    assert [(letter.post, letter.stored) for letter in rig.letters()] == [("weibo:bad", True)]


def test_a_post_that_always_kills_the_process(rig, sent):
    sent[HALF] = make_post("bad", "fatal")
    rig.log.append(sent)

    def supervised_until_empty():
        if not rig.workers or rig.workers[-1].poll() == -signal.SIGKILL:
            rig.start_worker("fatal post")
        return rig.log.backlog() == 0

    eventually(supervised_until_empty, 2 * PATIENCE)
    rig.assert_each_stored_once(sent, rig.workers[-1])
    assert rig.store.tally(Filter())[0].scored == COUNT - 1
    assert [(letter.post, letter.stored) for letter in rig.letters()] == [("weibo:bad", True)]
