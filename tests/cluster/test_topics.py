from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.structs import OffsetAndMetadata

from tests.cluster.rig import posts
from tests.factories import eventually

pytestmark = pytest.mark.cluster


def test_only_what_is_both_stored_and_old_leaves_kafka(rig):
    rig.use_kafka(partitions=1)
    rig.log.append(posts(10))
    assert rig.log.backlog() == 10
    partition = TopicPartition(rig.log.topics.name("live"), 0)
    with closing(KafkaAdminClient(bootstrap_servers=rig.log.settings.servers)) as admin:

        def oldest_after_a_trim():
            rig.log.topics.trim("live")
            return admin.list_partition_offsets({partition: OffsetSpec.EARLIEST})[partition].offset

        admin.alter_group_offsets(partition.topic, {partition: OffsetAndMetadata(6)})
        assert oldest_after_a_trim() == 0
        rig.use_kafka(keep_days=0)
        assert oldest_after_a_trim() == 6
    assert rig.log.backlog() == 4


def test_partitions_grow_and_never_shrink(rig):
    rig.log.topics.create_missing()
    for wanted in (6, 2):
        rig.use_kafka(partitions=wanted)
        rig.log.topics.grow()
        eventually(
            lambda: rig.log.topics.partitions() == {"live": 6, "replay": 6, "claims": 6, "dead-letters": 1}
        )
