from contextlib import closing
from datetime import timedelta

import pytest

from tests.factories import NOON, FakeAnalyzer, make_post, make_record
from tingchao.core.claims import (
    Evidence,
    Finding,
    Library,
    findings,
    forget_orphans,
    verdict_fields,
    verdicts_between,
)
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter
from tingchao.models.factcheck.checker import FactChecker, Judge
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.stream.batching import BatchLimits
from tingchao.stream.claims import ClaimLane
from tingchao.stream.embedded import SqliteLog, advance
from tingchao.stream.step import BatchStep

RUMOUR = "西岭水库大坝决堤"
REBUTTAL = Evidence(id="dam", title="水库运行正常", text=f"网传{RUMOUR}，纯属谣言。")


class Bench:
    """A lane on a real store, which notes what is referred and what is checked."""

    def __init__(self, store):
        self.store = store
        self.library = Library(store.state)
        self.waiting, self.checked = [], []
        self.answer = None
        self.lane = ClaimLane(store, lambda: self, self._checker)

    def _checker(self, documents):
        checker = FactChecker(Judge(ClaimSettings(neural=False)), documents)
        real = checker.check
        checker.check = lambda claim: self.checked.append(claim) or (self.answer or real)(claim)
        return checker

    def append(self, posts, run, lane):
        assert lane == "claims"
        self.waiting.append((posts, run))

    def post(self, *texts, run="live", first=0, **fields):
        records = [make_record(number, text=text, **fields) for number, text in enumerate(texts, first)]
        self.store.upsert(records, run)
        self.lane.refer([record.post for record in records], run)

    def drain(self, run="live"):
        while self.waiting:
            self.lane.process(*self.waiting[0])
            self.waiting.pop(0)
        return verdicts_between(self.store.state, run)


@pytest.fixture
def bench(store):
    bench = Bench(store)
    bench.library.add([REBUTTAL])
    return bench


def test_an_empty_library_opens_neither_log_nor_checker(sqlite_store):
    lane = ClaimLane(sqlite_store, pytest.fail, pytest.fail)
    posts = [make_record(text=RUMOUR).post]
    lane.refer(posts, "live")
    lane.process(posts, "live")
    assert verdicts_between(sqlite_store.state) == []


def test_a_claim_repeated_a_thousand_times_is_checked_once_by_all_workers(bench):
    bench.post("今天的夜市真热闹", *[RUMOUR, f"听说{RUMOUR}！"] * 500)
    assert len(bench.drain()) == 1000
    other = Bench(bench.store)
    other.post(RUMOUR, first=2000)
    assert len(other.drain()) == 1001
    assert bench.checked + other.checked == [RUMOUR]


def test_only_those_who_pass_a_rumour_on_spread_it(bench):
    bench.post(
        RUMOUR,
        f"转发微博//@用户:{RUMOUR}",
        f"{RUMOUR}是谣言",
        f"{RUMOUR}？真的假的",
        f"我看好好的//@用户:{RUMOUR}",
    )
    assert [(v.spreads_refuted, verdict_fields(v)["verdict"]) for v in bench.drain()] == [
        (True, "refuted"),
        (True, "refuted"),
        (False, "supported"),
        (False, "not_enough_info"),
    ]


def test_a_correction_is_not_taken_for_a_denial_of_the_truth(bench):
    bench.answer = lambda claim: Finding(verdict="supported", evidence=(REBUTTAL,))
    bench.post("别传了，西岭水库大坝没有决堤")
    assert [verdict_fields(verdict)["verdict"] for verdict in bench.drain()] == ["supported"]


def test_an_outage_loses_and_remembers_nothing(bench):
    def offline(claim):
        raise Outage("offline")

    bench.answer = offline
    bench.post(RUMOUR)
    with pytest.raises(Outage):
        bench.drain()
    bench.answer = None
    assert [verdict.verdict for verdict in bench.drain()] == ["refuted"]


def test_redelivery_leaves_one_verdict_and_runs_stay_apart(bench):
    bench.post(RUMOUR, created_at=NOON + timedelta(hours=3), precision="rough")
    bench.drain()
    bench.post(RUMOUR)
    bench.post(RUMOUR, RUMOUR, run="live2")
    assert [verdict.created_at for verdict in bench.drain()] == [NOON]
    assert len(verdicts_between(bench.store.state, "live2")) == 2


def test_a_window_holds_its_start_and_not_its_end(bench):
    for minutes in (29, 30, 95, 130):
        bench.post(RUMOUR, first=minutes, created_at=NOON + timedelta(minutes=minutes))
    bench.drain()
    found = verdicts_between(
        bench.store.state, "live", NOON + timedelta(minutes=30), NOON + timedelta(minutes=130)
    )
    assert [verdict.post for verdict in found] == ["weibo:30", "weibo:95"]


def test_new_evidence_reaches_stored_posts_and_removed_evidence_leaves_them(bench):
    bench.post("南桥今天上午垮塌")
    assert bench.drain() == []
    bench.library.add([Evidence(id="bridge", text="网传南桥今天上午垮塌，该消息不实。")])
    assert bench.lane.refer_stored(Filter()) == 1
    assert [verdict.subject for verdict in bench.drain()] == ["bridge"]
    bench.library.remove(["bridge"])
    assert bench.lane.withdraw({"bridge"}) == 1
    assert bench.drain() == []


def test_a_deleted_post_keeps_no_verdict_even_if_it_was_waiting(bench):
    bench.post(RUMOUR, RUMOUR)
    bench.drain()
    bench.post(RUMOUR, first=2)
    bench.store.refresh()
    bench.store.delete(Filter(ids=("0", "2")))
    assert forget_orphans(bench.store) == 1
    assert findings(bench.store.state).all() == {}
    assert [verdict.post for verdict in bench.drain()] == ["weibo:1"]


def test_a_full_lane_holds_up_no_live_post_and_a_recheck_makes_up_for_it(bench, tmp_path, caplog):
    at_once = BatchLimits(deadline_seconds=0)
    with closing(SqliteLog(tmp_path / "log.db", capacity=1)) as log:
        lane = ClaimLane(bench.store, lambda: log, bench._checker)
        for number in range(3):
            log.append([make_post(number, RUMOUR)])
            advance(log, "live", BatchStep(FakeAnalyzer(), bench.store, lane.refer).process, at_once)
        assert (log.backlog(), log.backlog("claims")) == (0, 1)
        assert caplog.text.count("evidence recheck") == 1
        advance(log, "claims", lane.process, at_once)
        lane.refer_stored(Filter())
        advance(log, "claims", lane.process, at_once)
    assert len(verdicts_between(bench.store.state)) == 3
