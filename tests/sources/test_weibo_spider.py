import json
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from tests.factories import NOON, eventually
from tests.sources.servers import MENTIONED, NAME, UID, ServedPost

pytestmark = pytest.mark.cluster

PROFILE = {"id": str(UID), "nickname": NAME, "gender": "女", "location": "云岭市", "followers": 9}


@pytest.fixture
def admin(rig, cluster_env, prefix):
    servers = cluster_env["TINGCHAO_KAFKA__BOOTSTRAP_SERVERS"]
    rig.configure(kind="weibospider-kafka", bootstrap_servers=servers, kafka_topic=f"{prefix}-spider")
    with closing(KafkaAdminClient(bootstrap_servers=servers)) as admin:
        yield admin


def message(number):
    return {
        "id": ServedPost(str(5900010140000000 + number), NOON, "", UID).bid,
        "user_id": str(UID),
        "content": f"夜市要搬了 @{MENTIONED}",
        "original": True,
        "publish_place": "云岭市",
        "publish_time": "2026-03-14 02:15",
        "up_num": 3,
        "retweet_num": 0,
        "comment_num": 1,
    }


def send(rig, values):
    with closing(KafkaProducer(bootstrap_servers=rig.settings["bootstrap_servers"])) as producer:
        bodies = [v if isinstance(v, bytes) else json.dumps(v, ensure_ascii=False).encode() for v in values]
        for receipt in [producer.send(rig.settings["kafka_topic"], body) for body in bodies]:
            receipt.get(60)


def create_topic(rig, admin, partitions):
    layout = {"num_partitions": partitions, "replication_factor": 1}
    admin.create_topics({rig.settings["kafka_topic"]: layout}, wait_for_metadata=True)


def test_each_message_is_read_once_through_a_failure(rig, admin):
    rig.poll()
    assert rig.is_("blind", "does not exist")
    create_topic(rig, admin, 2)
    send(rig, [PROFILE, b"\xff", *map(message, range(1200))])
    rig.log.appends_left = 1
    rig.poll()
    assert 0 < len(rig.ids()) < 1200
    send(rig, [message(1200)])
    rig.log.appends_left = 99
    eventually(lambda: rig.poll() and rig.health.condition == "ok")
    assert rig.ids() == [str(5900010140000000 + number) for number in range(1201)]
    assert (rig.log.posts[0].text, rig.log.posts[0].likes) == ("夜市要搬了 @用户", 3)


def test_messages_that_expired_unread_are_reported(rig, admin):
    create_topic(rig, admin, 1)
    send(rig, [message(0)])
    eventually(lambda: rig.poll() and rig.ids())
    send(rig, map(message, range(1, 10)))
    admin.delete_records({TopicPartition(rig.settings["kafka_topic"], 0): 4})
    rig.poll()
    assert len(rig.ids()) == 7
    assert rig.is_("capped", "dropped 3 messages")
