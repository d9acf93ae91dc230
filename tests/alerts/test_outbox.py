import pytest

from tests.alerts.streams import CHANNELS, Clock, pile_on
from tingchao.alerts.notifier import Message, Undelivered
from tingchao.alerts.notifiers import Channel
from tingchao.alerts.outbox import Outbox
from tingchao.alerts.service import AlertService
from tingchao.alerts.settings import AlertSettings
from tingchao.core.incident import list_incidents


class Phone:
    def __init__(self):
        self.received = []
        self.objection = lambda message: None

    def send(self, message):
        if failure := self.objection(message):
            raise failure
        self.received.append(message.text)
        return "ok"


class Post:
    def __init__(self, store):
        self.clock, self.phone = Clock(), Phone()
        self.outbox = Outbox(store.state, self.clock)

    def queue(self, *titles, thread=None):
        for title in titles:
            self.clock.minute += 0.001
            self.outbox.queue("team", thread or title, Message(id=title, title=title, body="b", link="l"))

    def deliver(self, minute=None, merges_bytes=0):
        self.clock.minute = minute or self.clock.minute
        while self.outbox.deliver("team", Channel(self.phone, merges_bytes, 0)) is not None:
            pass
        return [text.replace("\nb\nl", "").split() for text in self.phone.received]

    @property
    def outcomes(self):
        return {letter.message.id: letter.outcome for letter in self.outbox.letters()}


@pytest.fixture
def post(sqlite_store):
    return Post(sqlite_store)


def test_a_message_is_sent_once_however_often_it_is_queued(store):
    post = Post(store)
    post.queue("one", "one")
    post.deliver()
    post.queue("one")

    assert post.deliver() == [["one"]]
    assert post.outcomes == {"one": "sent"}


def test_a_burst_is_merged_up_to_the_size_limit(post):
    post.queue("one", "two", "six", "ten")

    assert post.deliver(merges_bytes=30) == [["one", "two", "six"], ["ten"]]


def test_a_failure_is_retried_after_the_wait_and_holds_up_only_its_own_thread(post):
    post.queue("opened", "resolved", thread="incident")
    post.queue("other")
    post.phone.objection = lambda m: m.id == "opened" and Undelivered("busy", retry=True, wait_seconds=600)
    assert post.deliver() == [["other"]]

    post.phone.objection = lambda message: None
    assert post.deliver(minute=9) == [["other"]]
    assert post.deliver(minute=11) == [["other"], ["opened"], ["resolved"]]


def test_one_refused_message_does_not_take_a_merged_burst_with_it(post):
    post.queue("one", "bad", "two")
    post.phone.objection = lambda message: "bad" in message.text and Undelivered("unsuitable", retry=False)

    assert post.deliver(merges_bytes=1000) == [["one"], ["two"]]
    assert post.outcomes == {"one": "sent", "bad": "failed", "two": "sent"}


def test_it_gives_up_after_a_day_and_forgets_after_a_week(post):
    post.queue("one")
    post.phone.objection = lambda message: Undelivered("down", retry=True)
    post.deliver(minute=1400)
    assert post.outcomes == {"one": "waiting"}
    post.deliver(minute=1500)
    assert post.outcomes == {"one": "failed"}

    post.clock.minute = 8 * 1440
    post.outbox.tidy()
    assert post.outcomes == {}


def test_a_message_in_one_senders_hands_is_left_alone_until_that_sender_counts_as_dead(post):
    post.queue("one")
    post.phone.objection = lambda message: SystemExit()
    with pytest.raises(SystemExit):
        post.deliver()

    post.phone.objection = lambda message: None
    assert post.deliver(minute=0.2) == []
    assert post.deliver(minute=1) == [["one"]]


def test_of_two_evaluators_one_works_and_the_other_takes_over_without_repeating_it(store):
    clock, settings = Clock(10), AlertSettings(channels={"team": CHANNELS["team"]})
    first, second = (AlertService(store, settings, "http://dash", clock) for _ in range(2))
    store.upsert(pile_on(0, 10))
    first.renew_lease()
    second.renew_lease()
    second.evaluate()
    assert list_incidents(store.state) == []

    first.evaluate()
    clock.minute = 60
    for service in (second, first):
        service.renew_lease()
        service.evaluate()
    assert [letter.message.facts["news"] for letter in Outbox(store.state).letters()] == [
        "resolved",
        "opened",
    ]


def test_the_digest_is_queued_once_a_day_with_the_days_numbers(sqlite_store):
    settings = AlertSettings(
        channels={"team": CHANNELS["team"]}, language="en", dashboard_url="https://dash/"
    )
    service = AlertService(sqlite_store, settings, "http://unused", Clock(100))
    sqlite_store.upsert(pile_on(0, 20, rate=10, share=0.5))
    service.renew_lease()
    service.evaluate()
    service.queue_digest()
    service.queue_digest()

    (letter,) = Outbox(sqlite_store.state).letters()
    assert "200 posts, 100 of 200 scored were flagged. Incidents: 1, still open: 0." in letter.message.body
    assert letter.message.link == "https://dash/incidents"
