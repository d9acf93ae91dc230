"""`tingchao worker` with an analyzer that needs no model, and with the fault that $FAULT names.

Creates the file $CUE at the moment when a test should strike.
"""

import os
import signal
import time
from itertools import count
from pathlib import Path

from tests.factories import FakeAnalyzer
from tingchao.app.installation import Installation
from tingchao.cli.main import main
from tingchao.store.elastic import ElasticStore
from tingchao.stream.kafka import worker
from tingchao.stream.kafka.reader import _Consumer

FAULT = os.environ.get("FAULT")
CUE = Path(os.environ["CUE"])
FOREVER = 3600

writes = count(1)
real_upsert = ElasticStore.upsert
real_getmany = _Consumer._getmany


class Analyzer(FakeAnalyzer):
    def analyze(self, passages):
        if FAULT == "fatal post" and any("fatal" in passage.text for passage in passages):
            os.kill(os.getpid(), signal.SIGKILL)
        if FAULT == "slow lanes":
            time.sleep(0.01 * len(passages))
        if FAULT == "mended model":
            return [self._analysis(passage) for passage in passages]
        return super().analyze(passages)


def upsert(store, records, run="live"):
    write = next(writes)
    if FAULT == "first write raises" and write == 1:
        time.sleep(0.5)  # while the other batch in flight goes ahead, where there is one
        raise RuntimeError("injected")
    if FAULT == "write raises" and any("raise" in record.post.text for record in records):
        raise RuntimeError("injected")
    if FAULT == "write hangs" and any("hang" in record.post.text for record in records):
        CUE.touch()
        time.sleep(FOREVER)
    if FAULT == "write is slow" and write == 5:
        CUE.touch()
        time.sleep(2)
    return real_upsert(store, records, run)


async def getmany(consumer, active_partitions, timeout):
    records = await real_getmany(consumer, active_partitions, timeout)
    if FAULT == "deaf":
        return {}
    if FAULT == "fetch skips":
        return {partition: [r for r in found if r.offset != 7] for partition, found in records.items()}
    return records


def check_claims(posts, run):
    with CUE.open("a") as checked:
        checked.writelines(f"{run} {post.id}\n" for post in posts)
    if FAULT == "slow lanes":
        time.sleep(FOREVER)


if __name__ == "__main__":
    Installation.analyzer = Analyzer()
    Installation.claim_step = staticmethod(check_claims)
    ElasticStore.upsert = upsert
    _Consumer._getmany = getmany
    if FAULT == "write hangs":
        worker.DRAIN_SECONDS = 4
    main()
